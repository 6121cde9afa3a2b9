"""Finding a job's processes, and only those.

Linux is read through /proc, since a psutil scan would double the gap between two jobs.
"""

import os
import re
import signal
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from jobterm.backends.environment import TOKEN_VARIABLE
from jobterm.core.store import disk

_HAS_PROC = os.path.exists("/proc/self/stat")
_KERNEL_THREAD = 0x200000
_TOKEN = b"\0%b=([^\0]*)(?=\0)" % TOKEN_VARIABLE.encode()


class Process(NamedTuple):
    pid: int
    parent: int
    session: int


def _read(pid: int, name: str) -> bytes:
    try:
        return disk.read(f"/proc/{pid}/{name}")
    except OSError:
        return b""


def _read_with_psutil(pid: int, name: str) -> bytes:
    import psutil

    try:
        process = psutil.Process(pid)
        words = process.cmdline() if name == "cmdline" else map("=".join, process.environ().items())
        return b"".join(os.fsencode(word) + b"\0" for word in words)
    except (psutil.Error, OSError, SystemError):  # macOS raises the last for a process that ends
        return b""


def _words(pid: int, name: str) -> bytes:
    return b"\0" + (_read(pid, name) if _HAS_PROC else _read_with_psutil(pid, name))


def _has_word(pid: int, name: str, word: str) -> bool:
    return b"\0%b\0" % word.encode() in _words(pid, name)


def is_script(pid: int, token: str) -> bool:
    """Whether this pid is the attempt's script, and not a later process with the same number."""
    return _has_word(pid, "cmdline", token)


def marked(pids: Iterable[int], token: str) -> list[int]:
    """Keep the pids that have the command's environment, which the script's own helpers lack."""
    return [pid for pid in pids if _has_word(pid, "environ", f"{TOKEN_VARIABLE}={token}")]


def program(pid: int) -> str:
    """The program's name, or nothing if it has ended."""
    if _HAS_PROC:
        return _read(pid, "comm").decode(errors="replace").strip()
    return os.path.basename(os.fsdecode(_read_with_psutil(pid, "cmdline").partition(b"\0")[0]))


def _living_from_proc() -> Iterator[Process]:
    """List the user's processes and root's: one that cannot be traced shows as root's."""
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, ValueError):  # it has just ended
            if os.stat(f"/proc/{name}").st_uid in (os.geteuid(), 0):
                fields = _read(int(name), "stat").rpartition(b")")[2].split(None, 7)
                state, parent, _, session, _, _, flags = fields[:7]
                if state != b"Z" and not int(flags) & _KERNEL_THREAD:
                    yield Process(int(name), int(parent), int(session))


def _living_from_psutil() -> Iterator[Process]:
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError, SystemError):
            if process.status() != psutil.STATUS_ZOMBIE:
                yield Process(process.pid, process.ppid(), os.getsid(process.pid))


class Scan:
    """One look at the machine's processes, taken when first asked. It serves any number of jobs."""

    @cached_property
    def _index(self) -> tuple[dict[int, int], dict[tuple[str, object], list[int]]]:
        parents, by = {}, defaultdict(list)
        for pid, parent, session in _living_from_proc() if _HAS_PROC else _living_from_psutil():
            parents[pid] = parent
            tokens = (("token", each) for each in re.findall(_TOKEN, _words(pid, "environ")))
            for key in (("parent", parent), ("session", session), *tokens):
                by[key].append(pid)
        return parents, by

    def descendants(self, token: str, script: int | None) -> list[int]:
        """List all that the attempt started. Pass `script` only if that pid is surely its own.

        The token finds a child that left the session, and the session one that cleared its
        environment.
        """
        parents, by = self._index
        found = {*by["token", token.encode()], *by["session", script]}
        while children := {child for pid in found for child in by["parent", pid]} - found:
            found |= children
        return _parents_first({pid: parents[pid] for pid in found - {script, os.getpid()}})


def descendants(token: str, script: int | None) -> list[int]:
    return Scan().descendants(token, script)


def _parents_first(parents: dict[int, int]) -> list[int]:
    """Order pids from parent to child: a shell that saw its child die first would go on."""
    ordered: list[int] = []
    while eldest := sorted(pid for pid, parent in parents.items() if parent not in parents):
        ordered += eldest
        for pid in eldest:
            del parents[pid]
    return ordered


def group_is_empty(script: int) -> bool:
    try:
        os.killpg(script, 0)
    except ProcessLookupError:
        return True
    except PermissionError:
        pass
    return False


def send(pids: Iterable[int], name: str) -> None:
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, signal.Signals[f"SIG{name}"])


def started_at(pid: int) -> float | None:
    """When any user's process began; None if there is none, or it has ended."""
    import psutil

    try:
        process = psutil.Process(pid)
        return None if process.status() == psutil.STATUS_ZOMBIE else process.create_time()
    except psutil.NoSuchProcess:
        return None
    except (psutil.AccessDenied, SystemError):
        return 0.0
