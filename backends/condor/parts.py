"""Dividing jobs into parts: what one condor_submit call submits."""

from collections.abc import Sequence

from jobterm.backends.condor import commands
from jobterm.backends.condor.cargo import top
from jobterm.core.job import Job

_JOBS_PER_CALL = 2000
_UNIFORM = ("universe", "should_transfer_files")  # one cluster has one value of each


def divide(jobs: Sequence[Job]) -> list[list[Job]]:
    groups: dict[object, list[list[Job]]] = {}
    for job in jobs:
        parts = groups.setdefault((job.batch_id, job.step, job.state, _shape(job)), [[]])
        if len(parts[-1]) == _JOBS_PER_CALL and not job.spec.script:
            parts.append([])
        parts[-1].append(job)
    return [part for parts in groups.values() for part in parts]


def _shape(job: Job) -> object:
    """The processes of a submit file go together unless they have been edited apart."""
    if job.spec.script:
        return repr((job.spec, job.params, job.place, job.attempt.number, job.attempt.fresh))
    given = commands.passed_through(job)
    names = (*given, *commands.resources(job), bool(job.spec.lock))
    uniform = tuple(given.get(name) for name in _UNIFORM)
    return names, uniform, job.spec.pass_env, job.place, top(job)
