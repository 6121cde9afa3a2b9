"""An asyncssh connection: choosing its algorithms, opening it hop by hop, and its sessions."""

import asyncio
import contextlib
import fnmatch
import os
import socket
from typing import Any

from jobterm.backends.transport import failures
from jobterm.backends.transport.async_auth import Login
from jobterm.backends.transport.async_loop import Caller, asyncssh, loop
from jobterm.backends.transport.base import Prompter, Result, Unreachable
from jobterm.backends.transport.known_hosts import KnownHost
from jobterm.backends.transport.target import (
    CONNECT_TIMEOUT,
    KEEPALIVE_COUNT,
    KEEPALIVE_INTERVAL,
    Settings,
)
from jobterm.backends.transport.wire import REMOTE_COMMAND

_BROKEN = Result(255, b"", b"")
Connection = asyncssh.SSHClientConnection
_SLOW_CIPHER, _FAST_CIPHER = "chacha20-poly1305@openssh.com", "aes256-gcm@openssh.com"
# The order of ssh, so that a new host shows the fingerprint that its site publishes.
_USUAL_HOST_KEYS = [b"ssh-ed25519", b"ecdsa-sha2-nistp256", b"rsa-sha2-512"]


class AsyncLink:
    """Sessions on one open asyncssh connection."""

    def __init__(self, chain: list[Connection]) -> None:
        self._chain = chain
        self._closed = False

    def is_open(self) -> bool:
        return not self._closed and not any(hop.is_closed() for hop in self._chain)

    def exchange(self, request: bytes, timeout: float) -> Result:
        return Caller().wait(self._exchange(request, timeout))

    def close(self) -> None:
        self._closed = True
        for hop in reversed(self._chain):
            loop().call_soon_threadsafe(hop.abort)

    async def _exchange(self, request: bytes, timeout: float) -> Result:
        async with asyncio.timeout(timeout):
            process = await self._open_session()
            try:
                out, err = await process.communicate(request)
            except (OSError, asyncssh.Error):
                return _BROKEN
            finally:
                with contextlib.suppress(OSError):
                    process.channel.abort()
        return Result(255 if process.exit_status is None else process.exit_status, out, err)

    async def _open_session(self) -> "asyncssh.SSHClientProcess[bytes]":
        try:
            return await self._chain[-1].create_process(
                REMOTE_COMMAND, encoding=None, request_pty=False
            )
        except (OSError, asyncssh.Error):
            raise failures.NotSent(busy=self.is_open()) from None


class Dialer:
    """Opens a connection one hop at a time, so that each hop gets the same care."""

    def __init__(self, remote: str, prompter: Prompter | None, *, ask_secrets: bool) -> None:
        self._remote, self._prompter = remote, prompter
        self._ask_secrets = ask_secrets and prompter is not None
        self._caller = Caller()

    def dial(self, hops: list[Settings]) -> list[Connection]:
        """Open a connection for each hop; the last is to the host itself."""
        return self._caller.wait(self._chain(hops))

    async def _chain(self, hops: list[Settings]) -> list[Connection]:
        chain: list[Connection] = []
        try:
            for hop in hops:
                chain.append(await self._hop(hop, KnownHost(hop), chain[-1] if chain else None))
        except BaseException:
            for connection in reversed(chain):
                connection.abort()
            raise
        return chain

    async def _hop(
        self, hop: Settings, known: KnownHost, via: Connection | None, *, trusting: bool = True
    ) -> Connection:
        """Connect to one hop. Without `trusting`, only find out which key it shows."""
        keys, authorities = (known.keys, known.authorities) if trusting else ([], [])
        limit = asyncio.timeout(hop.number("connecttimeout", CONNECT_TIMEOUT))
        ask = self._ask if self._ask_secrets else None
        login = Login(self._remote, hop, ask, self._tell if self._prompter else None, limit)
        try:
            async with limit:
                return await asyncssh.connect(
                    hop.get("hostname"),
                    hop.number("port", 22),
                    tunnel=via,
                    config=None,
                    client_factory=lambda: login,
                    known_hosts=(keys, authorities, known.revoked),
                    **_options(hop, known),
                )
        except (OSError, ValueError, asyncssh.Error) as error:
            # From 2.25, asyncssh offers only the known keys' types. The host may have another.
            if isinstance(error, asyncssh.KeyExchangeFailed) and (keys or authorities):
                return await self._hop(hop, known, via, trusting=False)
            if login.untrusted_key is None:
                raise login.failure or self._explain(error, hop) from None
        finally:
            login.close()
        await self._vouch_for(login.untrusted_key, hop, known)
        return await self._hop(hop, known, via)

    async def _vouch_for(self, key: asyncssh.SSHKey, hop: Settings, known: KnownHost) -> None:
        """Trust an unknown key or refuse it. asyncssh reports a changed one in the same way."""
        if known.keys:
            raise failures.changed_key(self._remote, known.name, known.file)
        policy = hop.get("stricthostkeychecking", "ask")
        if policy in ("yes", "true"):
            raise failures.strictly_unknown_key(self._remote)
        if policy == "ask":
            prompter = self._prompter
            if prompter is None:
                raise failures.unknown_key(self._remote)
            question = (
                f"The host {known.name} is not known yet. Its {key.get_algorithm()} key has the"
                f" fingerprint {key.get_fingerprint()}.\nTrust it and connect?"
            )
            if not await self._caller.do(lambda: prompter.confirm(question)):
                raise failures.gave_up(self._remote)
        known.trust(key)

    async def _ask(self, prompt: str, secret: bool) -> str | None:
        prompter = self._prompter
        assert prompter
        question = failures.from_host(self._remote, prompt)
        return await self._caller.do(lambda: prompter.ask(question, secret=secret))

    def _tell(self, notice: str) -> None:
        assert self._prompter
        self._prompter.tell(failures.from_host(self._remote, notice))

    def _explain(self, error: Exception, hop: Settings) -> Unreachable:
        remote, place = self._remote, f"({hop.get('hostname')} port {hop.get('port')})"
        if isinstance(error, socket.gaierror):
            return failures.no_such_host(remote, hop.get("hostname"))
        if isinstance(error, TimeoutError):
            return failures.cannot_reach(remote, f"connection timed out {place}")
        if isinstance(error, OSError):
            why = os.strerror(error.errno).lower() if error.errno else "connection failed"
            return failures.cannot_reach(remote, f"{why} {place}")
        if isinstance(error, asyncssh.PermissionDenied):
            return failures.refused(remote, hop.get("user"))
        if isinstance(error, asyncssh.ConnectionLost | asyncssh.ChannelOpenError):
            return failures.cannot_reach(remote, f"{error.reason.lower()} {place}")
        return failures.not_understood(remote, str(error))


def _options(hop: Settings, known: KnownHost) -> dict[str, Any]:
    proxy = hop.get("proxycommand")
    return {
        "username": hop.get("user"),
        "proxy_command": ["/bin/sh", "-c", hop.expand(proxy)] if proxy else None,
        "client_keys": None,  # Login supplies them, since asyncssh skips encrypted ones silently
        "preferred_auth": hop.get("preferredauthentications") or (),
        "public_key_auth": hop.enabled("pubkeyauthentication", default=True),
        "kbdint_auth": hop.enabled("kbdinteractiveauthentication", default=True),
        "password_auth": hop.enabled("passwordauthentication", default=True),
        "gss_host": None,
        "x509_trusted_certs": None,
        **algorithms(hop, known),
        "compression_algs": None,
        "utf8_decode_errors": "replace",  # banners come in any encoding
        "login_timeout": 0,
        "keepalive_interval": hop.number("serveraliveinterval", KEEPALIVE_INTERVAL),
        "keepalive_count_max": hop.number("serveralivecountmax", KEEPALIVE_COUNT),
        "env": dict(pair.split("=", 1) for pair in hop.all("setenv") if "=" in pair),
        "send_env": hop.all("sendenv"),
    }


def algorithms(hop: Settings, known: KnownHost) -> dict[str, list[str]]:
    """Choose what the SSH config allows. Raises ValueError if a list leaves asyncssh nothing."""
    kex, mac = asyncssh.kex, asyncssh.mac
    return {
        "encryption_algs": _ciphers(hop),
        "mac_algs": _allowed(hop, "MACs", mac.get_mac_algs(), mac.get_default_mac_algs()),
        "kex_algs": _allowed(hop, "KexAlgorithms", kex.get_kex_algs(), kex.get_default_kex_algs()),
        "server_host_key_algs": _host_key_types(hop, known),
    }


def _ciphers(hop: Settings) -> list[str]:
    """List the ciphers. ssh's first choice is slow from Python, so it gives way if it may."""
    supported = asyncssh.encryption.get_encryption_algs()
    ciphers = _allowed(hop, "Ciphers", supported, asyncssh.encryption.get_default_encryption_algs())
    if ciphers[0] == _SLOW_CIPHER:
        ciphers.sort(key=lambda name: name != _FAST_CIPHER)
    return ciphers


def _host_key_types(hop: Settings, known: KnownHost) -> list[str]:
    """List known key types first, then the rest: another type must be reported as changed."""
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
    """List the algorithms that one option allows.

    `ssh -G` gives plain names. A config that was read without ssh may have signs and globs.
    """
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
