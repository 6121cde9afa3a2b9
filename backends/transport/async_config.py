"""Reading the SSH config on a machine that has no `ssh` to ask."""

import getpass
import os
from urllib.parse import urlsplit

from jobterm.backends.transport.async_loop import asyncssh
from jobterm.backends.transport.base import Unreachable
from jobterm.backends.transport.target import Settings, Target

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
    "KexAlgorithms",
    "MACs",
    "Port",
    "ProxyCommand",
    "ProxyJump",
    "ServerAliveCountMax",
    "ServerAliveInterval",
    "User",
    "UserKnownHostsFile",
)


def read_config(target: Target) -> Settings:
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
