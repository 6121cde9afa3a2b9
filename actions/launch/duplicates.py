"""Leaving out of a launch what an earlier one still has live."""

from collections.abc import Mapping, Sequence
from hashlib import blake2b

from jobterm.core.job import LIVE, UNSUCCESSFUL, WAITING, Job
from jobterm.core.policy.order import Order
from jobterm.core.rows import Row
from jobterm.core.sending import is_with_scheduler
from jobterm.runner.context import Context
from jobterm.runner.live_jobs import live_table

Ids = tuple[int, ...]


def identity_of(job: Job) -> str:
    spec = job.spec
    parts = (job.file, job.step_name or job.step, spec.command, spec.script, job.task, job.remote)
    pairs = (sorted(job.params.items()), sorted(spec.env.items()))
    return blake2b(ascii((parts, pairs)).encode(), digest_size=10).hexdigest()


def live_duplicates(context: Context, jobs: Sequence[Job]) -> dict[str, Row]:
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


def behind_duplicates(jobs: Sequence[Job], left_out: Sequence[tuple[Job, Row]]) -> list[Job]:
    """Later steps wait for a live duplicate as they would have for the job that it stands for."""
    duplicates: dict[int, list[int]] = {}
    for job, row in left_out:
        duplicates.setdefault(job.step, []).append(row.id)
    found = []
    for job in jobs:
        after, behind = _waits(job, duplicates)
        ids = tuple(sorted({*job.after_ids, *after}))
        found.append(job._replace(after_ids=ids, behind_ids=behind))
    return found


def _waits(job: Job, others: Mapping[int, Sequence[int]]) -> tuple[Ids, Ids]:
    """Of another launch's jobs, by step: those that must succeed first, and those that must end."""
    after = {other for step in job.after_steps for other in others.get(step, ())}
    earlier = {other for step, ids in others.items() if step < job.step for other in ids}
    after |= earlier if job.stop_on_failure else set()
    return tuple(sorted(after)), tuple(sorted(earlier - after) if job.in_sequence else ())


def put_duplicates_behind(
    context: Context, left_out: Sequence[tuple[Job, Row]], jobs: Sequence[Job]
) -> list[str]:
    """Make a report that is still queued also wait for the seeds that were just added.

    Returns a note for each step that it is too late for.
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


def free_duplicates(
    context: Context, left_out: Sequence[tuple[Job, Row]], planned: Sequence[Job]
) -> bool:
    """Free the duplicates held behind failures that `planned` replaces. Returns whether any was."""
    if not (held := [row.id for _, row in left_out if row.state == "held"]):
        return False
    rows = live_table(context).rows
    needs = {job_id: _needs(rows[job_id], rows) for job_id in held if job_id in rows}
    failed = {each for ids in needs.values() for each in ids if _has_failed(rows.get(each))}
    heirs = {_point(job): [row.id] for job, row in left_out}
    heirs.update((_point(job), [job.id] if job.state in WAITING else []) for job in planned)
    replaced = {job.id: heirs[_point(job)] for job in context.jobs(failed) if _point(job) in heirs}

    def freed(job: Job) -> Job:
        if job.state not in WAITING or is_with_scheduler(job):
            return job
        after = {heir for each in needs[job.id] for heir in replaced.get(each, [each])}
        return job._replace(after_ids=tuple(sorted(after)), after_steps=(), stop_on_failure=False)

    due = [job_id for job_id, ids in needs.items() if not ids.isdisjoint(replaced)]
    return bool(due and context.store.update(due, freed))


def _needs(row: Row, rows: Mapping[int, Row]) -> set[int]:
    """All the jobs whose failure would hold this one."""

    def is_needed(other: Row) -> bool:
        stops_it = row.stop_on_failure and other.step < row.step and other.state != "cancelled"
        return stops_it or other.step in row.after_steps

    batch = (other for other in rows.values() if other.batch_id == row.batch_id)
    return {*row.after_ids, *(other.id for other in batch if is_needed(other))}


def _has_failed(row: Row | None) -> bool:
    return row is not None and row.state in UNSUCCESSFUL


def _point(job: Job) -> tuple[object, ...]:
    """Not its command or `env`, since the mend may be in those."""
    return job.file, job.step_name or job.step, job.task, *sorted(job.params.items())
