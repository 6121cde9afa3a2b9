"""The algorithms that an asyncssh connection may use: those that the SSH config allows."""

import fnmatch

from jobterm.backends.transport.async_loop import asyncssh
from jobterm.backends.transport.known_hosts import KnownHost
from jobterm.backends.transport.target import Settings

_SLOW_CIPHER, _FAST_CIPHER = "chacha20-poly1305@openssh.com", "aes256-gcm@openssh.com"
# The order of ssh, so that a new host shows the fingerprint that its site publishes.
_USUAL_HOST_KEYS = [b"ssh-ed25519", b"ecdsa-sha2-nistp256", b"rsa-sha2-512"]


def algorithms(hop: Settings, known: KnownHost) -> dict[str, list[str]]:
    """Options for `asyncssh.connect`. Raises ValueError if a list leaves asyncssh nothing."""
    kex, mac = asyncssh.kex, asyncssh.mac
    return {
        "encryption_algs": _ciphers(hop),
        "mac_algs": _allowed(hop, "MACs", mac.get_mac_algs(), mac.get_default_mac_algs()),
        "kex_algs": _allowed(hop, "KexAlgorithms", kex.get_kex_algs(), kex.get_default_kex_algs()),
        "server_host_key_algs": _host_key_types(hop, known),
    }


def _ciphers(hop: Settings) -> list[str]:
    """The first choice of ssh is slow from Python, so it gives way if the list allows that."""
    supported = asyncssh.encryption.get_encryption_algs()
    ciphers = _allowed(hop, "Ciphers", supported, asyncssh.encryption.get_default_encryption_algs())
    if ciphers[0] == _SLOW_CIPHER:
        ciphers.sort(key=lambda name: name != _FAST_CIPHER)
    return ciphers


def _host_key_types(hop: Settings, known: KnownHost) -> list[str]:
    """Known types first, but not alone: a key of another type must be reported as changed."""
    keys = asyncssh.public_key
    certificates = keys.get_certificate_algs()
    usual = _USUAL_HOST_KEYS + keys.get_default_public_key_algs()
    usual += keys.get_default_certificate_algs()
    allowed = _allowed(hop, "HostKeyAlgorithms", keys.get_public_key_algs() + certificates, usual)
    trusted = {name for key in known.keys for name in key.sig_algorithms}

    def turn(name: str) -> int:
        if name.encode() in certificates:
            return 0 if known.authorities else 3
        return 1 if name.encode() in trusted else 2

    return sorted(allowed, key=turn)


def _allowed(hop: Settings, option: str, supported: list[bytes], usual: list[bytes]) -> list[str]:
    """`ssh -G` gives plain names. A config that was read without ssh may have signs and globs."""
    setting = hop.get(option.lower(), "+").encode()
    patterns = setting.lstrip(b"+-^").split(b",")
    named = [name for pattern in patterns for name in fnmatch.filter(supported, pattern)]
    by_sign = {
        b"+": usual + named,
        b"^": named + usual,
        b"-": [name for name in usual if name not in named],
    }
    if not (allowed := by_sign.get(setting[:1], named)):
        raise ValueError(f"asyncssh has none of the {option} of the SSH config")
    return [name.decode() for name in allowed]
