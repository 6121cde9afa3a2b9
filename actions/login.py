"""The one SSH connection that later commands share."""

from jobterm.actions.context import Context
from jobterm.backends.transport import connect


class _Nobody:
    def ask(self, prompt: str, *, secret: bool) -> None:
        return None

    def confirm(self, question: str) -> bool:
        return False


def login(context: Context, remote: str) -> None:
    """With nobody to ask, it works only for a host that asks nothing."""
    if context.prompter is None:
        context.transport(remote).run(":")  # unlike a login, this never begins a challenge
    connect.login(remote, context.config.remote(remote).host, context.prompter or _Nobody())


def logout(context: Context, remote: str) -> bool:
    """False if jobterm had no connection there."""
    return connect.logout(remote, context.config.remote(remote).host)
