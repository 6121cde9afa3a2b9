"""Answering a server's demands during one asyncssh login."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import NoReturn

from jobterm.backends.transport import failures
from jobterm.backends.transport.async_keys import Keys
from jobterm.backends.transport.async_loop import asyncssh
from jobterm.backends.transport.base import Unreachable
from jobterm.backends.transport.target import LOGIN_PATIENCE, Settings
from jobterm.core.text import plain

Ask = Callable[[str, bool], Awaitable[str | None]]  # prompt, whether the answer is secret

_TRIES = 3


class Login(asyncssh.SSHClient):
    def __init__(
        self, remote: str, settings: Settings, ask: Ask | None, limit: asyncio.Timeout
    ) -> None:
        self.failure: Unreachable | None = None
        self.untrusted_key: asyncssh.SSHKey | None = None
        self.keys = Keys(settings)
        self._remote, self._ask_user, self._limit = remote, ask, limit
        self._who = f"{settings.get('user')}@{settings.get('hostname')}"
        self._offered_ready_keys = False
        self._tries = 0
        self._notice = ""

    def validate_host_public_key(
        self, host: str, addr: str, port: int, key: asyncssh.SSHKey
    ) -> bool:
        self.untrusted_key = key
        return False

    async def public_key_auth_requested(self) -> Sequence[asyncssh.SSHKeyPair] | None:
        if not self._offered_ready_keys:
            self._offered_ready_keys = True
            self._allow(LOGIN_PATIENCE)  # an agent may want a touch or a click
            if ready := await self.keys.ready():
                return ready
        while self.keys.locked:
            if unlocked := await self._unlock(self.keys.locked.pop(0)):
                return unlocked
        return None

    def kbdint_auth_requested(self) -> str | None:
        return "" if self._may_try() else None

    async def kbdint_challenge_received(
        self, name: str, instructions: str, lang: str, prompts: Sequence[tuple[str, bool]]
    ) -> list[str]:
        # A challenge with no prompt only carries text, which goes with the next question.
        self._notice += "".join(f"{text.strip()}\n" for text in (name, instructions) if text)
        self._allow(LOGIN_PATIENCE)
        return [await self._ask(f"({self._who}) {text}", not echo) for text, echo in prompts]

    async def password_auth_requested(self) -> str | None:
        return await self._ask(f"{self._who}'s password: ", True) if self._may_try() else None

    def _may_try(self) -> bool:
        if self._ask_user is None:
            # Not even begun, since beginning can send a push notification or a text message.
            self.failure = self.failure or failures.login_needed(self._remote)
            return False
        self._tries += 1
        return self._tries <= _TRIES

    async def _unlock(self, path: str) -> list[asyncssh.SSHKeyPair]:
        if self._ask_user is None:
            self.failure = failures.login_needed(self._remote, "your key's passphrase")
            return []
        for _ in range(_TRIES):
            passphrase = await self._ask(f"Enter passphrase for key '{path}': ", True)
            if not passphrase:
                break
            try:
                return await asyncio.to_thread(self.keys.load, path, passphrase)
            except (OSError, ValueError):
                continue
        return []

    async def _ask(self, prompt: str, secret: bool) -> str:
        assert self._ask_user
        notice, self._notice = self._notice, ""
        self._limit.reschedule(None)
        answer = await self._ask_user(plain(notice + prompt), secret)
        if answer is None:
            self._give_up()
        self._allow(LOGIN_PATIENCE)
        return answer

    def _allow(self, seconds: float) -> None:
        self._limit.reschedule(asyncio.get_running_loop().time() + seconds)

    def _give_up(self) -> NoReturn:
        self.failure = failures.gave_up(self._remote)
        raise asyncssh.PermissionDenied("Cancelled")
