"""Logging in with asyncssh: the user's keys, and the answers to a server's demands."""

import asyncio
import contextlib
import os
from collections.abc import Awaitable, Callable, Sequence
from typing import NoReturn

from jobterm.backends.transport import failures
from jobterm.backends.transport.async_loop import asyncssh
from jobterm.backends.transport.base import Unreachable
from jobterm.backends.transport.target import LOGIN_PATIENCE, NOTICE_AFTER, Settings
from jobterm.core.text import plain

Ask = Callable[[str, bool], Awaitable[str | None]]  # prompt, whether the answer is secret
Tell = Callable[[str], None]

_TRIES = 3


class Login(asyncssh.SSHClient):
    def __init__(
        self,
        remote: str,
        settings: Settings,
        ask: Ask | None,
        tell: Tell | None,
        limit: asyncio.Timeout,
    ) -> None:
        self.failure: Unreachable | None = None
        self.untrusted_key: asyncssh.SSHKey | None = None
        self.keys = Keys(settings)
        self._remote, self._ask_user, self._limit = remote, ask, limit
        self._who = f"{settings.get('user')}@{settings.get('hostname')}"
        self._offered_ready_keys = False
        self._tries = 0
        self._tell, self._notice = tell, ""
        self._stalled: asyncio.TimerHandle | None = None

    def close(self) -> None:
        self._take_notice()
        self.keys.close()

    def auth_banner_received(self, msg: str, lang: str) -> None:
        self._note(msg)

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
        self._note(f"{name}\n{instructions}")
        self._allow(LOGIN_PATIENCE)
        return [await self._ask(f"({self._who}) {text}", not echo) for text, echo in prompts]

    async def password_auth_requested(self) -> str | None:
        return await self._ask(f"{self._who}'s password: ", True) if self._may_try() else None

    def _note(self, text: str) -> None:
        """Keep what the server says for the next question, or show it if none comes."""
        if not (self._tell and text.strip()):
            return
        tell, self._notice = self._tell, f"{self._take_notice()}{text.strip()}\n"
        self._allow(LOGIN_PATIENCE)  # it may be a page to sign in on
        self._stalled = asyncio.get_running_loop().call_later(
            NOTICE_AFTER, lambda: tell(plain(self._take_notice()).strip())
        )

    def _take_notice(self) -> str:
        if self._stalled:
            self._stalled.cancel()
        notice, self._notice = self._notice, ""
        return notice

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
        notice = self._take_notice()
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


class Keys:
    """The user's keys for one host: the agent's, then plain files, then those with a passphrase."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._files = [settings.path(path) for path in settings.all("identityfile")]
        self._agent: asyncssh.SSHAgentClient | None = None
        self.locked: list[str] = []  # files that need a passphrase, and that no agent holds

    async def ready(self) -> list[asyncssh.SSHKeyPair]:
        """List the keys that need nothing from the user."""
        keys = await self._from_agent()
        held = {key.key_public_data for key in keys}
        for path in self._files:
            if _public_half(path) in held:
                continue
            with contextlib.suppress(OSError, ValueError):
                if loaded := self.load(path, None):
                    keys += loaded
                else:
                    self.locked.append(path)
        return keys

    def load(self, path: str, passphrase: str | None) -> list[asyncssh.SSHKeyPair]:
        """Load a key file. It gives nothing if it needs a passphrase and none is given."""
        named = [self._settings.path(file) for file in self._settings.all("certificatefile")]
        certificates = [file for file in named if os.path.isfile(file)]
        return list(
            asyncssh.load_keypairs(
                [path], passphrase, certificates, ignore_encrypted=not passphrase
            )
        )

    def close(self) -> None:
        if self._agent:
            self._agent.close()

    async def _from_agent(self) -> list[asyncssh.SSHKeyPair]:
        named = self._settings.get("identityagent", "SSH_AUTH_SOCK")
        path = os.environ.get(named, "") if named == "SSH_AUTH_SOCK" else self._settings.path(named)
        if not path or self._settings.is_none("identityagent"):
            return []
        self._agent = asyncssh.SSHAgentClient(path)
        try:
            keys = list(await self._agent.get_keys())
        except (OSError, ValueError):
            return []
        wanted = {_public_half(file) for file in self._files}
        first = [key for key in keys if key.key_public_data in wanted]
        if self._settings.enabled("identitiesonly"):
            return first
        return first + [key for key in keys if key not in first]


def _public_half(path: str) -> bytes | None:
    for candidate in (path + ".pub", path):
        with contextlib.suppress(OSError, ValueError):
            return asyncssh.read_public_key(candidate).public_data
    return None
