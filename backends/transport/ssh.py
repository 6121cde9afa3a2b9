"""Scripts on an SSH host: choosing between asyncssh and ssh, connecting, and reconnecting."""

import contextlib
import os
import threading
import time
from typing import NamedTuple, Protocol

from jobterm.backends.transport import failures, openssh
from jobterm.backends.transport.base import LoginNeeded, Prompter, Result, Unreachable
from jobterm.backends.transport.openssh import MasterLink, socket_path
from jobterm.backends.transport.target import Settings, Target, has_ssh, resolve, route
from jobterm.backends.transport.wire import SAVE_SCRIPT, Exchange
from jobterm.core import clock

_SESSIONS = 8  # sshd allows ten on a connection by default
_LOGIN_ENV_LIFETIME = 600
_PAUSE_AFTER_REFUSAL = 300  # sites shut out an address whose logins keep failing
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
# A reminder is a note, shared by all of jobterm's processes, that a host waits for the user to log
# in. sshd and fail2ban shut out an address that keeps starting logins which it cannot finish, so
# polls that went on trying would block the very `jobterm login` that they ask for.
_REMINDER_LIFETIME = 600


class Link(Protocol):
    """One open connection."""

    def is_open(self) -> bool: ...

    def exchange(self, request: bytes, timeout: float) -> Result:
        """Feed `request` to the wire's command. Status 255 means that the connection broke.

        Raises TimeoutError, or NotSent.
        """

    def close(self) -> None: ...


class _Failure(NamedTuple):
    error: Unreachable
    until: float  # a call that began before this gets the error too
    attended: bool  # whether the user could be asked


class SshTransport:
    """Runs scripts over one connection that is opened on demand and reopened when lost."""

    def __init__(self, target: Target, kind: str, prompter: Prompter | None) -> None:
        self._target, self._kind, self._prompter = target, kind, prompter
        self._link: Link | None = None
        self._connecting = threading.Lock()
        self._sessions = threading.BoundedSemaphore(_SESSIONS)
        self._failure: _Failure | None = None
        self._login_env: bytes | None = None
        self._login_env_expires = 0.0

    @property
    def remote(self) -> str:
        return self._target.remote

    def run(self, script: str, *, data: bytes = b"", timeout: float = 60) -> Result:
        # A login shell can take seconds to start, so what it exports is replayed for a while.
        login_env = self._login_env if clock.monotonic() < self._login_env_expires else None
        exchange = Exchange(script, data, login_env)
        raw = self._send(exchange.request, timeout)
        result = exchange.result(raw.out, raw.err)
        if result is None and raw.code == 255:
            raise failures.cut(self.remote)
        if result is None:
            raise failures.no_shell(self.remote, raw.err or raw.out[-300:])
        if login_env is None:
            self._login_env = exchange.login_env(raw.out)
            self._login_env_expires = clock.monotonic() + _LOGIN_ENV_LIFETIME
        return result

    def attached(self, script: str, *, terminal: bool) -> list[str]:
        # The script waits in a file, as login shells differ in how they read a long command.
        with self._connecting:
            link = self._link
            if not (isinstance(link, MasterLink) and link.is_open()):
                settings, prompter = resolve(self._target), self._attentive_prompter()
                link = _users_master(self._target, settings)
                link = link or _own_master(self._target, settings, prompter)
                self.close()
                self._link = link
        saved = self.run(SAVE_SCRIPT, data=os.fsencode(script))
        if saved.code:
            raise failures.no_shell(self.remote, saved.err)
        return link.session(f"sh {os.fsdecode(saved.out).strip()}", terminal=terminal)

    def _attentive_prompter(self) -> Prompter | None:
        return self._prompter if getattr(self._prompter, "attentive", True) else None

    def close(self) -> None:
        link, self._link = self._link, None
        if link:
            link.close()

    def _send(self, request: bytes, timeout: float) -> Result:
        """Send a request, and try again only while it is certain not to have left this machine."""
        link, reconnected = self._connect(), False
        deadline = clock.monotonic() + timeout
        while (left := deadline - clock.monotonic()) > 0 and self._sessions.acquire(timeout=left):
            try:
                return link.exchange(request, max(deadline - clock.monotonic(), 0.01))
            except TimeoutError:
                break
            except failures.NotSent as refusal:
                if refusal.busy:
                    time.sleep(0.2)
                elif reconnected:
                    raise failures.cut(self.remote) from None
                else:
                    link, reconnected = self._connect(), True
            finally:
                self._sessions.release()
        raise failures.too_slow(self.remote, timeout)

    def _connect(self) -> Link:
        asked_at = clock.monotonic()
        with self._connecting:
            if self._link is None or not self._link.is_open():
                self.close()
                self._link = shared_link(self._target) or self._open(asked_at)
                self._failure = None
            return self._link

    def _open(self, asked_at: float) -> Link:
        prompter, last = self._attentive_prompter(), self._failure
        if last and asked_at < last.until and (last.attended or not prompter):
            # Threads that waited for a login share its failure, instead of each asking again.
            raise type(last.error)(*last.error.args)
        try:
            return open_link(self._target, self._kind, prompter)
        except Unreachable as error:
            hopeless = isinstance(error, failures.Refused) and prompter is None
            until = clock.monotonic() + (_PAUSE_AFTER_REFUSAL if hopeless else 0)
            self._failure = _Failure(error, until, attended=prompter is not None)
            raise


def shared_link(target: Target) -> Link | None:
    """Find the connection that `jobterm login` left open."""
    path = openssh.socket_path(target)
    return MasterLink(target, path) if openssh.is_listening(path) else None


def open_link(target: Target, kind: str, prompter: Prompter | None) -> Link:
    settings = resolve(target)
    link: Link | None
    if kind != "asyncssh" and (link := _users_master(target, settings)):
        return link
    if prompter is None and (message := read_reminder(target)):
        raise LoginNeeded(message)
    try:
        link = _new_link(target, settings, kind, prompter)
    except failures.SecretNeeded as error:
        write_reminder(target, str(error))
        raise
    clear_reminder(target)
    return link


def _new_link(target: Target, settings: Settings, kind: str, prompter: Prompter | None) -> Link:
    if kind == "asyncssh" or (kind == "auto" and not has_ssh()):
        return _asyncssh(target, _hops(target, settings), prompter, ask_secrets=True)
    if kind == "openssh" or read_reminder(target):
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
        return MasterLink(target, openssh.start_master(target, settings, prompter))
    except (failures.Refused, failures.NotUnderstood):
        # ssh may have what asyncssh lacks: Kerberos, a keychain, a security key, an old cipher.
        return _own_master(target, settings, prompter)


def log_in(target: Target, prompter: Prompter) -> None:
    _require_ssh(target)
    settings = resolve(target)
    if not _users_master(target, settings):
        openssh.start_master(target, settings, prompter)
    clear_reminder(target)


def log_out(target: Target) -> bool:
    clear_reminder(target)
    return openssh.stop_master(target)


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
    from jobterm.backends.transport.async_link import AsyncLink, Dialer

    dialer = Dialer(target.remote, prompter, ask_secrets=ask_secrets)
    return AsyncLink(dialer.dial(hops))


def _hops(target: Target, settings: Settings) -> list[Settings]:
    return [hop for _, hop in route(target, settings)]


def _users_master(target: Target, settings: Settings) -> MasterLink | None:
    path = settings.get("controlpath")
    return MasterLink(target, path) if path and openssh.is_listening(path) else None


def _own_master(target: Target, settings: Settings, prompter: Prompter | None) -> MasterLink:
    """Start a master, unattended first: only a login that took the user's time is kept long."""
    _require_ssh(target)
    if prompter and not read_reminder(target):
        with contextlib.suppress(LoginNeeded):
            path = openssh.start_master(target, settings, prompter, may_ask=False)
            return MasterLink(target, path)
    return MasterLink(target, openssh.start_master(target, settings, prompter))


def read_reminder(target: Target) -> str:
    """Return what the last unattended attempt was told, if that was recent."""
    with contextlib.suppress(OSError), open(_reminder_path(target), errors="replace") as note:
        if abs(clock.now() - os.fstat(note.fileno()).st_mtime) < _REMINDER_LIFETIME:
            return note.read()
    return ""


def write_reminder(target: Target, message: str) -> None:
    with contextlib.suppress(OSError), open(_reminder_path(target), "w", errors="replace") as note:
        note.write(message)


def clear_reminder(target: Target) -> None:
    with contextlib.suppress(OSError):
        os.unlink(_reminder_path(target))


def _reminder_path(target: Target) -> str:
    return socket_path(target) + ".needed"
