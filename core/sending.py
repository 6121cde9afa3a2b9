"""The changes that move a waiting job to another site, and the jobs that such a move concerns."""

from collections.abc import Iterable, Sequence

from jobterm.core.job import WAITING, Destination, Job
from jobterm.core.rows import Row
from jobterm.core.transitions import hold, requeue

_MOVED = [name for name in Destination._fields if name in Job._fields]


def is_with_scheduler(job: Job | Row) -> bool:
    offered = job.attempt.submit_attempted if isinstance(job, Job) else job.submit_attempted
    return job.site.scheduled and offered and job.holder != "dependency"


def sent(job: Job, wanted: Job, reason: str) -> Job:
    """A job that a scheduler has gets only the intent; any other moves at once."""
    held = job.sending.held if job.sending else job.holder == "user"
    secured = bool(job.sending and job.sending.secured)
    fields = {name: getattr(wanted, name) for name in _MOVED}
    job = job._replace(sending=Destination(**fields, held=held, secured=secured))
    if is_with_scheduler(job):
        return job._replace(state="held", holder="scheduler", reason=reason)
    return arrived(job)


def secured(job: Job) -> Job:
    """Its scheduler holds it, so it will not start there."""
    return job._replace(sending=job.sending._replace(secured=True)) if job.sending else job


def arrived(job: Job) -> Job:
    to = job.sending
    if to is None or job.state not in WAITING or job.attempt.stop:
        return job._replace(sending=None)
    fields = {name: getattr(to, name) for name in _MOVED}
    moved = job._replace(**fields, sending=None, visible_gpus=None)
    moved = requeue(moved, automatic=job.attempt.automatic)
    return hold(moved) if to.held else moved


def stayed(job: Job) -> Job:
    to, job = job.sending, job._replace(sending=None)
    if to is None or job.state != "held" or job.attempt.stop:
        return job
    queued = job._replace(state="queued", holder="", reason="")
    return hold(queued) if to.held else queued


def followers(leaving: Sequence[Row], rows: Iterable[Row]) -> list[Row]:
    """Jobs that stay in a scheduler and wait there for those that leave it, however indirectly."""
    gone = {row.id for row in leaving}
    rest = [r for r in rows if r.state in WAITING and is_with_scheduler(r) and r.id not in gone]
    found: list[Row] = []
    while leaving := _waiting_for(leaving, rest):
        found += leaving
        gone.update(row.id for row in leaving)
        rest = [row for row in rest if row.id not in gone]
    return found


def _waiting_for(leaving: Sequence[Row], rest: Sequence[Row]) -> list[Row]:
    ids = {row.id for row in leaving}
    by_rank = sorted(leaving, key=lambda row: row.queue_order, reverse=True)
    steps = {(row.batch_id, row.step): row for row in by_rank}.values()  # the first of each
    return [
        row
        for row in rest
        if not ids.isdisjoint((*row.after_ids, *row.behind_ids))
        or any(_comes_after(row, other) for other in steps)
    ]


def _comes_after(row: Row, other: Row) -> bool:
    if row.batch_id != other.batch_id or row.step == other.step:
        return False
    return (
        other.step in row.after_steps
        or (row.in_sequence and other.queue_order < row.queue_order)
        or (row.stop_on_failure and other.step < row.step)
    )
