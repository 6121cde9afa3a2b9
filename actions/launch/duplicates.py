"""Leaving out of a launch what an earlier one still has live."""

from collections.abc import Mapping, Sequence
from hashlib import blake2b

from jobterm.actions.context import Context
from jobterm.actions.live_jobs import live_table
from jobterm.core.job import LIVE, WAITING, Job
from jobterm.core.policy.order import Order
from jobterm.core.rows import Row
from jobterm.core.sending import is_with_scheduler

Ids = tuple[int, ...]


def identity_of(job: Job) -> str:
    spec = job.spec
    parts = (job.file, job.step_name or job.step, spec.command, spec.script, job.task, job.remote)
    pairs = (sorted(job.params.items()), sorted(spec.env.items()))
    return blake2b(ascii((parts, pairs)).encode(), digest_size=10).hexdigest()


def live_twins(context: Context, jobs: Sequence[Job]) -> dict[str, Row]:
    """By identity. One that is stuck behind a failure is given as `held`, with the reason."""
    table, wanted = live_table(context), {job.identity for job in jobs}
    stuck = Order(table.rows, table.damaged).stuck
    return {
        row.identity: row._replace(state="held", reason=stuck[row.id].reason)
        if row.id in stuck
        else row
        for row in table.rows.values()
        if row.identity in wanted and row.state in LIVE and not row.stopping
    }


def behind_twins(jobs: Sequence[Job], left_out: Sequence[tuple[Job, Row]]) -> list[Job]:
    """Later steps wait for a live twin as they would have for the job that it stands for."""
    twins: dict[int, list[int]] = {}
    for job, row in left_out:
        twins.setdefault(job.step, []).append(row.id)
    found = []
    for job in jobs:
        after, behind = _waits(job, twins)
        ids = tuple(sorted({*job.after_ids, *after}))
        found.append(job._replace(after_ids=ids, behind_ids=behind))
    return found


def _waits(job: Job, others: Mapping[int, Sequence[int]]) -> tuple[Ids, Ids]:
    """Of another launch's jobs, by step: those that must succeed first, and those that must end."""
    after = {other for step in job.after_steps for other in others.get(step, ())}
    earlier = {other for step, ids in others.items() if step < job.step for other in ids}
    after |= earlier if job.stop_on_failure else set()
    return tuple(sorted(after)), tuple(sorted(earlier - after) if job.in_sequence else ())


def put_twins_behind(
    context: Context, left_out: Sequence[tuple[Job, Row]], jobs: Sequence[Job]
) -> list[str]:
    """A report that is still queued must also wait for the seeds that were just added.

    Returns a note for each step whose twins it is too late for.
    """
    new: dict[int, list[int]] = {}
    for job in jobs:
        if job.state in WAITING:
            new.setdefault(job.step, []).append(job.id)
    wanted = {row.id: waits for job, row in left_out if any(waits := _waits(job, new))}

    def put_behind(job: Job) -> Job:
        if job.state not in WAITING or is_with_scheduler(job):
            return job
        after, behind = wanted[job.id]
        return job._replace(after_ids=job.after_ids + after, behind_ids=job.behind_ids + behind)

    late = {
        job.step: f"{job.id} {job.name} has started or is with its scheduler, so it does not wait "
        "for the new jobs: when it has ended, or been cancelled, launch again to run it after them"
        for job in context.store.update(wanted, put_behind)
        if not set(wanted[job.id][0]) <= set(job.after_ids)
    }
    return list(late.values())
