"""What `pull` has put on this machine, and where."""

import json
import math
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress

from jobterm.backends.project.download import Wanted
from jobterm.backends.project.survey import RemoteFile
from jobterm.core import clock
from jobterm.core.job import LIVE, Job
from jobterm.core.store import disk
from jobterm.runner.context import Context

RUNS = "jobterm-runs"
_MOST_FOLDERS = 100
_CLOCK_SLACK = 2.0


class PullRecord:
    """Losing it loses no result: `pull` then sets more files aside, and `clean` keeps more."""

    def __init__(self, context: Context) -> None:
        self._file = f"{context.store.home}/pulled.json"
        self.folders: list[str] = []  # that results were pulled into, latest first
        # By local path, files that live jobs were still writing: source, size, time, job ids.
        self._drafts: dict[str, tuple[str, int, float, list[int]]] = {}
        with suppress(OSError, KeyError, TypeError, ValueError):
            saved = json.loads(disk.read(self._file))
            self.folders, self._drafts = saved["folders"], saved["drafts"]

    def is_superseded(self, item: Wanted, jobs: Sequence[Job]) -> bool:
        """Whether the file here was pulled midway from the job that has since saved `item`."""
        if item.target not in self._drafts:
            return False
        source, size, modified, ids = self._drafts[item.target]
        ends = (job.attempt.ended or math.inf for job in jobs if job.id in ids)
        return (
            source == item.source
            and is_at(item.target, RemoteFile(0, size, modified))
            and any(item.file.modified <= end + _CLOCK_SLACK for end in ends)
        )

    def add(self, written: Iterable[Wanted], jobs: Sequence[Job]) -> None:
        live = [job for job in jobs if job.state in LIVE]
        for item in written:
            self._drafts.pop(item.target, None)
            size, modified = item.file.size, item.file.modified
            if ids := [job.id for job in live if job.created <= modified + _CLOCK_SLACK]:
                self._drafts[item.target] = (item.source, size, modified, ids)

    def save(self, folders: Iterable[str]) -> None:
        self.folders = list(dict.fromkeys([*folders, *self.folders]))[:_MOST_FOLDERS]
        recent = clock.now() - 30 * 86400
        drafts = {path: draft for path, draft in self._drafts.items() if draft[2] > recent}
        with suppress(OSError):
            saved = json.dumps({"folders": self.folders, "drafts": drafts})
            disk.replace(self._file, saved.encode(), durable=False)


def landing_names(copy: str, name: str) -> tuple[str, str]:
    """Where a file of a frozen copy lands, and where it does if another file has that place."""
    return name, f"{RUNS}/{os.path.basename(copy)}/{name}"


def is_at(path: str, file: RemoteFile) -> bool:
    """Whether this machine has the file at `path`, by its size and time."""
    try:
        here = os.stat(path)
    except OSError:
        return False
    return file.matches(here.st_size, here.st_mtime)
