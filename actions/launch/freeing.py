"""Launching a file again mends its failed points, so what was held behind them may go on."""

from collections.abc import Mapping, Sequence

from jobterm.actions.context import Context
from jobterm.actions.live_jobs import live_table
from jobterm.core.job import UNSUCCESSFUL, WAITING, Job
from jobterm.core.rows import Row
from jobterm.core.sending import is_with_scheduler


def free_twins(
    context: Context, left_out: Sequence[tuple[Job, Row]], planned: Sequence[Job]
) -> bool:
    """`planned` are the launch's own jobs, skipped or queued. Returns whether a twin was freed."""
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
