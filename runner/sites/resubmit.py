"""Taking back jobs that a scheduler would judge by a failure which no longer counts.

Left there, they would be dropped in the end, and then need this machine to be submitted again.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from jobterm.backends.base import Control, capabilities
from jobterm.core import sending
from jobterm.core.errors import ActionFailed
from jobterm.core.graph import Graph
from jobterm.core.job import WAITING, Job
from jobterm.core.observation import Observation
from jobterm.core.rows import Row
from jobterm.runner.client import wake
from jobterm.runner.context import Context
from jobterm.runner.live_jobs import live_table, peers_of
from jobterm.runner.sites.record import record
from jobterm.runner.sites.status import site_lock


def needing(context: Context, resumed: Sequence[Row]) -> list[Row]:
    """List the waiting jobs that a scheduler would drop for the failure of one of these."""
    graph = Graph(live_table(context).rows)
    return graph.downstream(
        (row.id for row in resumed),
        (row for row in graph.waiting if capabilities(row.site).own_queue),
        lambda edges: edges.succeed + (edges.not_fail if edges.apart else []),
    )


def withdraw_with_followers(context: Context, rows: Sequence[Row]) -> None:
    """Remove waiting jobs from their scheduler, for the next handover to submit again.

    Jobs that depend on them go too, since their dependencies would name dead ids. `rows` are as
    they were before the change that calls for this: one that a poll has submitted again since
    already has that change, and may be starting.
    """
    for site in {row.site for row in rows if row.scheduler_id}:
        # If the scheduler is silent, the first poll that it answers goes on with this.
        with suppress(ActionFailed), site_lock(context, site):
            stored = live_table(context).rows
            there = [row for row in stored.values() if row.site == site]
            entries = {(row.id, row.scheduler_id) for row in rows}
            same = (row for row in there if (row.id, row.scheduler_id) in entries)
            leaving = [
                row for row in same if row.state in WAITING and sending.is_with_scheduler(row)
            ]
            leaving += sending.followers(leaving, there)
            jobs = context.store.update((row.id for row in leaving), _leaving)
            withdraw(context, stored, [job for job in jobs if job.sending])
        wake(context)


def _leaving(job: Job) -> Job:
    if job.state not in WAITING or job.sending or job.attempt.stop or not job.attempt.scheduler_id:
        return job
    # Its state stays as it is: `wait` would give up on one that its scheduler seems to hold.
    return job._replace(sending=sending.sent(job, job, "").sending)


def withdraw(context: Context, rows: Mapping[int, Row], jobs: Sequence[Job]) -> dict[str, str]:
    """Take leaving jobs out of one scheduler, under its lock. Return why some must stay."""
    if cancelled := [job.id for job in jobs if job.attempt.stop]:
        context.store.update(cancelled, sending.stayed)
    jobs = [job for job in jobs if not job.attempt.stop]
    due = [job for job in jobs if job.sending and job.sending.secured]
    refused: dict[str, str] = {}
    if loose := [job for job in jobs if job.sending and not job.sending.secured]:
        refused = _hold(context, rows, loose)
        secured = context.store.update(
            (job.id for job in loose),
            lambda job: sending.stayed(job) if job.ref in refused else sending.secured(job),
        )
        due += [job for job in secured if job.sending]
    if due:
        control = Control("cancel", peers=peers_of(context, rows, due))
        failures = context.backend(due[0].site).control(due, control)
        context.store.update((job.id for job in due if job.ref not in failures), sending.arrived)
    return refused


def _hold(context: Context, rows: Mapping[int, Row], jobs: Sequence[Job]) -> dict[str, str]:
    backend, peers = context.backend(jobs[0].site), peers_of(context, rows, jobs)
    failures = dict(backend.control(jobs, Control("hold", peers=peers)))
    seen = backend.observe(jobs).seen
    record(context, jobs, {key: each for key, each in seen.items() if each.state in WAITING})
    waiting = [job for job in jobs if job.id not in seen or seen[job.id].state in WAITING]
    refused = {job.ref: f"it is {seen[job.id].state} by now" for job in jobs if job not in waiting}
    unheld = (job for job in waiting if job.id not in seen or not _is_secured(job, seen[job.id]))
    if stubborn := next(unheld, None):
        # Those that wait for one another go together, or they would run out of turn.
        why = failures.get(stubborn.ref, "its scheduler did not hold it")
        freed = [job for job in waiting if job.sending and not job.sending.held]
        backend.control(freed, Control("release", peers=peers))
        refused |= {job.ref: f"job {stubborn.ref} cannot be taken back: {why}" for job in waiting}
    return refused


def _is_secured(job: Job, seen: Observation) -> bool:
    """Tell whether it is held. A pool's job that has run meanwhile stays with what it wrote."""
    return seen.state == "held" and not (job.pool and seen.attempt > job.attempt.number)
