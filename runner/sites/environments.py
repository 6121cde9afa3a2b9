"""The launching environments of jobs that are about to start, on any backend."""

from collections.abc import Sequence

from jobterm.core import clock, transitions
from jobterm.core.job import LIVE, Job
from jobterm.core.store.store import DamagedJob
from jobterm.runner.context import Context


def with_environments(
    context: Context, jobs: Sequence[Job]
) -> tuple[list[Job], dict[int, dict[str, str]]]:
    """The jobs whose launching environment can be read, and those environments. The rest fail."""
    environments = {}
    for batch_id in {job.batch_id for job in jobs}:
        try:
            environments[batch_id] = context.store.environment(batch_id)
        except DamagedJob as error:
            _fail(context, [job.id for job in jobs if job.batch_id == batch_id], str(error))
    return [job for job in jobs if job.batch_id in environments], environments


def _fail(context: Context, ids: list[int], reason: str) -> None:
    now = clock.now()

    def failed(job: Job) -> Job:
        return transitions.end_unstarted(job, "failed", reason, now) if job.state in LIVE else job

    context.store.update(ids, failed)
