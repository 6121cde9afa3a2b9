"""Taking back jobs that a scheduler would judge by a failure which no longer counts.

Left there, they would be dropped in the end, and then need this machine to be submitted again.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from math import inf

from jobterm.actions.context import Context
from jobterm.actions.live_jobs import live_table
from jobterm.actions.runner.handle import wake
from jobterm.actions.send.withdrawal import withdraw
from jobterm.actions.sites.status import site_lock
from jobterm.core import sending
from jobterm.core.errors import ActionFailed
from jobterm.core.job import WAITING, Job
from jobterm.core.rows import Row


def needing(context: Context, resumed: Sequence[Row]) -> list[Row]:
    """The waiting jobs that need one of these to succeed."""
    ids = {row.id for row in resumed}
    steps = {(row.batch_id, row.step) for row in resumed}
    firsts = dict(sorted(steps, reverse=True))  # by batch
    return [
        row
        for row in live_table(context).rows.values()
        if row.state in WAITING
        and (
            not ids.isdisjoint(row.after_ids)
            or any((row.batch_id, step) in steps for step in row.after_steps)
            or (
                row.in_sequence and row.stop_on_failure and firsts.get(row.batch_id, inf) < row.step
            )
        )
    ]


def take_back(context: Context, rows: Sequence[Row]) -> None:
    """Along with those that follow them. The next handover submits them afresh."""
    for site in {row.site for row in rows if row.site.scheduled and row.scheduler_id}:
        # If the scheduler is silent, the first poll that it answers goes on with this.
        with suppress(ActionFailed), site_lock(context, site):
            stored = live_table(context).rows
            there = [row for row in stored.values() if row.site == site]
            leaving = _with_scheduler(there, {row.id for row in rows})
            leaving += sending.followers(leaving, there)
            jobs = context.store.update((row.id for row in leaving), _leaving)
            withdraw(context, stored, [job for job in jobs if job.sending])
        wake(context)


def _with_scheduler(rows: Sequence[Row], ids: Collection[int]) -> list[Row]:
    return [r for r in rows if r.id in ids and r.state in WAITING and sending.is_with_scheduler(r)]


def _leaving(job: Job) -> Job:
    if job.state not in WAITING or job.sending or job.attempt.stop or not job.attempt.scheduler_id:
        return job
    # Its state stays as it is: `wait` would give up on one that its scheduler seems to hold.
    return job._replace(sending=sending.sent(job, job, "").sending)
