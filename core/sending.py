"""The changes that move a waiting job to another site, and the jobs that such a move concerns."""

from collections.abc import Iterable, Sequence

from jobterm.core.graph import Graph, without_edges
from jobterm.core.job import HERE, WAITING, Destination, Job, Site
from jobterm.core.pools import bound, candidates, sharing_files, with_member, with_stay
from jobterm.core.rows import Row
from jobterm.core.transitions import hold, requeue

_MOVED = [name for name in Destination._fields if name in Job._fields]


def is_with_scheduler(job: Job | Row) -> bool:
    offered = job.attempt.submit_attempted if isinstance(job, Job) else job.submit_attempted
    return job.site.scheduled and offered and job.holder != "dependency"


def sent(job: Job, wanted: Job, reason: str) -> Job:
    """Move a job to where `wanted` is. One that a scheduler has gets only the intent."""
    held = job.sending.held if job.sending else job.holder == "user"
    secured = bool(job.sending and job.sending.secured)
    fields = {name: getattr(wanted, name) for name in _MOVED}
    job = sharing_files(job) if wanted.pool and not job.shares_files else job
    job = job._replace(sending=Destination(**fields, held=held, secured=secured))
    if is_with_scheduler(job):
        return job._replace(state="held", holder="scheduler", reason=reason)
    return arrived(job)


def secured(job: Job) -> Job:
    """Note that its scheduler holds it, so that it will not start there."""
    return job._replace(sending=job.sending._replace(secured=True)) if job.sending else job


def arrived(job: Job) -> Job:
    to = job.sending
    if to is None or job.state not in WAITING or job.attempt.stop:
        return job._replace(sending=None)
    fields = {name: getattr(to, name) for name in _MOVED}
    moved = job._replace(**fields, sending=None, visible_gpus=job.visible_gpus if to.pool else None)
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


def taken_back(job: Job, site: Site) -> Job:
    """Have a pool's job leave its scheduler, for home or another. Until then it stays `queued`."""
    if job.state != "queued" or job.sending or job.attempt.stop or not job.pool:
        return job
    if is_with_scheduler(job) and not job.attempt.scheduler_id:
        return job
    wanted = bound(job._replace(pool=job.pool._replace(came_back=True)), site)
    leaving = sent(with_stay(job), wanted, "")
    return leaving._replace(state="queued", holder="")


def passed_over(job: Job, why: str) -> Job | None:
    """Bring home a pool's job that its scheduler has refused. None if no other could take it."""
    refused = with_member(job, job.site, refusal=why)
    if not candidates(refused) or job.state not in WAITING or job.attempt.stop:
        return None
    home = requeue(bound(refused, HERE), automatic=job.attempt.automatic)
    return hold(home) if job.holder == "user" else home


def alone(job: Job) -> Job:
    """Return a pool's job as a scheduler is to see it: only jobterm knows the rest of its pool."""
    if not job.pool:
        return job
    spec = job.spec._replace(max_parallel=None) if job.spec.max_parallel else job.spec
    return without_edges(job)._replace(spec=spec)
