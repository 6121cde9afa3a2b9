"""Taking jobs back from a scheduler. The destination is saved first, and any poll goes on from it.

A job is held there, seen to be waiting still, cancelled there, and only then moved in the store.
So whenever this is cut short, the store names the one place where the job can run.
"""

from collections.abc import Mapping, Sequence

from jobterm.actions.context import Context
from jobterm.actions.live_jobs import peers_of
from jobterm.actions.sites.record import record
from jobterm.backends.base import Control
from jobterm.core import sending
from jobterm.core.job import WAITING, Job
from jobterm.core.rows import Row


def withdraw(context: Context, rows: Mapping[int, Row], jobs: Sequence[Job]) -> dict[str, str]:
    """For one site's jobs that have a destination, under its lock. Returns why some must stay."""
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
    unheld = (job for job in waiting if job.id not in seen or seen[job.id].state != "held")
    if stubborn := next(unheld, None):
        # Those that wait for one another go together, or they would run out of turn.
        why = failures.get(stubborn.ref, "its scheduler did not hold it")
        freed = [job for job in waiting if job.sending and not job.sending.held]
        backend.control(freed, Control("release", peers=peers))
        refused |= {job.ref: f"job {stubborn.ref} cannot be taken back: {why}" for job in waiting}
    return refused
