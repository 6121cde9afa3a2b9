"""The way in: a transport for a remote, and the login that later commands share."""

from jobterm.backends.transport.base import Prompter, Transport
from jobterm.backends.transport.local import LocalTransport
from jobterm.core.errors import BadInput

KINDS = ("auto", "asyncssh", "openssh")


def open_transport(
    remote: str, host: str, *, kind: str = "auto", prompter: Prompter | None = None
) -> Transport:
    """Connects on first use. With no prompter nothing ever prompts: LoginNeeded is raised."""
    if not remote:
        return LocalTransport()
    from jobterm.backends.transport.ssh import SshTransport
    from jobterm.backends.transport.target import make_target

    if kind not in KINDS:
        raise BadInput(f"The transport of {remote} is '{kind}'. Use one of: {', '.join(KINDS)}.")
    return SshTransport(make_target(remote, host), kind, prompter)


def login(remote: str, host: str, prompter: Prompter) -> None:
    """Open a connection that outlives this process, unless one is open already."""
    from jobterm.backends.transport.routes import log_in
    from jobterm.backends.transport.target import make_target

    log_in(make_target(remote, host), prompter)


def logout(remote: str, host: str) -> bool:
    """Close that connection. False if jobterm had none."""
    from jobterm.backends.transport import master, reminder
    from jobterm.backends.transport.target import make_target

    target = make_target(remote, host)
    reminder.clear(target)
    return master.stop(target)
