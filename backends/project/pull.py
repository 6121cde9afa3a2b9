"""Bringing results back: only what changed, never deleting, never over a newer file."""

import os
import stat
from collections.abc import Callable, Iterable, Sequence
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
    written: list[Wanted]


def pull(
    transport: Transport, pairs: Sequence[tuple[str, str]], on_progress: Progress | None = None
) -> Pulled:
    """Fetch remote folders or files, each to the local path that it is paired with."""
    pairs = list(dict.fromkeys(pairs))
    there = survey(transport, [source for source, _ in pairs])
    plan = Plan(there.clock_ahead, there.complaints)
    for (source, target), files in zip(pairs, there.found, strict=True):
        if files is None:
            plan.missing.append(source)
        for name, file in sorted((files or {}).items()):
            plan.add(f"{source}/{name}" if name else source, os.path.abspath(target), name, file)
    return plan.fetch(transport, on_progress)


class Plan:
    """Which files of one machine to fetch. Of two for the same place, the newer is taken."""

    def __init__(self, clock_ahead: float, complaints: Iterable[str] = ()) -> None:
        self.wanted: dict[str, Wanted] = {}
        self.kept_newer: set[str] = set()
        self.left_out = list(complaints)
        self.missing: list[str] = []
        self._clock_ahead = clock_ahead if clock_ahead > _CLOCK_NOISE else 0

    def add(
        self,
        source: str,
        top: str,
        name: str,
        file: RemoteFile,
        is_outdated: Callable[[str], bool] = lambda target: False,
    ) -> None:
        """Plan to fetch a file to `name` in `top`. A newer one stays, unless it `is_outdated`."""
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
        except OSError as error:
            raise _unwritable(error) from None
        rival = self.wanted.get(target)
        if here and not stat.S_ISREG(here.st_mode):
            self.left_out.append(f"{target}: a folder or a symlink is in its place")
        elif here and file.matches(here.st_size, here.st_mtime):
            return
        elif here and self._is_newer(here, file) and not is_outdated(target):
            self.kept_newer.add(target)
        elif not rival or rival.file.modified < file.modified:
            self.wanted[target] = Wanted(source, target, file, here.st_ctime_ns if here else None)

    def is_free_for(self, top: str, name: str, file: RemoteFile) -> bool:
        """Whether that place holds the file already, or will once it is added and fetched."""
        target = f"{top}/{name}"
        if rival := self.wanted.get(target):
            return rival.file.matches(file.size, file.modified)
        trial = Plan(self._clock_ahead)
        trial.add("", top, name, file)
        return not (trial.left_out or trial.kept_newer)

    def _is_newer(self, here: os.stat_result, file: RemoteFile) -> bool:
        """Tell whether the file here is newer, allowing for the two clocks.

        A pulled file carries the remote's time; one written here, this machine's.
        """
        written_here = here.st_mtime_ns == here.st_ctime_ns
        return here.st_mtime + (self._clock_ahead if written_here else 0) > file.modified + 1e-5

    def fetch(self, transport: Transport, on_progress: Progress | None) -> Pulled:
        wanted, written = list(self.wanted.values()), []
        done, total = 0, sum(item.file.size for item in wanted)

        def advance(count: int) -> None:
            nonlocal done
            done += count
            if on_progress:
                on_progress(done, total)

        try:
            for item, problem in download(transport, wanted, advance):
                if problem:
                    self.left_out.append(f"{item.target}: {problem}")
                else:
                    written.append(item)
        except OSError as error:
            raise _unwritable(error) from None
        size, kept = sum(item.file.size for item in written), sorted(self.kept_newer)
        return Pulled(len(written), size, kept, self.left_out, self.missing, written)


def _unwritable(error: OSError) -> ActionFailed:
    where = f" ({error.filename!r})" if error.filename else ""
    return ActionFailed(f"Cannot write what was pulled: {error.strerror}{where}.")


def _stays_inside(top: str, name: str) -> bool:
    """Tell whether a remote's name lands inside `top`, despite any `..` or symlink here."""
    if not {"", ".", ".."}.isdisjoint(name.split("/")):
        return False
    top = os.path.realpath(top)
    folder = os.path.realpath(os.path.join(top, os.path.dirname(name)))
    return os.path.commonpath([top, folder]) == top
