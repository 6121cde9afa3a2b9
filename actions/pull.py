"""Fetching jobs' run folders, results and logs."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from jobterm.actions.context import Context, Progress
from jobterm.actions.launch.request import current_folder
from jobterm.actions.logs import log_files
from jobterm.actions.lookup import jobs_of
from jobterm.backends.project import pull as transfer
from jobterm.core.errors import ActionFailed, BadInput
from jobterm.core.job import Job
from jobterm.core.ranks import on_rank, rank_count
from jobterm.core.resolve import is_inside, lasting_path
from jobterm.core.rows import Row

RUNS = "jobterm-runs"
_HERE_ALREADY = "jobs of this machine have their files here already; --to copies them"


class Pulled(NamedTuple):
    files: int
    bytes: int
    targets: list[str]
    notes: list[str]
    problems: list[str]


class _Route(NamedTuple):
    remote: str
    source: str
    top: str  # the folder that it must stay in
    name: str  # its path from there

    @property
    def target(self) -> str:
        return os.path.normpath(f"{self.top}/{self.name}")


def pull(
    context: Context, rows: Sequence[Row], to: str = "", on_progress: Progress | None = None
) -> Pulled:
    """Into `to`, or else each job's project. One machine's failure does not stop the others'."""
    if os.path.lexists(to) and not os.path.isdir(to):
        raise BadInput(f"--to: {to} is not a folder")
    jobs = [job for job in jobs_of(context, rows) if job.remote or to]
    routes = list(dict.fromkeys(route for job in jobs for route in _routes(job, _top(job, to))))
    notes = [] if len(jobs) == len(rows) else [_HERE_ALREADY]
    notes += dict.fromkeys(note for job in jobs for note in _left_behind(job))
    safe = [route for route in routes if _stays_inside(route)]
    problems = [
        f"{route.target}: a symlink leads out of {route.top}; choose the folder with --to"
        for route in sorted(set(routes) - set(safe))
    ]
    files = size = 0
    for remote in dict.fromkeys(route.remote for route in routes):
        pairs = [(route.source, route.target) for route in safe if route.remote == remote]
        try:
            pulled = transfer.pull(context.transport(remote), pairs, on_progress)
        except ActionFailed as error:
            problems.append(str(error))
            continue
        files, size = files + pulled.files, size + pulled.bytes
        notes += [f"kept {path}, which is newer here" for path in pulled.kept_newer]
        problems += pulled.left_out
    for top in {route.top for route in safe if route.name.startswith(f"{RUNS}/")}:
        _keep_out_of_copies(f"{top}/{RUNS}")
    return Pulled(files, size, _landing_folders(routes), notes, problems)


def _landing_folders(routes: Sequence[_Route]) -> list[str]:
    """In each project, the deepest folder that holds all that was fetched."""
    folders: dict[str, list[str]] = {}
    for route in routes:
        folders.setdefault(route.top, []).append(os.path.dirname(route.target))
    return sorted(max(top, os.path.commonpath(each), key=len) for top, each in folders.items())


def _top(job: Job, to: str) -> str:
    """The twin on this machine of the job's `{source_dir}`."""
    own = job.place.base if job.spec.remote_dir else job.place.project
    return os.path.abspath(to) if to else own or current_folder()


def _routes(job: Job, top: str) -> Iterator[_Route]:
    folder = f"{RUNS}/{os.path.basename(job.run_dir) or job.ref.replace(':', '-')}"
    if job.spec.runs_dir:
        folder = _in_project(job, job.run_dir) or folder
    ranks = {each.remote: each for each in (on_rank(job, r) for r in range(rank_count(job)))}
    for there in ranks.values() if job.id else ():  # one launched by other means has only logs
        yield _Route(there.remote, there.run_dir, top, folder)
        for path in _results(there):
            if name := _in_project(there, path):
                yield _Route(there.remote, path, top, name)
    for log in log_files(job):
        there = ranks.get(log.site.remote, job)
        if not is_inside(log.path, there.run_dir):
            name = _in_project(there, log.path) or f"{folder}/{os.path.basename(log.path)}"
            yield _Route(there.remote, log.path, top, name)


def _results(job: Job) -> list[str]:
    paths = (lasting_path(job, each) for each in (*job.spec.outputs, job.spec.creates) if each)
    return [path for path in paths if not is_inside(path, job.run_dir)]


def _in_project(job: Job, path: str) -> str:
    top = job.place.source_dir
    return os.path.relpath(path, top) if is_inside(path, top) else ""


def _left_behind(job: Job) -> list[str]:
    outside = (path for path in _results(job) if not _in_project(job, path))
    return [f"{path} is outside the project, so it is not fetched" for path in outside]


def _stays_inside(route: _Route) -> bool:
    return is_inside(os.path.realpath(route.target), os.path.realpath(route.top))


def _keep_out_of_copies(runs: str) -> None:
    """Run folders must not count as code at the next launch, nor show in `git status`."""
    with suppress(OSError), open(f"{runs}/.gitignore", "x") as file:
        file.write("*\n")
