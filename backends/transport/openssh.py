"""The system's ssh: the master connection that commands share, and its sessions."""

import contextlib
import fcntl
import hashlib
import os
import re
import shlex
import socket
import stat
import time
from collections.abc import Iterator, Sequence
from functools import partial

from jobterm.backends.transport import failures
from jobterm.backends.transport.askpass import User, heard, run_asking
from jobterm.backends.transport.base import LoginNeeded, Prompter, Result, Unreachable
from jobterm.backends.transport.target import (
    CONNECT_TIMEOUT,
    KEEPALIVE_COUNT,
    KEEPALIVE_INTERVAL,
    Settings,
    Target,
    route,
)
from jobterm.backends.transport.wire import REMOTE_COMMAND, communicate
from jobterm.core import clock
from jobterm.core.config import state_dir

_KEEP_UNATTENDED = 60  # seconds that an unused master stays, if it cost the user nothing
_BEHIND_A_PROXY = 3600  # ssh's ConnectTimeout also counts the time that a jump host's code takes
_TMP = "/tmp"  # not TMPDIR, which differs between logins
_LONGEST_FOLDER = 60  # a socket's whole path must fit in 104 bytes

# A config written for interactive use must not shape jobterm's sessions.
PLAIN_SESSION = (
    "-T",
    "-x",
    "-oClearAllForwardings=yes",
    "-oPermitLocalCommand=no",
    "-oRemoteCommand=none",
)
_STARTS_SSH = re.compile(r"(exec\s+)?(\S*/)?ssh(?=\s)")


class MasterLink:
    """Sessions of ssh over a master connection that is already open."""

    def __init__(self, target: Target, socket_path: str) -> None:
        self._remote = target.remote
        self._socket_path = socket_path
        # When the master is gone or full, ssh would log in afresh. The proxy makes that fail.
        options = (
            "-oControlMaster=no",
            "-oBatchMode=yes",
            "-oProxyCommand=false",
            "-oLogLevel=ERROR",
        )
        self._ssh = partial(target.ssh, "-S", literal(socket_path), *PLAIN_SESSION, *options)

    def session(self, command: str, *, terminal: bool = False) -> list[str]:
        """Return the ssh command that runs `command` there."""
        return [*self._ssh(*["-t"] * terminal), command]

    def is_open(self) -> bool:
        return is_listening(self._socket_path)

    def exchange(self, request: bytes, timeout: float) -> Result:
        try:
            raw = communicate(self.session(REMOTE_COMMAND), request, timeout)
        except TimeoutError:
            raise
        except OSError as error:
            raise failures.cannot_reach(self._remote, f"ssh: {error.strerror}") from None
        if raw.code == 255 and not raw.out and b"Session open refused by peer" in raw.err:
            raise failures.NotSent(busy=True)
        return raw

    def close(self) -> None:
        """Leave the master open, as it is the user's or is shared with other commands."""


def socket_path(target: Target) -> str:
    """Name the master's socket for this state, outside its folder, which may be on NFS."""
    identity = "\0".join([target.host, target.config, os.path.realpath(state_dir(target.state))])
    return os.path.join(_private_folder(), hashlib.sha256(os.fsencode(identity)).hexdigest()[:20])


def is_listening(path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(2)
        try:
            probe.connect(path)
        except OSError:
            return False
    return True


def start_master(
    target: Target, settings: Settings, prompter: Prompter | None, *, may_ask: bool = True
) -> str:
    """Return the master's socket, after logging in if nobody has yet.

    Without `may_ask`, the user is only told what the login waits for.
    """
    path, attended = socket_path(target), may_ask and prompter is not None
    with _one_login(path, target.remote, patient=attended):
        if is_listening(path):
            return path
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
        keep = target.keep_login if attended else min(target.keep_login, _KEEP_UNATTENDED)
        master = ("-oControlMaster=yes", f"-oControlPersist={max(1, round(keep))}")  # 0 is for ever
        login = _login_options(route(target, settings), attended, watched=prompter is not None)
        argv = target.ssh("-f", "-N", "-S", literal(path), *master, *login)
        user = User(target.remote, prompter, may_ask=attended)
        code, said = run_asking(argv, user, os.path.dirname(path))
    if code != 0:
        raise failures.from_ssh(target.remote, said, could_ask=attended)
    return path


def stop_master(target: Target) -> bool:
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


def _login_options(
    hops: Sequence[tuple[Target, Settings]], attended: bool, *, watched: bool
) -> list[str]:
    """Give the options for logging in to the last hop.

    ssh passes none of its options to a jump host's ssh, so that command is spelled out here.
    """
    *jumps, (_, settings) = hops
    options: dict[str, object] = {
        "BatchMode": "no",  # it would pass over a locked key in silence, and report a refusal
        "LogLevel": "INFO",  # for what the server prints
        "ConnectTimeout": settings.number("connecttimeout", CONNECT_TIMEOUT),
        "ServerAliveInterval": settings.number("serveraliveinterval", KEEPALIVE_INTERVAL),
        "ServerAliveCountMax": settings.number("serveralivecountmax", KEEPALIVE_COUNT),
    }
    # Merely beginning these can send a push notification.
    quiet = [] if attended else ["-oKbdInteractiveAuthentication=no", "-oPasswordAuthentication=no"]
    if not settings.enabled("stricthostkeychecking", default=True):
        options["StrictHostKeyChecking"] = "accept-new"  # "no" would accept a changed key too
    if jumps:
        onward = f"[{settings.get('hostname')}]:{settings.get('port')}"
        argv = jumps[-1][0].ssh(*_login_options(jumps, attended, watched=watched), "-W", onward)
        proxy = literal(shlex.join(argv))
    elif own := _STARTS_SSH.match(proxy := settings.get("proxycommand")):
        proxy = " ".join([own[0], *quiet]) + proxy[own.end() :]
    if proxy:
        options["ProxyCommand"] = heard(proxy)
        if watched:
            options["ConnectTimeout"] = _BEHIND_A_PROXY
    return [*PLAIN_SESSION, *quiet, *(f"-o{name}={value}" for name, value in options.items())]


@contextlib.contextmanager
def _one_login(path: str, remote: str, *, patient: bool) -> Iterator[None]:
    """Lock out other processes, so that none opens a second login while a code is typed."""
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
    """Find the folder for sockets, which is the same for every process of the user.

    XDG_RUNTIME_DIR is unset under cron or `su`, and is deleted at logout. It serves only if
    someone else has taken the usual name.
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
