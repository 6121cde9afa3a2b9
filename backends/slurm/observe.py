"""A poll."""

from collections.abc import Sequence

from jobterm.backends.base import Poll
from jobterm.backends.scheduler.fates import SubmitResults, after_cancel
from jobterm.backends.slurm import ledger
from jobterm.backends.slurm.judge import judge, queued_record
from jobterm.backends.slurm.others import other_jobs
from jobterm.backends.slurm.snapshot import look
from jobterm.backends.transport.base import Transport
from jobterm.core.job import Job, Site
from jobterm.core.observation import Observation
from jobterm.core.poll_memo import PollMemo


def observe(transport: Transport, site: Site, jobs: Sequence[Job], memo: PollMemo) -> Poll:
    memo.begin_round()
    snapshot = look(transport, jobs, recent=True, memo=memo)
    seen = judge(jobs, snapshot)
    unsent = [job for job in jobs if not job.attempt.scheduler_id]
    for job in unsent:
        if job.state == "queued":
            reason = job.attempt.handle.get("deferred", ledger.UNCLEAR.reason)
            seen[job.id] = Observation("queued", reason)
    if cancelled := [job for job in unsent if job.attempt.stop]:
        seen |= _after_cancel(transport, cancelled)
    # An id that now names another job in the queue is no longer ours.
    own = {
        job.attempt.scheduler_id
        for job in jobs
        if job.attempt.scheduler_id not in snapshot.queue or queued_record(job, snapshot)
    }
    return Poll(seen, other_jobs(site, snapshot, own, memo))


def _after_cancel(transport: Transport, jobs: Sequence[Job]) -> SubmitResults:
    fates = ledger.open_ledger(transport, jobs).fates
    unclear = {key: fate for key, fate in fates.items() if fate is ledger.UNCLEAR}
    return after_cancel(jobs, fates) | unclear
