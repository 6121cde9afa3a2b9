"""Giving a scheduler the jobs that it does not have yet. Call these under the site's lock."""

import time
from collections.abc import Mapping, Sequence

from jobterm.actions.context import Context
from jobterm.actions.outcomes import record
from jobterm.actions.sites.sightings import own_ids
from jobterm.backends.base import Submission
from jobterm.core import transitions
from jobterm.core.job import LIVE, WAITING, Job, Site
from jobterm.core.policy.handover import freed, ready_to_submit
from jobterm.core.policy.order import Order
from jobterm.core.rows import Row
from jobterm.core.store.store import DamagedJob
from jobterm.core.store.table import Table

_BATCHES_A_CALL = 4


def live_table(context: Context) -> Table:
    """It may hold ended batches too."""
    table = context.known_table.copy() if context.known_table else Table(context.store)
    table.refresh()
    return table


def peers_of(context: Context, rows: Mapping[int, Row], jobs: Sequence[Job]) -> list[Job]:
    """The other jobs at their site that these share a batch with, or wait for."""
    own = [job for job in jobs if job.id]
    if not own:
        return []
    batches, ids = {job.batch_id for job in own}, {job.id for job in own}
    needed = {other for job in own for other in (*job.after_ids, *job.behind_ids)}
    return context.jobs(
        row.id
        for row in rows.values()
        if (row.batch_id in batches or row.id in needed)
        and row.id not in ids
        and row.site == own[0].site
    )


def hand_over(context: Context, site: Site, table: Table) -> None:
    table.refresh()
    if dropped := freed(Order(table.rows, table.damaged), site):
        context.store.update((row.id for row in dropped), _queued_again)
        table.refresh()
    rows = ready_to_submit(table.rows, Order(table.rows, table.damaged), site)
    if not rows:
        return
    if new := [row.id for row in rows if not row.offered]:
        context.store.update(new, _offered)
    for some in _instalments(rows):
        _submit(context, site, table, some)


def _instalments(rows: Sequence[Row]) -> list[list[Row]]:
    """A backlog goes a few batches at a time, so that a connection which keeps breaking still
    gets it through. Batches that wait for one another stay together."""
    batch_of = {row.id: row.batch_id for row in rows}
    tied: set[int] = set()
    for row in rows:
        needed = {batch_of[each] for each in (*row.after_ids, *row.behind_ids) if each in batch_of}
        tied |= needed and needed | {row.batch_id}
    turns: dict[int, int] = {}
    groups: dict[int, list[Row]] = {}
    for row in rows:
        turn = turns.setdefault(0 if row.batch_id in tied else row.batch_id, len(turns))
        groups.setdefault(turn // _BATCHES_A_CALL, []).append(row)
    return list(groups.values())


def _submit(context: Context, site: Site, table: Table, rows: Sequence[Row]) -> None:
    jobs = [job for job in context.jobs(row.id for row in rows) if _is_due(job)]
    jobs, environments = with_environments(context, jobs)
    if jobs:
        submission = Submission(jobs, peers_of(context, table.rows, jobs), environments)
        seen = context.backend(site).submit(submission)
        own_ids(context, site, (each.scheduler_id for each in seen.values()))
        record(context, jobs, seen)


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
    now = time.time()

    def failed(job: Job) -> Job:
        return transitions.end_unstarted(job, "failed", reason, now) if job.state in LIVE else job

    context.store.update(ids, failed)


def _queued_again(job: Job) -> Job:
    return transitions.requeue(job) if job.holder == "dependency" else job


def _offered(job: Job) -> Job:
    return job.with_attempt(offered=True) if job.state in WAITING else job


def _is_due(job: Job) -> bool:
    return job.state in WAITING and job.attempt.offered and not job.attempt.stop
