"""Choosing how to reach a host, and opening that connection."""

from typing import Protocol

from jobterm.backends.transport import master
from jobterm.backends.transport.base import LoginNeeded, Prompter, Result, Unreachable
from jobterm.backends.transport.openssh import MasterLink
from jobterm.backends.transport.target import Settings, Target, has_ssh, resolve


class Link(Protocol):
    """One open connection."""

    def is_open(self) -> bool: ...

    def exchange(self, request: bytes, timeout: float) -> Result:
        """Feed `request` to the wire's command. Status 255 means that the connection broke.

        Raises TimeoutError, or NotSent.
        """

    def close(self) -> None: ...


def shared_link(target: Target) -> Link | None:
    """The connection that `jobterm login` left open."""
    path = master.socket_path(target)
    return MasterLink(target, path) if master.is_listening(path) else None


def open_link(target: Target, kind: str, prompter: Prompter | None) -> Link:
    settings = resolve(target)
    return _users_master(target, settings) or _own_master(target, settings, prompter)


def log_in(target: Target, prompter: Prompter) -> None:
    require_ssh(target)
    settings = resolve(target)
    if not _users_master(target, settings):
        master.start(target, settings, prompter)


def require_ssh(target: Target) -> None:
    if not has_ssh():
        raise Unreachable(
            f"Sharing a connection to {target.remote} needs the ssh command."
            " Install the OpenSSH client."
        )


def _users_master(target: Target, settings: Settings) -> Link | None:
    path = settings.get("controlpath")
    return MasterLink(target, path) if path and master.is_listening(path) else None


def _own_master(target: Target, settings: Settings, prompter: Prompter | None) -> Link:
    """Unattended first, so that only a login that took the user's time is kept for long."""
    require_ssh(target)
    try:
        return MasterLink(target, master.start(target, settings, None))
    except LoginNeeded:
        if prompter is None:
            raise
    return MasterLink(target, master.start(target, settings, prompter))
