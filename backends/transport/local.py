"""Scripts on this machine."""

from jobterm.backends.transport.base import Result, Unreachable


class LocalTransport:
    """Runs scripts in this process's own environment, which a login has already shaped."""

    remote = ""

    def run(self, script: str, *, data: bytes = b"", timeout: float = 60) -> Result:
        from jobterm.backends.transport.process import communicate
        from jobterm.backends.transport.wire import BOOT, Exchange

        exchange = Exchange(script, data)
        try:
            raw = communicate(["/bin/sh", "-c", BOOT], exchange.request, timeout)
        except TimeoutError:
            raise Unreachable(f"A command on this machine took over {timeout:g} s.") from None
        except OSError as error:
            raise Unreachable(f"Cannot start a shell on this machine: {error.strerror}.") from None
        result = exchange.result(raw.out, raw.err)
        if result is None:
            raise Unreachable("A command on this machine was ended before it could answer.")
        return result

    def close(self) -> None:
        """There is no connection to close."""
