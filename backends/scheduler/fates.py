"""A job's fate is what a backend's ledger says came of offering it: taken, refused or neither."""

from collections.abc import Iterable, Mapping

from jobterm.backends.base import Submission
from jobterm.core.job import Job
from jobterm.core.observation import Observation

SubmitResults = dict[int, Observation]  # by job id


def unconfirmed(jobs: Iterable[Job]) -> list[Job]:
    """Those that the scheduler may have, under an id that is not known."""
    return [job for job in jobs if job.attempt.submit_attempted and not job.attempt.scheduler_id]


def with_fate(job: Job, fate: Observation) -> Job:
    """The job as the store will have it once the fate is recorded."""
    known = job.with_attempt(
        scheduler_id=fate.scheduler_id, handle=fate.handle, submit_attempted=True
    )
    return known._replace(state=fate.state, holder=fate.holder)


def bystanders(submission: Submission) -> list[Job]:
    """The peers that are not being offered themselves."""
    offered = {job.id for job in submission.jobs}
    return [job for job in submission.peers if job.id not in offered]


def after_cancel(jobs: Iterable[Job], fates: Mapping[int, Observation]) -> SubmitResults:
    """A cancelled job is not offered again: it ends here, unless the scheduler did take it."""
    taken = {key: fate for key, fate in fates.items() if fate.scheduler_id}
    return {job.id: taken.get(job.id, Observation("cancelled")) for job in jobs}
