"""The OpenSSH master connection that jobterm's commands and its runner share."""

import contextlib
import fcntl
import hashlib
import os
import socket
import stat
import time
from collections.abc import Iterator

from jobterm.backends.transport import failures
from jobterm.backends.transport.base import LoginNeeded, Prompter, Unreachable
from jobterm.backends.transport.process import communicate
from jobterm.backends.transport.target import (
    CONNECT_TIMEOUT,
    KEEPALIVE_COUNT,
    KEEPALIVE_INTERVAL,
    Settings,
    Target,
)
from jobterm.core import clock
from jobterm.core.config import state_dir

# How long an unused master stays: one that cost the user a code, and one that cost nothing.
_KEEP_LOGIN = "24h"
_KEEP_UNATTENDED = "60s"
_TMP = "/tmp"  # not TMPDIR, which differs between logins
_LONGEST_FOLDER = 60  # a socket's whole path must fit in 104 bytes

# A config written for interactive use must not shape jobterm's sessions.
PLAIN_SESSION = (
    "-T",
    "-x",
    "-oClearAllForwardings=yes",
    "-oPermitLocalCommand=no",
    "-oRemoteCommand=none",
    "-oLogLevel=ERROR",
)


def socket_path(target: Target) -> str:
    """Outside the state folder, which may be on NFS; each state has its own masters."""
    identity = "\0".join([target.host, target.config, os.path.realpath(state_dir())])
    return os.path.join(_private_folder(), hashlib.sha256(os.fsencode(identity)).hexdigest()[:20])


def is_listening(path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(2)
        try:
            probe.connect(path)
        except OSError:
            return False
    return True


def start(target: Target, settings: Settings, prompter: Prompter | None) -> str:
    """The master's socket, after logging in if nobody has yet."""
    from jobterm.backends.transport.askpass import run_asking

    path = socket_path(target)
    with _one_login(path, target.remote, patient=prompter is not None):
        if is_listening(path):
            return path
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
        argv = target.ssh(*_master_options(path, settings, attended=prompter is not None))
        code, said = run_asking(argv, target.remote, prompter, os.path.dirname(path))
    if code != 0:
        raise failures.from_ssh(target.remote, said, could_ask=prompter is not None)
    return path


def stop(target: Target) -> bool:
    """Close jobterm's own master, never the user's. False if there was none."""
    path = socket_path(target)
    if not is_listening(path):
        return False
    with contextlib.suppress(TimeoutError):
        communicate(target.ssh("-S", literal(path), "-O", "exit"), b"", 10)
    deadline = clock.monotonic() + 5
    while is_listening(path):
        if clock.monotonic() > deadline:
            raise Unreachable(f"The shared connection to {target.remote} did not close.")
        time.sleep(0.01)
    return True


def literal(path: str) -> str:
    return path.replace("%", "%%")


def _master_options(path: str, settings: Settings, *, attended: bool) -> list[str]:
    options = {
        "ControlMaster": "yes",
        "ControlPersist": _KEEP_LOGIN if attended else _KEEP_UNATTENDED,
        "BatchMode": "no",  # it would pass over a locked key in silence, and report a refusal
        "ConnectTimeout": settings.number("connecttimeout", CONNECT_TIMEOUT),
        "ServerAliveInterval": settings.number("serveraliveinterval", KEEPALIVE_INTERVAL),
        "ServerAliveCountMax": settings.number("serveralivecountmax", KEEPALIVE_COUNT),
    }
    if not attended:  # merely beginning these can send a push notification
        options |= {"KbdInteractiveAuthentication": "no", "PasswordAuthentication": "no"}
    if not settings.enabled("stricthostkeychecking", default=True):
        options["StrictHostKeyChecking"] = "accept-new"  # "no" would accept a changed key too
    named = [f"-o{name}={value}" for name, value in options.items()]
    return ["-f", "-N", "-S", literal(path), *PLAIN_SESSION, *named]


@contextlib.contextmanager
def _one_login(path: str, remote: str, *, patient: bool) -> Iterator[None]:
    """Across processes, so that nothing opens a second login while the user types a code."""
    deadline = clock.monotonic() + (300 if patient else CONNECT_TIMEOUT + 5)
    with open(path + ".lock", "ab") as lock:
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if clock.monotonic() > deadline:
                    raise LoginNeeded(f"Another jobterm is still logging in to {remote}.") from None
                time.sleep(0.05)
        yield


def _private_folder() -> str:
    """The same for every process of the user, though one from cron or `su` has no XDG_RUNTIME_DIR.

    That is also deleted at logout. It serves only if someone else has taken the usual name.
    """
    usual, runtime = f"{_TMP}/jobterm-{os.getuid()}", os.environ.get("XDG_RUNTIME_DIR")
    for folder in (usual, *([f"{runtime}/jobterm"] if runtime else [])):
        if len(os.fsencode(folder)) <= _LONGEST_FOLDER and _make_private(folder):
            return folder
    raise Unreachable(
        f"{usual} cannot be made or is not private to you, so cannot hold SSH sockets."
        " Remove it, or set XDG_RUNTIME_DIR to a folder of your own."
    )


def _make_private(folder: str) -> bool:
    try:
        with contextlib.suppress(FileExistsError):
            os.mkdir(folder, 0o700)
        status = os.lstat(folder)
    except OSError:
        return False
    is_own = stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid()
    return is_own and not status.st_mode & 0o077
