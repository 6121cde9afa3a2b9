"""The system's ssh: the master connection that commands share, its prompts and its sessions."""

import contextlib
import fcntl
import hashlib
import os
import re
import select
import socket
import stat
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence

from jobterm.backends.transport import failures
from jobterm.backends.transport.base import LoginNeeded, Prompter, Result, Unreachable
from jobterm.backends.transport.target import (
    CONNECT_TIMEOUT,
    KEEPALIVE_COUNT,
    KEEPALIVE_INTERVAL,
    LOGIN_PATIENCE,
    Settings,
    Target,
)
from jobterm.backends.transport.wire import REMOTE_COMMAND, communicate, end_group
from jobterm.core import clock
from jobterm.core.config import state_dir
from jobterm.core.text import plain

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
_HELPER = os.path.join(os.path.dirname(os.path.realpath(__file__)), "askpass.sh")


class MasterLink:
    """Sessions of ssh over a master connection that is already open."""

    def __init__(self, target: Target, socket_path: str) -> None:
        self._remote = target.remote
        self._socket_path = socket_path
        # When the master is gone or full, ssh would log in afresh. The proxy makes that fail.
        options = ("-oControlMaster=no", "-oBatchMode=yes", "-oProxyCommand=false")
        self._argv = [
            *target.ssh("-S", literal(socket_path), *PLAIN_SESSION, *options),
            REMOTE_COMMAND,
        ]

    def is_open(self) -> bool:
        return is_listening(self._socket_path)

    def exchange(self, request: bytes, timeout: float) -> Result:
        try:
            raw = communicate(self._argv, request, timeout)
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


def start_master(target: Target, settings: Settings, prompter: Prompter | None) -> str:
    """Return the master's socket, after logging in if nobody has yet."""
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


def run_asking(
    argv: Sequence[str], remote: str, prompter: Prompter | None, scratch: str
) -> tuple[int, str]:
    """Run ssh for its exit status and stderr. With no prompter, the first question ends it."""
    with (
        tempfile.TemporaryDirectory(dir=scratch) as folder,
        _fifo(folder, "question") as questions,
        _fifo(folder, "answer") as answers,
        tempfile.TemporaryFile(dir=folder) as log,  # a pipe would stay open after `ssh -f`
    ):
        child = subprocess.Popen(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=log,
            cwd="/",
            env=_environment(folder),
            start_new_session=True,
        )
        try:
            for kind, question in _questions(child, questions, remote):
                if kind != "none":  # "none" is a notice, such as to touch a security key
                    os.write(answers, f"{_answer(remote, prompter, kind, question)}\n".encode())
        finally:
            # Ending ssh, where an empty answer would count against the account as a wrong one.
            end_group(child)
        log.seek(0)
        return child.returncode, log.read().decode(errors="replace")


def _environment(folder: str) -> dict[str, str]:
    # Before OpenSSH 8.4 the helper is used only with no terminal and some DISPLAY.
    return {
        "DISPLAY": "none",
        **os.environ,
        "SSH_ASKPASS": _HELPER,
        "SSH_ASKPASS_REQUIRE": "force",
        "JOBTERM_ASKPASS": folder,
    }


@contextlib.contextmanager
def _fifo(folder: str, name: str) -> Iterator[int]:
    path = os.path.join(folder, name)
    os.mkfifo(path, 0o600)
    descriptor = os.open(path, os.O_RDWR)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _questions(
    child: "subprocess.Popen[bytes]", fifo: int, remote: str
) -> Iterator[tuple[str, str]]:
    pending, deadline = b"", clock.monotonic() + LOGIN_PATIENCE
    poller = select.poll()
    poller.register(fifo, select.POLLIN)
    while child.poll() is None:
        if clock.monotonic() > deadline:
            raise failures.too_slow(remote, LOGIN_PATIENCE)
        if poller.poll(10):
            *whole, pending = (pending + os.read(fifo, 65536)).split(b"\0")
            for message in whole:
                kind, _, question = message.decode(errors="replace").partition("\n")
                yield kind, plain(question)
                deadline = clock.monotonic() + LOGIN_PATIENCE


def _answer(remote: str, prompter: Prompter | None, kind: str, question: str) -> str:
    is_host_key = "(yes/no" in question
    if prompter is None and "passphrase" in question:
        raise failures.login_needed(remote, "your key's passphrase")
    if prompter is None:
        raise failures.unknown_key(remote) if is_host_key else failures.login_needed(remote)
    if is_host_key or kind == "confirm":
        agreed = prompter.confirm(re.sub(r" ?\(yes/no[^)]*\)", "", question).strip())
        answer = "yes" if agreed else None
    else:
        answer = prompter.ask(failures.from_host(remote, question), secret=True)
    if answer is None:
        raise failures.gave_up(remote)
    return answer.partition("\n")[0]
