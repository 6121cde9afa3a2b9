"""A remote's host, and what the SSH config says about it."""

import getpass
import os
import re
import shutil
import socket
from typing import NamedTuple
from urllib.parse import urlsplit

from jobterm.backends.transport.base import Unreachable
from jobterm.backends.transport.wire import communicate
from jobterm.core.config import KEEP_LOGIN, ssh_config_path
from jobterm.core.errors import BadInput

CONNECT_TIMEOUT = 15
LOGIN_PATIENCE = 120  # long enough to approve a push notification on a phone
NOTICE_AFTER = 1.0  # what a server prints is a banner, unless the login then stalls this long
KEEPALIVE_INTERVAL = 15
KEEPALIVE_COUNT = 3
_MOST_JUMPS = 8

# ssh hands these words to a shell in ProxyCommand and Match exec, and takes -x for an option.
_HOST = re.compile(r"(ssh://)?(\w[\w.+\\@-]*@)?[\w\[:][\w.:+%/\[\]-]*")
_OPTIONS = (
    "CertificateFile",
    "Ciphers",
    "ConnectTimeout",
    "GlobalKnownHostsFile",
    "HostKeyAlgorithms",
    "HostKeyAlias",
    "Hostname",
    "IdentitiesOnly",
    "IdentityAgent",
    "IdentityFile",
    "KbdInteractiveAuthentication",
    "KexAlgorithms",
    "MACs",
    "PasswordAuthentication",
    "Port",
    "ProxyCommand",
    "ProxyJump",
    "PubkeyAuthentication",
    "ServerAliveCountMax",
    "ServerAliveInterval",
    "User",
    "UserKnownHostsFile",
)


class Target(NamedTuple):
    remote: str  # the name in messages
    host: str  # what ssh is given
    config: str  # the SSH config file; empty for the usual ones
    state: str = ""  # the state folder whose shared login it uses; empty for the usual one
    keep_login: float = KEEP_LOGIN  # seconds that a shared login lasts unused

    def ssh(self, *options: str) -> list[str]:
        """Build an ssh command line, up to and including the host."""
        return ["ssh", *(["-F", self.config] if self.config else []), *options, "--", self.host]


def make_target(remote: str, host: str, state: str = "", keep_login: float = KEEP_LOGIN) -> Target:
    host = host or remote
    if not _HOST.fullmatch(host):
        raise BadInput(f"{host!r} is not a host name. Use a Host of ~/.ssh/config, or user@host.")
    return Target(remote, host, ssh_config_path(), state, keep_login)


def has_ssh() -> bool:
    return shutil.which("ssh") is not None


class Settings:
    """The options in force for one host, under the lower-case names that `ssh -G` prints."""

    def __init__(self, options: dict[str, list[str]]) -> None:
        self._options = options

    def all(self, name: str) -> list[str]:
        return [value for value in self._options.get(name, []) if value.lower() != "none"]

    def get(self, name: str, default: str = "") -> str:
        return next(iter(self.all(name)), default)

    def is_none(self, name: str) -> bool:
        return name in self._options and not self.all(name)

    def enabled(self, name: str, default: bool = False) -> bool:
        value = self.get(name)
        return value not in ("no", "false") if value else default

    def number(self, name: str, default: int) -> int:
        value = self.get(name)
        return (int(value) if value.isdigit() else 0) or default

    def expand(self, text: str) -> str:
        """Fill in the % tokens and ${VARIABLES} that `ssh -G` leaves in paths and commands."""
        tokens = {
            "%": lambda: "%",
            "d": lambda: os.path.expanduser("~"),
            "h": lambda: self.get("hostname"),
            "i": lambda: str(os.getuid()),
            "l": socket.gethostname,
            "n": lambda: self.get("host"),
            "p": lambda: self.get("port"),
            "r": lambda: self.get("user"),
            "u": getpass.getuser,
        }
        return re.sub(r"%([%dhilnpru])", lambda found: tokens[found[1]](), text)

    def path(self, text: str) -> str:
        return os.path.expanduser(os.path.expandvars(self.expand(text)))


def resolve(target: Target) -> Settings:
    """Read a host's settings by asking ssh, which alone reads every config as expected."""
    if target.config not in ("", os.devnull) and not os.path.isfile(target.config):
        raise Unreachable(f"JOBTERM_SSH_CONFIG names {target.config}, which is not a file.")
    if not has_ssh():
        return _read_without_ssh(target)
    try:
        answer = communicate(target.ssh("-G", "-T"), b"", 30)
    except TimeoutError:
        raise Unreachable(f"Reading the SSH config for {target.remote} took over 30 s.") from None
    if answer.code != 0:
        said = answer.err.decode(errors="replace").strip().partition("\n")[0].strip()
        raise Unreachable(f"Cannot read the SSH config for {target.remote}: {said}")
    options: dict[str, list[str]] = {}
    for line in os.fsdecode(answer.out).splitlines():
        name, _, value = line.partition(" ")
        options.setdefault(name.lower(), []).append(value)
    return Settings(options)


def route(target: Target, settings: Settings, depth: int = 0) -> list[tuple[Target, Settings]]:
    """List the jump hosts, then the host. As with ssh, only the first may have jumps of its own."""
    if depth > _MOST_JUMPS:
        raise Unreachable(f"The ProxyJump of {target.remote} goes round in a circle.")
    if not (names := settings.get("proxyjump")):
        return [(target, settings)]
    first, *others = (_jump(target, name) for name in names.split(","))
    return [*route(*first, depth + 1), *others, (target, settings)]


def _jump(target: Target, name: str) -> tuple[Target, Settings]:
    # Only as a URI does ssh take a port after the host.
    host = f"ssh://{name}" if ":" in name and not name.startswith("ssh://") else name
    jump = target._replace(host=host)
    return jump, resolve(jump)


def _read_without_ssh(target: Target) -> Settings:
    """Read the SSH config with asyncssh, on a machine that has no `ssh` to ask."""
    from jobterm.backends.transport.async_loop import asyncssh

    usual = os.path.expanduser("~/.ssh/config")
    files = [target.config] if target.config else [usual] if os.path.isfile(usual) else []
    me = getpass.getuser()
    try:
        address = urlsplit("ssh://" + target.host.removeprefix("ssh://"))
        host = address.hostname or target.host
        config = asyncssh.config.SSHClientConfig.load(
            None, files, False, False, False, me, address.username or (), host, address.port or ()
        )
    except (OSError, ValueError) as error:
        raise Unreachable(f"Cannot read the SSH config for {target.remote}: {error}") from None
    options = {
        "host": [host],
        "hostname": [host],
        "port": ["22"],
        "user": [me],
        "identityfile": [f"~/.ssh/id_{kind}" for kind in ("ed25519", "ecdsa", "rsa")],
        "userknownhostsfile": ["~/.ssh/known_hosts"],
        "globalknownhostsfile": ["/etc/ssh/ssh_known_hosts"],
    }
    for name in _OPTIONS:
        if (value := config.get(name)) is not None:
            values = value if isinstance(value, list) else [value]
            options[name.lower()] = [str(v).lower() if v is False else str(v) for v in values]
    return Settings(options)
