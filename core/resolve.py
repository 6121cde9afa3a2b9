"""A job's text and paths, for each of its ranks, with placeholders filled in for its machine."""

import os
import re
import shlex
import time
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from jobterm.core.job import ENDED, Job, Place, Site
from jobterm.core.placeholders import fill, names_reserved

CALLS_FOLDER = ".jobterm-calls"  # in the folder that functions were submitted from
_joined = lru_cache(maxsize=16)(shlex.join)


def known_values(job: Job) -> dict[str, str]:
    """Return the placeholders whose values are known before the job runs."""
    return {
        **job.params,
        "id": str(job.launch_id),
        "name": job.name,
        "run_dir": job.run_dir,
        "source_dir": job.place.source_dir,
        "gpus": str(job.spec.gpu_count),
        "nnodes": str(job.spec.node_count),
    }


def filled(job: Job, template: str, attempt: int = 0, rank: int = 0) -> str:
    if "{" not in template:
        return template
    if not names_reserved(template):
        return fill(template, job.params)
    late = {"attempt": str(attempt or job.attempt.number), "node_rank": str(rank)}
    return fill(template, known_values(job) | late)


def expand_home(path: str, home: str) -> str:
    return home + path[1:] if path == "~" or path.startswith("~/") else path


def work_dir(job: Job, *, persistent: bool = False) -> str:
    """Find where the command runs; with `persistent`, that folder outside the frozen copy."""
    return _work_dir(filled(job, job.spec.cwd), job.place, bool(job.spec.remote_dir), persistent)


@lru_cache(maxsize=16)  # each point of a sweep asks ten times
def _work_dir(cwd: str, place: Place, has_remote_dir: bool, persistent: bool) -> str:
    cwd = expand_home(cwd, place.home)
    if has_remote_dir:
        return os.path.normpath(os.path.join(place.source_dir, cwd))
    folder = os.path.normpath(os.path.join(place.base, cwd))
    if place.frozen and is_inside(folder, place.project) and not is_inside(folder, place.root):
        top = place.source_dir if persistent else place.frozen
        return os.path.normpath(top + "/" + folder[len(place.project) :])
    return folder


def project_dir(job: Job) -> str:
    """Find the top of the code that the job runs."""
    return job.place.frozen or job.place.source_dir


def is_inside(path: str, folder: str) -> bool:
    return bool(folder) and (path + "/").startswith(folder.rstrip("/") + "/")


def persistent_path(job: Job, template: str, attempt: int = 0, rank: int = 0) -> str:
    """Resolve a path from a job key, where it outlives the frozen copy."""
    path = expand_home(filled(job, template, attempt, rank), job.place.home)
    return os.path.normpath(os.path.join(work_dir(job, persistent=True), path))


def call_archives(job: Job) -> list[str]:
    """List the inputs that hold a function and its arguments, if that is what the job runs."""
    return [path for path in job.spec.inputs if os.path.dirname(path) == CALLS_FOLDER]


def attempt_dir(job: Job, number: int = 0) -> str:
    return f"{job.run_dir}/attempt-{number or job.attempt.number}"


def names_its_rank(log: str) -> bool:
    """Tell whether a `log` differs between ranks as it is written."""
    return "{node_rank" in log or "{host_addr" in log


def log_path(job: Job, number: int = 0, rank: int = 0) -> str:
    """Find an attempt's log, by default the last one's. Empty if nothing says where it is."""
    number = number or job.attempt.number
    attempt = next((each for each in job.attempts if each.number == number), job.attempt)
    if attempt.log or not job.run_dir:
        return attempt.log
    # `rank-N` is a link to the rank's folder, whose `log` is a link where `log` is set.
    folder = f"/rank-{rank}" if job.spec.copies > 1 else ""
    if not job.spec.log or (folder and "{host_addr" in job.spec.log):
        return f"{attempt_dir(job, number)}{folder}/log"
    path = persistent_path(job, job.spec.log, number, rank)
    path += f".rank{rank}" if rank and not names_its_rank(job.spec.log) else ""
    replaced = any(later.number > number and later.started for later in job.attempts)
    return f"{path}.{number}" if replaced and "{attempt" not in job.spec.log else path


def moved_logs(path: str, job_id: int, attempt: int) -> tuple[str, ...]:
    """List where a `log` may be instead, once a later job has taken its path."""
    stems = dict.fromkeys([path.removesuffix(f".{attempt}"), path])
    return tuple(f"{stem}.job{job_id}-{attempt}" for stem in stems)


def is_discarded(job: Job) -> bool:
    """Tell whether `discard_under` drops the run folder. A result or a crash's log keeps it."""
    attempt, spec = job.attempt, job.spec
    if not (spec.discard_under and job.state in ENDED and attempt.number == 1):
        return False
    if not (attempt.started and attempt.ended):
        return False
    if job.state == "done":
        kept = [persistent_path(job, path) for path in (spec.creates, *spec.outputs) if path]
    else:
        kept = [] if job.state == "cancelled" else [log_path(job)]
    is_short = 0 <= attempt.ended - attempt.started < spec.discard_under
    return is_short and not any(is_inside(path, job.run_dir) for path in kept)


def watched_logs(job: Job) -> list[str]:
    """List the `watch` files where the job writes them, which may be in the frozen copy."""
    paths = (expand_home(filled(job, each), job.place.home) for each in job.spec.watch)
    return [os.path.normpath(os.path.join(work_dir(job), path)) for path in paths]


def other_logs(job: Job) -> tuple[str, ...]:
    stderr = job.attempt.stderr
    return (*([stderr] if stderr and stderr != job.attempt.log else []), *watched_logs(job))


def run_dir_name(job: Job) -> str:
    stamp = time.strftime("%Y%m%d_%H%M%S", time.localtime(job.created))
    return f"{stamp}_{job.id}_{re.sub(r'[^A-Za-z0-9.-]+', '-', job.name)[:60].strip('-') or 'job'}"


def run_dir_of(job: Job) -> str:
    runs = (
        persistent_path(job, job.spec.runs_dir) if job.spec.runs_dir else f"{job.place.root}/runs"
    )
    return f"{runs}/{run_dir_name(job)}"


def by_copy(jobs: Sequence[Job]) -> dict[tuple[str, str], list[Job]]:
    """Group jobs by their frozen copy's remote and folder."""
    groups: dict[tuple[str, str], list[Job]] = {}
    for job in jobs:
        if job.place.frozen:
            groups.setdefault((job.remote, job.place.frozen), []).append(job)
    return groups


def shown_command(job: Job) -> str:
    """Spell the command as a user would type it. For display: the run script is built apart."""
    command = job.spec.command
    if isinstance(command, str):
        return filled(job, command.replace("{resume_args}", "")).strip()
    words = (job.spec.script, *command) if job.spec.script else command
    return shlex.join(filled(job, word) for word in words if word != "{resume_args}")


def written_command(job: Job) -> str:
    """Spell the command with its placeholders left in."""
    command = job.spec.command
    if isinstance(command, str):
        return command.strip()
    return _joined((job.spec.script, *command) if job.spec.script else tuple(command))


class RankLog(NamedTuple):
    site: Site  # whose backend can read it
    path: str


def rank_count(job: Job) -> int:
    """Count the ranks that have a log. A user's own script starts its own, so has one."""
    return job.spec.copies if job.id else 1


def rank_logs(job: Job, attempt: int = 0) -> list[RankLog]:
    """List the logs by rank. Rank 0's is the job's usual log."""
    seen = [on_rank(job, rank) for rank in range(rank_count(job))]
    return [RankLog(each.site, log_path(each, attempt, rank)) for rank, each in enumerate(seen)]


def on_rank(job: Job, rank: int) -> Job:
    """Give the job the remote and the paths of one of its `hosts`. Its own are rank 0's."""
    if not rank or not job.spec.hosts:
        return job
    place = job.place
    root = place.roots[rank] if rank < len(place.roots) else place.root
    home = place.homes[rank] if rank < len(place.homes) else place.home

    def moved(path: str) -> str:
        for here, there in ((place.root, root), (place.home, home)):
            if is_inside(path, here):
                return there + path[len(here) :]
        return path

    return job._replace(
        remote=job.spec.hosts[rank],
        run_dir=moved(job.run_dir),
        place=place._replace(
            source_dir=moved(place.source_dir), frozen=moved(place.frozen), root=root, home=home
        ),
    )
