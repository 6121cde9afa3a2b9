"""What `pull` has put on this machine and where, and which job wrote a file."""

import json
import math
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property

from jobterm.backends.project.download import Wanted
from jobterm.backends.project.outputs import in_project
from jobterm.backends.project.ownership import Files, read_copies
from jobterm.backends.project.request import parents
from jobterm.backends.project.survey import RemoteFile
from jobterm.core import clock
from jobterm.core.job import LIVE, Job
from jobterm.core.resolve import by_copy, persistent_path
from jobterm.core.store import disk
from jobterm.core.store.table import Table
from jobterm.core.text import spelled_ids
from jobterm.runner.context import Context

RUNS = "jobterm-runs"
_MOST_FOLDERS = 100
_CLOCKS_DIFFER = 60.0


class PullRecord:
    """Where results were pulled to, and which of them were still being written.

    Losing it loses no result: `pull` then sets more files aside, and `clean` keeps more.
    """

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
            and any(item.file.modified <= end + clock.SLACK for end in ends)
        )

    def add(self, written: Iterable[Wanted], jobs: Sequence[Job]) -> None:
        live = [job for job in jobs if job.state in LIVE]
        for item in written:
            self._drafts.pop(item.target, None)
            size, modified = item.file.size, item.file.modified
            if ids := [job.id for job in live if job.created <= modified + clock.SLACK]:
                self._drafts[item.target] = (item.source, size, modified, ids)

    def save(self, folders: Iterable[str]) -> None:
        self.folders = list(dict.fromkeys([*folders, *self.folders]))[:_MOST_FOLDERS]
        recent = clock.now() - 30 * 86400
        drafts = {path: draft for path, draft in self._drafts.items() if draft[2] > recent}
        with suppress(OSError):
            saved = json.dumps({"folders": self.folders, "drafts": drafts})
            disk.replace(self._file, saved.encode(), durable=False)


class History:
    """Tells which stored jobs wrote a file of a frozen copy. Nothing is read until it is asked."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._makers: dict[tuple[str, str], dict[str, Job]] = {}
        self._copies: dict[tuple[str, str], Files] = {}

    @cached_property
    def _by_copy(self) -> dict[tuple[str, str], list[Job]]:
        table = Table(self._context.store)
        table.load_all()
        return by_copy([job for job in self._context.jobs(table.rows) if job.attempts[0].started])

    def writers(self, remote: str, copy: str, name: str, file: RemoteFile) -> list[Job]:
        """Find, of a copy's jobs, the one whose `creates` it is, or else those that ran then."""
        jobs = self._by_copy.get((remote, copy), [])
        if (remote, copy) not in self._makers:
            self._makers[remote, copy] = {
                in_project(j, persistent_path(j, j.spec.creates)): j for j in jobs if j.spec.creates
            }
        makers = self._makers[remote, copy]
        jobs = [makers[each] for each in (name, *parents(name)) if each in makers] or jobs
        exact, near = ([j for j in jobs if _ran_at(j, file.modified, s)] for s in (0, clock.SLACK))
        return exact or near or jobs

    def holders(self, remote: str, name: str, file: RemoteFile) -> list[Job]:
        """Find the jobs whose copy still has this very file, as it does if it was copied out."""
        for (where, copy), jobs in self._by_copy.items():
            if where == remote and any(_ran_at(job, file.modified, _CLOCKS_DIFFER) for job in jobs):
                if (where, copy) not in self._copies:
                    found = read_copies(self._context.transport(remote), [copy])[copy]
                    self._copies[where, copy] = found.written()
                there_too = self._copies[where, copy].get(name)
                if there_too and there_too.matches(file.size, file.modified):
                    return self.writers(remote, copy, name, file)
        return []


def _ran_at(job: Job, moment: float, slack: float) -> bool:
    ran = (each for each in job.attempts if each.started)
    return any((a.started or 0) - slack <= moment <= (a.ended or math.inf) + slack for a in ran)


def whose(jobs: Sequence[Job]) -> str:
    """Name the jobs as an owner, as in "failed job 2's"."""
    if len(jobs) == 1:
        return f"{jobs[0].state} job {jobs[0].id}'s"
    return f"that of jobs {spelled_ids(job.id for job in jobs)}" if jobs else "the job's"


def landing_names(copy: str, name: str) -> tuple[str, str]:
    """Where a file of a frozen copy lands, and where it does if another file has that place."""
    return name, f"{RUNS}/{os.path.basename(copy)}/{name}"


def file_at(path: str) -> RemoteFile | None:
    try:
        here = os.stat(path)
    except OSError:
        return None
    return RemoteFile(here.st_mode, here.st_size, here.st_mtime)


def is_at(path: str, file: RemoteFile) -> bool:
    """Whether this machine has the file at `path`, by its size and time."""
    here = file_at(path)
    return here is not None and file.matches(here.size, here.modified)
