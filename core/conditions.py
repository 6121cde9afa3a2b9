"""A `wait_for` in words, and the paths that it names."""

from collections.abc import Mapping, Sequence

from jobterm.core.job import Job
from jobterm.core.resolve import persistent_path
from jobterm.core.spec import Condition
from jobterm.core.units import short_moment


def condition_path(job: Job, condition: Condition) -> str:
    """Resolve a condition's path: a batch's from the queue file's folder, a step's from `cwd`."""
    if condition in job.batch_wait_for:
        job = job._replace(spec=job.spec._replace(cwd=""))
    return persistent_path(job, condition.log or condition.file)


def waiting_for(
    conditions: Sequence[Condition], now: float, notes: Mapping[Condition, str] | None = None
) -> str:
    parts = [
        _in_words(each, now) + (f" ({note})" if (note := (notes or {}).get(each)) else "")
        for each in conditions
    ]
    return "waiting for " + " or ".join(parts)


def _in_words(condition: Condition, now: float) -> str:
    if condition.gpu_free:
        return f"GPU {','.join(map(str, condition.gpu_free))} to be free"
    if condition.log:
        event = f"say '{condition.matches}'" if condition.matches else "finish"
        return f"{condition.log} to {event}"
    if condition.file:
        return f"{condition.file} to exist"
    return (
        f"pid {condition.pid_exit} to exit"
        if condition.pid_exit
        else short_moment(condition.at, now)
    )
