"""Scripts on an SSH host, over one connection that is opened on demand and reopened when lost."""

import threading
import time
from typing import NamedTuple

from jobterm.backends.transport import failures, routes
from jobterm.backends.transport.base import Prompter, Result, Unreachable
from jobterm.backends.transport.target import Target
from jobterm.backends.transport.wire import Exchange
from jobterm.core import clock

_SESSIONS = 8  # sshd allows ten on a connection by default
_LOGIN_ENV_LIFETIME = 600
_PAUSE_AFTER_REFUSAL = 300  # sites shut out an address whose logins keep failing


class _Failure(NamedTuple):
    error: Unreachable
    until: float  # a call that began before this gets the error too
    attended: bool  # whether the user could be asked


class SshTransport:
    def __init__(self, target: Target, kind: str, prompter: Prompter | None) -> None:
        self._target, self._kind, self._prompter = target, kind, prompter
        self._link: routes.Link | None = None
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

    def close(self) -> None:
        link, self._link = self._link, None
        if link:
            link.close()

    def _send(self, request: bytes, timeout: float) -> Result:
        """Tries again only while it is certain that the script has not left this machine."""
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

    def _connect(self) -> routes.Link:
        asked_at = clock.monotonic()
        with self._connecting:
            if self._link is None or not self._link.is_open():
                self.close()
                self._link = routes.shared_link(self._target) or self._open(asked_at)
                self._failure = None
            return self._link

    def _open(self, asked_at: float) -> routes.Link:
        prompter = self._prompter if getattr(self._prompter, "attentive", True) else None
        last = self._failure
        if last and asked_at < last.until and (last.attended or not prompter):
            # Threads that waited for a login share its failure, instead of each asking again.
            raise type(last.error)(*last.error.args)
        try:
            return routes.open_link(self._target, self._kind, prompter)
        except Unreachable as error:
            hopeless = isinstance(error, failures.Refused) and prompter is None
            until = clock.monotonic() + (_PAUSE_AFTER_REFUSAL if hopeless else 0)
            self._failure = _Failure(error, until, attended=prompter is not None)
            raise
