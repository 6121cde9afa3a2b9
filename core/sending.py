"""The changes that move a waiting job to another site, and the jobs that such a move concerns."""

from collections.abc import Iterable, Sequence

from jobterm.core.graph import Graph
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
    """List the jobs that stay in a scheduler and wait there for those that leave it."""
    graph = Graph({row.id: row for row in rows})
    return graph.downstream(
        (row.id for row in leaving),
        filter(is_with_scheduler, graph.waiting),
        lambda edges: edges.succeed + edges.end + edges.not_fail,
    )
