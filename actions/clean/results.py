"""Which run folders and copies of the code hold results that exist nowhere else."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence

from jobterm.actions.clean import folders
from jobterm.backends.project.ownership import (
    Files,
    read_copies,
    results_in_run_folders,
    same_content,
)
from jobterm.backends.project.survey import survey
from jobterm.backends.transport.base import Transport
from jobterm.core.job import Job
from jobterm.runner.context import Context
from jobterm.runner.ledger import Spot
from jobterm.runner.results.fetch import home_folder
from jobterm.runner.results.record import RUNS, PullRecord, is_at, landing_names

Results = dict[Spot, dict[str, int]]  # by folder, each file's size


def only_there(context: Context, spots: Collection[Spot], jobs: Sequence[Job]) -> Results:
    """What deleting these folders would lose. `jobs` are all that are stored.

    A result exists elsewhere if it is in a project or wherever it was pulled to, in a persistent
    project folder, or in a copy that stays. Jobs' own logs go with their history.
    """
    jobs = [there for job in jobs for there in folders.on_each_machine(job)]
    pulled_to, doomed = PullRecord(context).folders, {spot.path for spot in spots}
    lost: Results = {}
    for remote in dict.fromkeys(spot.remote for spot in spots):
        transport = context.transport(remote)
        theirs = [job for job in jobs if job.remote == remote]
        users: dict[str, list[Job]] = {}
        for job in theirs:
            for path in (job.run_dir, job.place.frozen):
                users.setdefault(path, []).append(job)
        paths = [spot.path for spot in spots if spot.remote == remote]
        logs = {log for job in theirs for a in job.attempts for log in (a.log, a.stderr)}
        for path, files in _written(transport, paths).items():
            # No job is left to say where a leftover came from.
            related = users.get(path) or theirs
            tops = dict.fromkeys([*(home_folder(job) for job in related), *pulled_to])
            files = {n: f for n, f in files.items() if not f.is_link and f"{path}/{n}" not in logs}
            files = _not_here(transport, path, files, tops)
            if files and folders.is_copy(path):
                beside = {job.place.source_dir for job in related if remote and job.place.frozen}
                if path not in users:
                    beside |= {job.place.frozen for job in theirs} - doomed - {""}
                files = _not_in(transport, files, sorted(beside))
            if files:
                lost[Spot(remote, path)] = {name: file.size for name, file in files.items()}
    return lost


def _written(transport: Transport, paths: Sequence[str]) -> dict[str, Files]:
    copies = [path for path in paths if folders.is_copy(path) and not _is_unfinished(path)]
    runs = [path for path in paths if folders.is_run_folder(path)]
    found = {path: copy.not_placed() for path, copy in read_copies(transport, copies).items()}
    return found | results_in_run_folders(transport, runs)


def _is_unfinished(copy: str) -> bool:
    return os.path.basename(copy).startswith(".part-")


def _not_here(transport: Transport, folder: str, files: Files, tops: Collection[str]) -> Files:
    """Keep the files that this machine lacks. Where only the time differs, content decides."""

    inside = os.path.realpath(folder) + "/"

    def places(name: str) -> Iterator[str]:
        names: Iterable[str] = landing_names(folder, name)
        if not folders.is_copy(folder):
            names = [f"{RUNS}/{os.path.basename(folder)}/{name}"]
        paths = (f"{top}/{each}" for each in names for top in tops)
        # A project may itself lie in the folder, or link to it.
        return (
            p for p in paths if os.path.isfile(p) and not os.path.realpath(p).startswith(inside)
        )

    files = {n: f for n, f in files.items() if not any(is_at(path, f) for path in places(n))}
    alike = [
        (f"{folder}/{name}", path)
        for name, file in files.items()
        for path in places(name)
        if os.path.getsize(path) == file.size
    ]
    same = same_content(transport, alike)
    return {name: file for name, file in files.items() if f"{folder}/{name}" not in same}


def _not_in(transport: Transport, files: Files, others: Sequence[str]) -> Files:
    """Keep the files that no other folder on their machine has under the same path."""
    tops = sorted({name.partition("/")[0] for name in files})
    asked = [(folder, top) for folder in others for top in tops]
    found = survey(transport, [f"{folder}/{top}" for folder, top in asked], links=True).found
    safe = {
        name
        for (_, top), there in zip(asked, found, strict=True)
        for below, there_too in (there or {}).items()
        if (name := f"{top}/{below}".rstrip("/")) in files
        and there_too.matches(files[name].size, files[name].modified)
    }
    return {name: file for name, file in files.items() if name not in safe}
