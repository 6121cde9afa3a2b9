"""Passing an order on to the backends that have the jobs, and keeping the store in step."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext

from jobterm.actions.context import Context
from jobterm.actions.runner.handle import wake
from jobterm.actions.sites.status import site_lock
from jobterm.backends.base import Control
from jobterm.core.errors import ActionFailed
from jobterm.core.job import ACTIVE, HERE, WAITING, Job, Site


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
        failures |= _tell_site(context, there, control, transition)
        if dropped := _just_dropped(context, [job for job in there if job.ref in failures]):
            for job in dropped:
                del failures[job.ref]
            failures |= _tell_site(context, dropped, control, transition)
    if any(job.id for job in jobs):
        wake(context)
    return failures


def _tell_site(
    context: Context, jobs: list[Job], control: Control, transition: Callable[[Job], Job] | None
) -> dict[str, str]:
    site = jobs[0].site
    # A silent host keeps its lock for long, and knows nothing of its waiting jobs.
    is_told = site.scheduled or (site != HERE and any(map(_backend_has, jobs)))
    with site_lock(context, site) if is_told else nullcontext():
        failures = _send(context, site, jobs, control)
        if transition and (ids := [j.id for j in jobs if j.id and j.ref not in failures]):
            context.store.update(ids, transition)
    return failures


def _just_dropped(context: Context, refused: Sequence[Job]) -> list[Job]:
    """Those that their scheduler has dropped behind a failure since the last poll."""
    ids = [job.id for job in refused if job.id and job.site.scheduled and job.state in WAITING]
    needy = [j for j in context.jobs(ids) if j.stop_on_failure or j.after_steps or j.after_ids]
    look_again(context, needy)
    now = context.jobs(job.id for job in needy)
    dropped = {job.id for job in now if job.state in WAITING and not _backend_has(job)}
    return [job for job in refused if job.id in dropped]


def _send(context: Context, site: Site, jobs: list[Job], control: Control) -> dict[str, str]:
    if site.scheduled:
        # With the lock held, it is final whether the scheduler has each job.
        stored = {job.id: job for job in context.jobs(job.id for job in jobs if job.id)}
        jobs = [
            job._replace(attempts=now.attempts, holder=now.holder)
            if (now := stored.get(job.id))
            else job
            for job in jobs
        ]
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
