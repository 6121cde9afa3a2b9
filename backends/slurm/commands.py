"""scancel and scontrol commands that take many jobs at once."""

from collections.abc import Sequence
from shlex import join

from jobterm.backends.scheduler.commands import Command
from jobterm.backends.slurm import fields
from jobterm.core.job import Job

_JOBS_PER_COMMAND = 5000


def scancel(jobs: Sequence[Job], *flags: str) -> list[Command]:
    return [Command(join(["scancel", *flags, *_ids(some)]), some) for some in _portions(jobs)]


def scontrol(verb: str, jobs: Sequence[Job], *settings: str) -> list[Command]:
    prefix = "JobId=" if verb == "update" else ""
    return [
        Command(join(["scontrol", verb, prefix + ",".join(_ids(some)), *settings]), some)
        for some in _portions(jobs)
    ]


def _portions(jobs: Sequence[Job]) -> list[Sequence[Job]]:
    return [
        jobs[first : first + _JOBS_PER_COMMAND] for first in range(0, len(jobs), _JOBS_PER_COMMAND)
    ]


def _ids(jobs: Sequence[Job]) -> list[str]:
    return fields.folded_ids(job.attempt.scheduler_id for job in jobs)
