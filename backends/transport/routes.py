"""Choosing how to reach a host, and opening that connection."""

import contextlib
from typing import Protocol

from jobterm.backends.transport import failures, master, reminder
from jobterm.backends.transport.base import LoginNeeded, Prompter, Result, Unreachable
from jobterm.backends.transport.openssh import MasterLink
from jobterm.backends.transport.target import Settings, Target, has_ssh, resolve

# What asyncssh cannot do, or not as ssh does.
_OPENSSH_VALUES = (
    "bindaddress",
    "bindinterface",
    "controlpath",
    "knownhostscommand",
    "pkcs11provider",
    "proxycommand",
    "revokedhostkeys",
)
_OPENSSH_SWITCHES = (
    "forwardagent",
    "gssapidelegatecredentials",
    "gssapikeyexchange",
    "hostbasedauthentication",
    "nohostauthenticationforlocalhost",
    "verifyhostkeydns",
)
_MOST_JUMPS = 8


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
    if kind != "asyncssh" and (link := _users_master(target, settings)):
        return link
    if prompter is None and (message := reminder.read(target)):
        raise LoginNeeded(message)
    try:
        link = _new_link(target, settings, kind, prompter)
    except failures.SecretNeeded as error:
        reminder.write(target, str(error))
        raise
    reminder.clear(target)
    return link


def _new_link(target: Target, settings: Settings, kind: str, prompter: Prompter | None) -> Link:
    if kind == "asyncssh" or (kind == "auto" and not has_ssh()):
        return _asyncssh(target, _hops(target, settings), prompter, ask_secrets=True)
    if kind == "openssh" or reminder.read(target):
        return _own_master(target, settings, prompter)
    hops = _hops(target, settings)
    if any(map(_needs_openssh, hops)):
        return _own_master(target, settings, prompter)
    try:
        return _asyncssh(target, hops, prompter, ask_secrets=False)
    except failures.GaveUp:
        raise
    except LoginNeeded:
        # ssh asks instead, so that the answer buys a connection which the runner can share.
        return MasterLink(target, master.start(target, settings, prompter))
    except (failures.Refused, failures.NotUnderstood):
        # ssh may have what asyncssh lacks: Kerberos, a keychain, a security key, an old cipher.
        return _own_master(target, settings, prompter)


def log_in(target: Target, prompter: Prompter) -> None:
    _require_ssh(target)
    settings = resolve(target)
    if not _users_master(target, settings):
        master.start(target, settings, prompter)
    reminder.clear(target)


def _require_ssh(target: Target) -> None:
    if not has_ssh():
        raise Unreachable(
            f"Sharing a connection to {target.remote} needs the ssh command."
            " Install the OpenSSH client."
        )


def _needs_openssh(settings: Settings) -> bool:
    return (
        any(settings.get(option) for option in _OPENSSH_VALUES)
        or any(settings.enabled(option) for option in _OPENSSH_SWITCHES)
        or settings.get("addressfamily", "any") != "any"
    )


def _asyncssh(
    target: Target, hops: list[Settings], prompter: Prompter | None, *, ask_secrets: bool
) -> Link:
    from jobterm.backends.transport.async_dial import Dialer
    from jobterm.backends.transport.async_link import AsyncLink

    dialer = Dialer(target.remote, prompter, ask_secrets=ask_secrets)
    return AsyncLink(dialer.dial(hops))


def _hops(target: Target, settings: Settings, depth: int = 0) -> list[Settings]:
    """The jump hosts, then the host. As with ssh, only the first may have jumps of its own."""
    if depth > _MOST_JUMPS:
        raise Unreachable(f"The ProxyJump of {target.remote} goes round in a circle.")
    if not (names := settings.get("proxyjump")):
        return [settings]
    first, *others = (_jump(target, name) for name in names.split(","))
    return [*_hops(target, first, depth + 1), *others, settings]


def _jump(target: Target, name: str) -> Settings:
    # Only as a URI does ssh take a port after the host.
    host = f"ssh://{name}" if ":" in name and not name.startswith("ssh://") else name
    return resolve(target._replace(host=host))


def _users_master(target: Target, settings: Settings) -> Link | None:
    path = settings.get("controlpath")
    return MasterLink(target, path) if path and master.is_listening(path) else None


def _own_master(target: Target, settings: Settings, prompter: Prompter | None) -> Link:
    """Unattended first, so that only a login that took the user's time is kept for long."""
    _require_ssh(target)
    if prompter and not reminder.read(target):
        with contextlib.suppress(LoginNeeded):
            return MasterLink(target, master.start(target, settings, None))
    return MasterLink(target, master.start(target, settings, prompter))
