"""Sessions of the system ssh, over a master connection that is already open."""

from jobterm.backends.transport import failures, master
from jobterm.backends.transport.base import Result
from jobterm.backends.transport.process import communicate
from jobterm.backends.transport.target import Target
from jobterm.backends.transport.wire import REMOTE_COMMAND


class MasterLink:
    def __init__(self, target: Target, socket_path: str) -> None:
        self._remote = target.remote
        self._socket_path = socket_path
        # When the master is gone or full, ssh would log in afresh. The proxy makes that fail.
        options = ("-oControlMaster=no", "-oBatchMode=yes", "-oProxyCommand=false")
        self._argv = [
            *target.ssh("-S", master.literal(socket_path), *master.PLAIN_SESSION, *options),
            REMOTE_COMMAND,
        ]

    def is_open(self) -> bool:
        return master.is_listening(self._socket_path)

    def exchange(self, request: bytes, timeout: float) -> Result:
        try:
            raw = communicate(self._argv, request, timeout)
        except TimeoutError:
            raise
        except OSError as error:
            raise failures.cannot_reach(self._remote, f"ssh: {error.strerror}") from None
        if raw.code == 255 and not raw.out and b"Session open refused by peer" in raw.err:
            raise failures.NotSent(busy=True)
        return raw

    def close(self) -> None:
        """The master is the user's, or is shared with other commands: it stays."""
