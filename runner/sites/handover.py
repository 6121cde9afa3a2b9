"""Giving a scheduler the jobs that it does not have yet. Call these under the site's lock."""

from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from functools import partial

from jobterm.backends.base import Submission
from jobterm.core import sending, transitions
from jobterm.core.errors import ActionFailed
from jobterm.core.graph import named_ids
from jobterm.core.job import ADOPTED, WAITING, Job, Site
from jobterm.core.observation import Observation
from jobterm.core.policy.handover import freed, ready_to_submit
from jobterm.core.policy.order import Order
from jobterm.core.rows import Row
from jobterm.core.store.table import Table
from jobterm.runner.context import Context
from jobterm.runner.live_jobs import peers_of
from jobterm.runner.sites.poll_cache import own_ids
from jobterm.runner.sites.record import record, with_earlier_results, with_environments
from jobterm.runner.sites.sharing import Sharing

_BATCHES_A_CALL = 4


def hand_over(context: Context, site: Site, table: Table) -> None:
    """Submit the site's jobs that are ready, having saved first that each may have been."""
    table.refresh()
    if dropped := freed(Order(table.rows, table.damaged), site):
        context.store.update((row.id for row in dropped), _queued_again)
        table.refresh()
    in_turn = context.config.leaves_order_to_jobterm(site)
    order = Order(table.rows, table.damaged)
    rows = ready_to_submit(table.rows, order, site, in_turn=in_turn)
    if not rows:
        return
    if new := [row.id for row in rows if not row.submit_attempted]:
        context.store.update(new, partial(_marked_as_attempted, site=site))
    instalments, stuck = _instalments(rows), set(order.stuck)
    del rows, order  # or they would be held beside the rows that replace them
    for ids in instalments:
        _submit(context, site, table, ids, stuck)


def _instalments(rows: Sequence[Row]) -> list[list[int]]:
    """Split a backlog into a few batches at a time, keeping together those tied by edges.

    A connection that keeps breaking then still gets it through.
    """
    batch_of = {row.id: row.batch_id for row in rows}
    tied: set[int] = set()
    for row in rows:
        needed = {batch_of[each] for each in named_ids(row) if each in batch_of}
        if needed:
            tied |= needed | {row.batch_id}
    turns: dict[int, int] = {}  # by batch; the tied ones share the turn of batch 0
    groups: dict[int, list[int]] = {}
    for row in rows:
        turn = turns.setdefault(0 if row.batch_id in tied else row.batch_id, len(turns))
        groups.setdefault(turn // _BATCHES_A_CALL, []).append(row.id)
    return list(groups.values())


def _submit(
    context: Context, site: Site, table: Table, ids: Sequence[int], stuck: Set[int]
) -> None:
    jobs = [job for job in context.jobs(ids) if _is_due(job, site)]
    jobs, environments = with_environments(context, with_earlier_results(context, jobs))
    # Written down first, so that a machine which adopts them knows each attempt that may run.
    sharing = Sharing(context, site, table)
    adopted = sharing.tell(jobs)
    if jobs := [job for job in jobs if job.batch_id not in adopted]:
        peers = [
            _as_dropped(j) if j.id in stuck else j for j in peers_of(context, table.rows, jobs)
        ]
        seen = context.backend(site).submit(Submission(jobs, peers, environments))
        own_ids(context, site, (each.scheduler_id for each in seen.values()))
        _pass_over(context, [job for job in jobs if job.pool and job.id in seen], seen)
        with table.set_aside(ids):
            taken = record(context, jobs, seen)
        with suppress(ActionFailed):  # the next poll makes up for it
            sharing.tell(taken)


def _as_dropped(job: Job) -> Job:
    """Show a scheduler that a job behind a failure is not coming, if it has never had it."""
    return job if job.attempt.submit_attempted else job._replace(state="held", holder="dependency")


def _pass_over(context: Context, jobs: Sequence[Job], seen: Mapping[int, Observation]) -> None:
    """Leave to the rest of their pools the jobs that a scheduler has refused."""
    refused = {
        job.id: job.attempt.token
        for job in jobs
        if seen[job.id].state == "failed" and not seen[job.id].scheduler_id
    }

    def at_home(job: Job) -> Job:
        is_same = job.attempt.token == refused[job.id]
        return (is_same and sending.passed_over(job, seen[job.id].reason or "refused")) or job

    if refused:
        context.store.update(refused, at_home)


def _queued_again(job: Job) -> Job:
    if job.holder != "dependency":
        return job
    return sending.arrived(job) if job.sending else transitions.requeue(job)


def _marked_as_attempted(job: Job, site: Site) -> Job:
    """Mark a job, unless its pool has meanwhile taken it elsewhere."""
    if job.state not in WAITING or job.attempt.submit_attempted or job.site != site:
        return job
    return job.with_attempt(submit_attempted=True)


def _is_due(job: Job, site: Site) -> bool:
    is_marked = job.site == site and job.attempt.submit_attempted and job.machine != ADOPTED
    return is_marked and job.state in WAITING and not job.attempt.stop
