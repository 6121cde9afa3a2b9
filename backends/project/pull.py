"""Bringing results back: only what changed, never deleting, never over a newer file."""

import os
import stat
from collections.abc import Sequence
from typing import NamedTuple

from jobterm.backends.project.download import Wanted, download
from jobterm.backends.project.request import Progress
from jobterm.backends.project.survey import RemoteFile, survey
from jobterm.backends.transport.base import Transport
from jobterm.core.errors import ActionFailed

# Up to this many seconds, a difference of clocks cannot be told from the round trip.
_CLOCK_NOISE = 3


class Pulled(NamedTuple):
    files: int
    bytes: int
    kept_newer: list[str]  # local paths
    left_out: list[str]  # "PATH: why"
    missing: list[str]  # sources that are not there


def pull(
    transport: Transport, pairs: Sequence[tuple[str, str]], on_progress: Progress | None = None
) -> Pulled:
    """Each pair is a remote folder or file, and the local path that it becomes."""
    try:
        plan = _Plan(transport, pairs)
        return _fetch(transport, plan, on_progress or (lambda done, total: None))
    except OSError as error:
        where = f" ({error.filename!r})" if error.filename else ""
        raise ActionFailed(f"Cannot write what was pulled: {error.strerror}{where}.") from None


class _Plan:
    def __init__(self, transport: Transport, pairs: Sequence[tuple[str, str]]) -> None:
        pairs = list(dict.fromkeys(pairs))
        there = survey(transport, [source for source, _ in pairs])
        self.wanted: dict[str, Wanted] = {}
        self.kept_newer: set[str] = set()
        self.left_out = there.complaints
        self.missing: list[str] = []
        self._clock_ahead = there.clock_ahead if there.clock_ahead > _CLOCK_NOISE else 0
        for (source, target), files in zip(pairs, there.found, strict=True):
            if files is None:
                self.missing.append(source)
            for name, file in sorted((files or {}).items()):
                self._consider(source, os.path.abspath(target), name, file)

    def _consider(self, source: str, top: str, name: str, file: RemoteFile) -> None:
        target = f"{top}/{name}" if name else top
        if name and not _stays_inside(top, name):
            self.left_out.append(f"{target}: it would land outside {top}")
            return
        try:
            here = os.lstat(target)
        except FileNotFoundError:
            here = None
        except NotADirectoryError:
            self.left_out.append(f"{target}: a file is in the place of its folder")
            return
        if here and not stat.S_ISREG(here.st_mode):
            self.left_out.append(f"{target}: a folder or a symlink is in its place")
        elif here and file.matches(here.st_size, here.st_mtime):
            return
        elif here and self._is_newer(here, file):
            self.kept_newer.add(target)
        else:
            source = f"{source}/{name}" if name else source
            self.wanted[target] = Wanted(source, target, file, here.st_ctime_ns if here else None)

    def _is_newer(self, here: os.stat_result, file: RemoteFile) -> bool:
        """A pulled file carries the remote's time; one written here, this machine's."""
        written_here = here.st_mtime_ns == here.st_ctime_ns
        return here.st_mtime + (self._clock_ahead if written_here else 0) > file.modified + 1e-5


def _stays_inside(top: str, name: str) -> bool:
    """Neither a name from the remote nor a symlink here may lead out of the target."""
    if not {"", ".", ".."}.isdisjoint(name.split("/")):
        return False
    top = os.path.realpath(top)
    folder = os.path.realpath(os.path.join(top, os.path.dirname(name)))
    return os.path.commonpath([top, folder]) == top


def _fetch(transport: Transport, plan: _Plan, report: Progress) -> Pulled:
    wanted = list(plan.wanted.values())
    done, total = 0, sum(item.file.size for item in wanted)

    def advance(count: int) -> None:
        nonlocal done
        done += count
        report(done, total)

    sizes = []
    for item, problem in download(transport, wanted, advance):
        if problem:
            plan.left_out.append(f"{item.target}: {problem}")
        else:
            sizes.append(item.file.size)
    return Pulled(len(sizes), sum(sizes), sorted(plan.kept_newer), plan.left_out, plan.missing)
