"""Passing an order on to the backends that have the jobs, and keeping the store in step."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext

from jobterm.actions.context import Context
from jobterm.actions.runner.handle import wake
from jobterm.actions.sites.status import site_lock
from jobterm.backends.base import Control
from jobterm.core.errors import ActionFailed
from jobterm.core.job import ACTIVE, HERE, Job, Site


def tell(
    context: Context,
    jobs: Sequence[Job],
    control: Control,
    transition: Callable[[Job], Job] | None = None,
) -> dict[str, str]:
    """Returns why it failed, by ref. Each other job of jobterm's own gets the `transition`."""
    failures: dict[str, str] = {}
    for site in dict.fromkeys(job.site for job in jobs):
        there = [job for job in jobs if job.site == site]
        # A silent host keeps its lock for long, and knows nothing of its waiting jobs.
        is_told = site.scheduled or (site != HERE and any(map(_backend_has, there)))
        with site_lock(context, site) if is_told else nullcontext():
            failures |= _send(context, site, there, control)
            if transition and (ids := [j.id for j in there if j.id and j.ref not in failures]):
                context.store.update(ids, transition)
    if any(job.id for job in jobs):
        wake(context)
    return failures


def _send(context: Context, site: Site, jobs: list[Job], control: Control) -> dict[str, str]:
    if site.scheduled:
        # With the lock held, it is final whether the scheduler has been offered each job.
        stored = {job.id: job for job in context.jobs(job.id for job in jobs if job.id)}
        jobs = [job._replace(attempts=stored[job.id].attempts) if job.id else job for job in jobs]
    known = [job for job in jobs if _backend_has(job)]
    unsure = {
        job.ref: "its submission is not confirmed yet: try again after the next poll"
        for job in known
        # With a handle and no id, the backend has answered that it is keeping the job back.
        if site.scheduled and not (job.attempt.scheduler_id or job.attempt.handle)
    }
    known = [job for job in known if job.ref not in unsure]
    if not known:
        return unsure
    if site.scheduled:
        from jobterm.actions.live_jobs import live_table, peers_of

        control = control._replace(peers=peers_of(context, live_table(context).rows, known))
    try:
        return unsure | dict(context.backend(site).control(known, control))
    except ActionFailed as error:
        return unsure | {job.ref: str(error) for job in known}


def _backend_has(job: Job) -> bool:
    if not job.site.scheduled:
        return job.state in ACTIVE
    return not job.id or (job.attempt.offered and job.holder != "dependency")


def look_again(context: Context, jobs: Sequence[Job]) -> list[str]:
    """Poll the sites of jobs that the user has just acted on. Returns their problems."""
    problems = []
    for site in {job.site for job in jobs} - {HERE}:
        from jobterm.actions.sites.poll import poll_site

        problems.append(poll_site(context, site, force=True).problem)
    return list(filter(None, problems))
