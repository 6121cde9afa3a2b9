"""The one SSH connection that later commands share."""

from jobterm.backends.transport import connect
from jobterm.backends.transport.base import LoginNeeded
from jobterm.runner.context import Context


class _Nobody:
    def ask(self, prompt: str, *, secret: bool) -> None:
        return None

    def confirm(self, question: str) -> bool:
        return False

    def tell(self, notice: str) -> None:
        """Show nothing."""


def login(context: Context, remote: str) -> None:
    """Open the shared connection. With nobody to ask, only a host that asks nothing works."""
    if context.prompter is None:
        try:
            context.transport(remote).run(":")  # unlike a login, this never begins a challenge
        except LoginNeeded as error:
            raise LoginNeeded(f"{error} It can ask only on a terminal.") from None
    settings, prompter = context.config.remote(remote), context.prompter or _Nobody()
    connect.login(remote, settings.host, prompter, keep_login=settings.keep_login)


def logout(context: Context, remote: str) -> bool:
    """Close the shared connection, and tell whether there was one."""
    return connect.logout(remote, context.config.remote(remote).host)
