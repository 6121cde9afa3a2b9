"""A job in a pool: what it is on each member, and binding it to one.

It waits on the launching machine, its home, whether or not that is a member. Binding gives it a
member's site, keys and folders, and lasts for good only once that member may have started it.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from jobterm.core.job import ENDED, HERE, Job, Member, Pool, Site, Stay
from jobterm.core.resolve import run_dir_of
from jobterm.core.spec import Spec

FEATURE = "pool"


def member_name(site: Site, among: Iterable[Site]) -> str:
    """Name a member as a pool lists it."""
    shared = sum(other.remote == site.remote for other in among) > 1
    return (site.remote or "local") + (f"/{site.backend}" if shared else "")


def refusals(pool: Pool | None) -> dict[str, str]:
    """Say, by name, why members cannot take the job."""
    members = pool.members if pool else ()
    sites = [each.site for each in members]
    return {member_name(each.site, sites): each.refusal for each in members if each.refusal}


def passed_over(pool: Pool | None) -> list[str]:
    return [f"{name} is passed over: {why}" for name, why in refusals(pool).items()]


def sharing_files(job: Job) -> Job:
    return job._replace(shares_files=True, needs=tuple(dict.fromkeys((*job.needs, FEATURE))))


def results_are_due(job: Job) -> bool:
    """Tell whether it has ended on a remote, and its results have yet to come home."""
    if not (job.shares_files and job.remote and job.state in ENDED) or job.attempt.fetched:
        return False
    return job.attempt.started is not None or job.state == "skipped"


def still_on(remote: str) -> str:
    """Begin the problem that listings show while results cannot be fetched."""
    return f"results are still on {remote}"


def is_pinned(job: Job) -> bool:
    """Tell whether it goes on from files that only its present member has."""
    spec = job.spec
    resumes = spec.checkpoint or spec.resume_args or spec.resume_env or spec.auto_resume
    return bool(resumes) and len(job.attempts) > 1 and not job.attempt.fresh


def candidates(job: Job) -> list[Member]:
    """List the members that a waiting job may still go to, the best first."""
    if job.pool is None:
        return []
    members = [each for each in with_edits(job).members if not each.refusal]
    if is_pinned(job):
        return [each for each in members if each.site == job.site]
    return sorted(members, key=lambda m: m.site.scheduled) if job.pool.came_back else members


def carried_over(own: Any, before: Any, after: Any) -> Any:
    """Give a key the value `after` in place of `before`, but keep what differs in `own`."""
    if not isinstance(own, Mapping):
        return after if own == before else own
    kept = {name: value for name, value in after.items() if name in own or name not in before}
    return kept | {name: value for name, value in own.items() if before.get(name) != value}


def with_edits(job: Job) -> Pool:
    """Return the job's pool, with the edits made since it was last bound applied to all members."""
    pool = job.pool or Pool()
    before = next((m.spec for m in pool.members if m.site == job.site), None) or pool.spec
    if job.spec is before or job.spec == before:
        return pool

    def edited(spec: Spec) -> Spec:
        return Spec(*map(carried_over, job.spec, before, spec))

    members = (each._replace(spec=each.spec and edited(each.spec)) for each in pool.members)
    return pool._replace(spec=edited(pool.spec), members=tuple(members))


def as_at(job: Job, site: Site) -> Job:
    """Return the job as it is on one member of its pool, or with `HERE`, at home."""
    pool = with_edits(job)
    member = next((each for each in pool.members if each.site == site), Member(place=pool.place))
    job = job._replace(
        remote=site.remote,
        backend=site.backend,
        spec=member.spec or pool.spec,
        place=member.place,
        pool=pool,
    )
    return job._replace(run_dir=run_dir_of(job))


def at_home(job: Job) -> Job:
    """Return a pool's job without what its present member has added. Others stay as they are."""
    return as_at(job, HERE) if job.pool else job


def bound(job: Job, site: Site) -> Job:
    """Move a job that no backend has. It leaves home only once its `wait_for` has held."""
    if job.pool is None or site == job.site:
        return job
    if site != HERE and (job.batch_wait_for or job.spec.wait_for):
        job = job._replace(batch_wait_for=(), spec=job.spec._replace(wait_for=()))
    return as_at(with_stay(job), site)


def with_stay(job: Job) -> Job:
    """Note where its attempts so far have left files, for `logs`, `pull` and `clean`."""
    ran = len(job.attempts) - 1
    if ran == (job.stays[-1].last_attempt if job.stays else 0):
        return job
    stay = Stay(job.remote, job.backend, job.run_dir, job.spec, job.place, ran)
    return job._replace(stays=(*job.stays, stay))


def with_member(job: Job, site: Site, **changes: Any) -> Job:
    """Change what the job knows of one member. Its home counts as one."""
    if job.pool is None:
        return job
    pool = job.pool
    members = (each._replace(**changes) if each.site == site else each for each in pool.members)
    place = changes.get("place")
    pool = pool._replace(members=tuple(members), place=(site == HERE and place) or pool.place)
    return job._replace(pool=pool, place=(site == job.site and place) or job.place)


def on_each_member(job: Job) -> Iterator[Job]:
    """Yield the job as it is at home and on each member that has its code."""
    sites = [each.site for each in job.pool.members if each.ready] if job.pool else []
    return (as_at(job, site) for site in dict.fromkeys([HERE, *sites]) if job.pool)


def in_each_place(jobs: Iterable[Job]) -> list[Job]:
    """List the jobs, and a pool's once more for each other place that has its code."""
    return [
        view
        for job in jobs
        for view in (job, *(each for each in on_each_member(job) if each.site != job.site))
    ]
