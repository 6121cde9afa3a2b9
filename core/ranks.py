"""A job's ranks: the job as each of its hosts sees it, and where each one's log is."""

from typing import NamedTuple

from jobterm.core.job import Job, Site
from jobterm.core.resolve import is_inside, log_path


class RankLog(NamedTuple):
    site: Site  # whose backend can read it
    path: str


def rank_count(job: Job) -> int:
    """A user's own script starts its own ranks, so it has one log."""
    return 1 if job.spec.script or not job.id else job.spec.node_count


def rank_logs(job: Job, attempt: int = 0) -> list[RankLog]:
    """By rank. Rank 0's is the job's usual log."""
    seen = [on_rank(job, rank) for rank in range(rank_count(job))]
    return [RankLog(each.site, log_path(each, attempt, rank)) for rank, each in enumerate(seen)]


def on_rank(job: Job, rank: int) -> Job:
    """The job with the remote and the paths of one of its `hosts`. Its own are rank 0's."""
    if not rank or not job.spec.hosts:
        return job
    place = job.place
    root = place.roots[rank] if rank < len(place.roots) else place.root
    home = place.homes[rank] if rank < len(place.homes) else place.home

    def moved(path: str) -> str:
        for here, there in ((place.root, root), (place.home, home)):
            if is_inside(path, here):
                return there + path[len(here) :]
        return path

    return job._replace(
        remote=job.spec.hosts[rank],
        run_dir=moved(job.run_dir),
        place=place._replace(
            source_dir=moved(place.source_dir), frozen=moved(place.frozen), root=root, home=home
        ),
    )
