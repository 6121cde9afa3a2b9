"""The user's keys for one host: the agent's, then plain files, then those with a passphrase."""

import contextlib
import os

from jobterm.backends.transport.async_loop import asyncssh
from jobterm.backends.transport.target import Settings


class Keys:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._files = [settings.path(path) for path in settings.all("identityfile")]
        self._agent: asyncssh.SSHAgentClient | None = None
        self.locked: list[str] = []  # files that need a passphrase, and that no agent holds

    async def ready(self) -> list[asyncssh.SSHKeyPair]:
        """Those that need nothing from the user."""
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
        """Nothing if the file needs a passphrase and none is given."""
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
