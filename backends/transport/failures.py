"""One line for each way a connection fails, the same from both SSH transports."""

import re
import shlex

from jobterm.backends.transport.base import LoginNeeded, Unreachable
from jobterm.core.text import plain


class NotSent(Exception):
    """The connection was gone or full before the script left, so it is safe to send again."""

    def __init__(self, *, busy: bool) -> None:
        self.busy = busy


class SecretNeeded(LoginNeeded):
    """A password, a code or a passphrase, with nobody to ask."""


class GaveUp(LoginNeeded):
    """The user was asked, and declined."""


class Refused(Unreachable):
    """The host accepted nothing that was offered."""


class NotUnderstood(Unreachable):
    """asyncssh could not agree with the host on algorithms or on its key."""


def login_needed(remote: str, what: str = "a password or a code") -> LoginNeeded:
    return SecretNeeded(f"{remote} needs {what}. Run `jobterm login {shlex.quote(remote)}`.")


def unknown_key(remote: str) -> LoginNeeded:
    return LoginNeeded(str(login_needed(remote, "you to confirm its host key")))


def gave_up(remote: str) -> LoginNeeded:
    return GaveUp(
        f"The login to {remote} was cancelled. Run `jobterm login {shlex.quote(remote)}`."
    )


def strictly_unknown_key(remote: str) -> Unreachable:
    return Unreachable(
        f"The host key of {remote} is not in known_hosts, and StrictHostKeyChecking is on."
        " Add the key there."
    )


def changed_key(remote: str, name: str, file: str) -> Unreachable:
    forget = shlex.join(["ssh-keygen", "-f", file, "-R", name]) if name else "ssh-keygen -R HOST"
    return Unreachable(
        f"The host key of {remote} has changed, so jobterm did not connect."
        f" If its admins confirm the change, run `{forget}`."
    )


def revoked_key(remote: str) -> Unreachable:
    return Unreachable(f"The host key of {remote} is revoked, so jobterm did not connect.")


def refused(remote: str, user: str) -> Unreachable:
    return Refused(
        f"{remote} refused the login as {user}."
        " Check the user name, and your key, certificate or code."
    )


def no_ticket(remote: str, user: str) -> Unreachable:
    return Refused(
        f"{remote} refused the login as {user}, and wants a Kerberos ticket. Run `kinit`,"
        " and set GSSAPIAuthentication yes in the SSH config."
    )


def no_such_host(remote: str, hostname: str) -> Unreachable:
    return Unreachable(
        f"Cannot reach {remote}: no host is named {hostname}."
        " Check the name, ~/.ssh/config and your network."
    )


def cannot_reach(remote: str, why: str) -> Unreachable:
    return Unreachable(f"Cannot reach {remote}: {plain(why).rstrip('.')}.")


def not_understood(remote: str, why: str) -> Unreachable:
    return NotUnderstood(str(cannot_reach(remote, why)))


def cut(remote: str) -> Unreachable:
    return Unreachable(f"The connection to {remote} was lost before it answered.")


def too_slow(remote: str, timeout: float) -> Unreachable:
    return Unreachable(f"{remote} did not answer within {timeout:g} s.")


def no_shell(remote: str, said: bytes) -> Unreachable:
    last = _last_line(said.decode(errors="replace"))
    return Unreachable(
        f"The shell on {remote} ended before it answered" + (f": {last}" if last else ".")
    )


def from_ssh(remote: str, said: str, *, could_ask: bool) -> Unreachable:
    """Put what a failed `ssh` wrote on stderr in one line."""
    if "REVOKED HOST KEY" in said:
        return revoked_key(remote)
    if "IDENTIFICATION HAS CHANGED" in said:
        name = re.search(r"[Hh]ost key for (\S+) has changed", said)
        file = re.search(r"Offending .*key in (.+):\d+", said)
        return changed_key(remote, name[1] if name else "", file[1] if file else "known_hosts")
    if "Host key verification failed" in said:
        return strictly_unknown_key(remote)
    if denied := re.search(r"(\S+)@\S+: Permission denied \((.*)\)", said):
        if not could_ask and re.search("password|keyboard-interactive", denied[2]):
            return login_needed(remote)
        if "gssapi" in denied[2] and "publickey" not in denied[2]:
            return no_ticket(remote, denied[1])
        return refused(remote, denied[1])
    if unknown := re.search(r"Could not resolve hostname (\S+):", said):
        return no_such_host(remote, unknown[1])
    if failed := re.search(r"connect to host (\S+) port (\d+): (.*)", said):
        return cannot_reach(remote, f"{failed[3].strip().lower()} ({failed[1]} port {failed[2]})")
    said = said.replace("kex_exchange_identification: ", "")
    return cannot_reach(remote, _last_line(said) or "the connection was closed")


def from_host(remote: str, question: str) -> str:
    """Put the remote's name on a question, since several may be logging in."""
    return question if remote in question else f"{remote}: {question}"


def _last_line(said: str) -> str:
    # After a proxy's own complaint, ssh adds a line about the host "UNKNOWN".
    lines = [line for line in plain(said).splitlines() if line and "UNKNOWN" not in line]
    return lines[-1].strip() if lines else ""
