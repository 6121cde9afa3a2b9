"""The way in: a transport for this machine or a remote, and the login that commands share."""

from jobterm.backends.transport.base import Prompter, Result, Transport, Unreachable
from jobterm.core.config import KEEP_LOGIN
from jobterm.core.errors import BadInput

KINDS = ("auto", "asyncssh", "openssh")


def open_transport(
    remote: str,
    host: str,
    *,
    kind: str = "auto",
    prompter: Prompter | None = None,
    state: str = "",
    keep_login: float = KEEP_LOGIN,
) -> Transport:
    """Make a transport that connects on first use. With no prompter it raises LoginNeeded."""
    if not remote:
        return LocalTransport()
    from jobterm.backends.transport.ssh import SshTransport
    from jobterm.backends.transport.target import make_target

    if kind not in KINDS:
        raise BadInput(f"The transport of {remote} is '{kind}'. Use one of: {', '.join(KINDS)}.")
    return SshTransport(make_target(remote, host, state, keep_login), kind, prompter)


def login(remote: str, host: str, prompter: Prompter, *, keep_login: float = KEEP_LOGIN) -> None:
    """Open a connection that outlives this process, unless one is open already."""
    from jobterm.backends.transport.ssh import log_in
    from jobterm.backends.transport.target import make_target

    log_in(make_target(remote, host, keep_login=keep_login), prompter)


def logout(remote: str, host: str) -> bool:
    """Close that connection. False if jobterm had none."""
    from jobterm.backends.transport.ssh import log_out
    from jobterm.backends.transport.target import make_target

    return log_out(make_target(remote, host))


class LocalTransport:
    """Runs scripts in this process's own environment, which a login has already shaped."""

    remote = ""

    def run(self, script: str, *, data: bytes = b"", timeout: float = 60) -> Result:
        from jobterm.backends.transport.wire import BOOT, Exchange, communicate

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

    def attached(self, script: str, *, terminal: bool) -> list[str]:
        return ["/bin/sh", "-c", script]

    def close(self) -> None:
        """Do nothing, as there is no connection."""
