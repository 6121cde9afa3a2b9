"""What every transport offers."""

from typing import NamedTuple, Protocol

from jobterm.core.errors import ActionFailed


class Unreachable(ActionFailed):
    """No whole answer came back. The script may or may not have run."""


class LoginNeeded(Unreachable):
    """The host asks for something that only the user can give, and nobody may be asked."""


class Result(NamedTuple):
    code: int
    out: bytes
    err: bytes


class Prompter(Protocol):
    """How a front asks the user. It may be called from any thread, and blocks.

    One whose `attentive` attribute is false, when a connection is opened, counts as no prompter.
    """

    def ask(self, prompt: str, *, secret: bool) -> str | None:
        """Return the answer, or None if the user gave up."""

    def confirm(self, question: str) -> bool: ...

    def tell(self, notice: str) -> None:
        """Show what a login waits for, such as a page to open. It does not block."""


class Transport(Protocol):
    """Runs POSIX shell scripts on one machine. Synchronous, and safe to share between threads."""

    @property
    def remote(self) -> str:
        """The remote's name; empty for this machine."""

    def run(self, script: str, *, data: bytes = b"", timeout: float = 60) -> Result:
        """Run `script` in one round trip: in `sh`, in the home folder, with the login PATH.

        Its stdin is `data`. The result holds the script's own output and no login chatter.
        Raises Unreachable unless the whole answer arrived.
        """

    def attached(self, script: str, *, terminal: bool) -> list[str]:
        """Return a command that runs `script` once, as `run` would, on its own streams."""

    def close(self) -> None: ...
