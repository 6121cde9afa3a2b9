"""Finding, measuring and deleting things in jobterm's own folders, here or on a remote."""

import os
from collections.abc import Sequence
from shlex import join, quote

from jobterm.backends.project.request import record_of
from jobterm.backends.registry import batch_folder
from jobterm.backends.transport.files import checked, existing
from jobterm.core.job import Job
from jobterm.core.resolve import CALLS_FOLDER, call_archives, on_rank, persistent_path
from jobterm.runner.context import Context
from jobterm.runner.ledger import Spot

KINDS = {
    "runs": "run folder",
    "snapshots": "copy of the code",
    "envs": "Python environment",
    "batches": "scheduler files",
    "sync": "upload cache",
    "staging": "unfinished launch",
}
SIDE_FILES = (".commit", ".diff")
_WORDS_A_COMMAND = 200
_TIMEOUT = 3600


def kind_of(path: str) -> str:
    folder = os.path.basename(os.path.dirname(path))
    return "function calls" if folder == CALLS_FOLDER else KINDS.get(folder, "leftover")


def is_copy(path: str) -> bool:
    return os.path.basename(os.path.dirname(path)) == "snapshots"


def is_env(path: str) -> bool:
    return os.path.basename(os.path.dirname(path)) == "envs"


def is_run_folder(path: str) -> bool:
    return os.path.basename(os.path.dirname(path)) == "runs"


def on_each_machine(job: Job) -> list[Job]:
    """Return the job as each of its hosts has it, those that it was sent away from included."""
    stays = job.at_each_stay()
    return [on_rank(each, rank) for each in stays for rank in range(len(each.spec.hosts) or 1)]


def spots_of(job: Job) -> dict[Spot, str]:
    """List each folder that was made for the job, with the root that it should be in."""
    found: dict[Spot, str] = {}
    for there in on_each_machine(job):
        paths = [there.run_dir, there.place.frozen, there.place.python_env, batch_folder(there)]
        paths += [persistent_path(there, path) for path in call_archives(there)]
        found |= {Spot(there.remote, path): there.place.root for path in paths if path}
    if job.pool and job.pool.place.frozen:
        found[Spot("", job.pool.place.frozen)] = job.pool.place.root
    return found | {Spot("", f"{job.place.base}/{path}"): "" for path in call_archives(job)}


def is_own(context: Context, spot: Spot, root: str) -> bool:
    """Tell whether a folder is this state's. A copied state still names the original's."""
    root = root if spot.remote else context.store.home
    plain = os.path.isabs(spot.path) and os.path.normpath(spot.path) == spot.path
    folder = os.path.dirname(spot.path)
    is_archive = os.path.basename(folder) == CALLS_FOLDER
    return plain and (is_archive or folder in [f"{root}/{name}" for name in KINDS])


def with_side_files(path: str) -> list[str]:
    """List a folder and what lies beside it: a copy's commit, diff and record."""
    beside = [*(path + ending for ending in SIDE_FILES), record_of(path)] if is_copy(path) else []
    return [path, *beside]


def older_than(
    context: Context, remote: str, patterns: Sequence[tuple[str, str, float]]
) -> list[Spot]:
    """Find old files. A pattern is a folder, a glob for names in it, and an age in seconds."""
    script = "".join(
        f"[ ! -d {quote(folder)} ] || find {quote(folder + '/')} -mindepth 1 -maxdepth 1"
        f" -name {quote(glob)} {f'-mmin +{age // 60:.0f}' if age >= 60 else ''} -print0\n"
        for folder, glob, age in patterns
    )
    found = checked(context.transport(remote), script, "look for leftovers").split(b"\0")[:-1]
    return [Spot(remote, os.path.normpath(os.fsdecode(path))) for path in sorted(found)]


def sizes(context: Context, remote: str, paths: Sequence[str]) -> dict[str, int]:
    """Measure, in bytes, the paths that are there."""
    script = _for_all("du -sk", paths) + ":"
    answer = checked(context.transport(remote), script, "measure folders", timeout=_TIMEOUT)
    lines = (line.partition("\t") for line in os.fsdecode(answer).split("\n"))
    wanted = set(paths)
    return {path: int(size) * 1024 for size, _, path in lines if path in wanted}


def delete(context: Context, remote: str, paths: Sequence[str]) -> set[str]:
    """Delete paths, following no symlink, and return those that are still there."""
    transport = context.transport(remote)
    everything = [each for path in paths for each in with_side_files(path)]
    transport.run(_for_all("rm -rf", everything), timeout=_TIMEOUT)
    return existing(transport, paths)


def _for_all(command: str, paths: Sequence[str]) -> str:
    return "".join(
        f"{command} -- {join(paths[at : at + _WORDS_A_COMMAND])} </dev/null\n"
        for at in range(0, len(paths), _WORDS_A_COMMAND)
    )
