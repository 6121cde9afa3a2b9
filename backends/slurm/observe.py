"""A poll."""

from collections.abc import Sequence

from jobterm.backends.base import Poll
from jobterm.backends.slurm.judge import judge, queued_record
from jobterm.backends.slurm.others import other_jobs
from jobterm.backends.slurm.snapshot import look
from jobterm.backends.transport.base import Transport
from jobterm.core.job import Job, Site
from jobterm.core.poll_memo import PollMemo


def observe(transport: Transport, site: Site, jobs: Sequence[Job], memo: PollMemo) -> Poll:
    memo.begin_round()
    snapshot = look(transport, jobs, recent=True, memo=memo)
    seen = judge(jobs, snapshot)
    # An id that now names another job in the queue is no longer ours.
    own = {
        job.attempt.scheduler_id
        for job in jobs
        if job.attempt.scheduler_id not in snapshot.queue or queued_record(job, snapshot)
    }
    return Poll(seen, other_jobs(site, snapshot, own, memo))
