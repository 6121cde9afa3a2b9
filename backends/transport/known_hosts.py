"""What known_hosts says about one host, and adding a key to it. asyncssh only reads that file."""

import base64
import contextlib
import hmac
import os
import re

from jobterm.backends.transport.async_loop import asyncssh
from jobterm.backends.transport.target import Settings


class KnownHost:
    def __init__(self, settings: Settings) -> None:
        alias, port = settings.get("hostkeyalias"), settings.number("port", 22)
        host = alias or settings.get("hostname")
        named_port = None if alias or port == 22 else port
        self.name = f"[{host}]:{named_port}" if named_port else host
        self._hashed = settings.enabled("hashknownhosts")
        own = _files(settings, "userknownhostsfile")
        self._writable = own[0] if own else os.devnull
        self.file = self._writable  # where the known key was found
        self.keys: list[asyncssh.SSHKey] = []
        self.authorities: list[asyncssh.SSHKey] = []
        self.revoked: list[asyncssh.SSHKey] = []
        for file in own + _files(settings, "globalknownhostsfile"):
            trusted, revoked = _read(file)
            keys, authorities, *_ = trusted.match(host, "", named_port)
            if keys and not self.keys:
                self.file = file
            self.keys += keys
            self.authorities += authorities
            self.revoked += revoked.match(host, "", named_port)[0]

    def trust(self, key: asyncssh.SSHKey) -> None:
        """Add a key to the file. As with ssh, failing to only means being asked again."""
        self.keys.append(key)
        words = key.export_public_key("openssh").decode().split()[:2]
        line = " ".join([_hashed(self.name) if self._hashed else self.name, *words])
        with contextlib.suppress(OSError):
            os.makedirs(os.path.dirname(self._writable), 0o700, exist_ok=True)
            with open(self._writable, "a+b") as file:
                file.seek(max(file.tell() - 1, 0))
                gap = b"" if file.read(1) in (b"", b"\n") else b"\n"
                file.write(gap + line.encode() + b"\n")


def _files(settings: Settings, option: str) -> list[str]:
    # `ssh -G` joins the paths with spaces, which a path may hold too.
    paths = [path for value in settings.all(option) for path in re.split(r" (?=[/~%$])", value)]
    return [settings.path(path) for path in paths]


def _read(file: str) -> tuple[asyncssh.SSHKnownHosts, asyncssh.SSHKnownHosts]:
    """Read trusted and revoked keys apart: asyncssh loses a revocation on a port with no key.

    Line by line, since ssh passes over a damaged line where asyncssh would give up.
    """
    trusted, revoked = asyncssh.import_known_hosts(""), asyncssh.import_known_hosts("")
    with contextlib.suppress(OSError), open(file, errors="replace") as lines:
        for line in map(str.strip, lines):
            with contextlib.suppress(ValueError):
                kind = revoked if line.startswith("@revoked") else trusted
                kind.load(line.removeprefix("@revoked"))
    return trusted, revoked


def _hashed(name: str) -> str:
    salt = os.urandom(20)
    digest = hmac.digest(salt, name.encode(), "sha1")
    return f"|1|{base64.b64encode(salt).decode()}|{base64.b64encode(digest).decode()}"
