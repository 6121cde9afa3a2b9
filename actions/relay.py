"""Passing an order on to the backends that have the jobs, and keeping the store in step."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress

from jobterm.backends.base import Control
from jobterm.core.errors import ActionFailed
from jobterm.core.job import ACTIVE, ENDED, HERE, WAITING, Job, Site
from jobterm.core.rows import Row
from jobterm.core.sending import is_with_scheduler
from jobterm.runner.client import wake
from jobterm.runner.context import Context
from jobterm.runner.sites.status import site_lock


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
        failures, answered = _send(context, site, jobs, control)
        _save(context, [job for job in jobs if job.ref not in failures], transition)
        if answered and site.scheduled:
            refused = _as_they_are(context, [j for j in jobs if j.id and j.ref in failures])
            # One that was dropped behind a failure since the last poll is the store's to change.
            dropped = [job for job in refused if job.state in WAITING and not _backend_has(job)]
            _save(context, dropped, transition)
            failures |= {j.ref: f"it is {j.state} by now" for j in refused if j.state in ENDED}
            for job in dropped:
                del failures[job.ref]
    return failures


def _save(context: Context, jobs: Sequence[Job], transition: Callable[[Job], Job] | None) -> None:
    if transition and (ids := [job.id for job in jobs if job.id]):
        context.store.update(ids, transition)


def _as_they_are(context: Context, refused: Sequence[Job]) -> list[Job]:
    """A scheduler's refusal most often means that the store is behind it."""
    if refused:
        from jobterm.runner.sites.poll import catch_up

        with suppress(ActionFailed):
            catch_up(context, refused[0].site)
    return context.jobs(job.id for job in refused)


def _send(
    context: Context, site: Site, jobs: list[Job], control: Control
) -> tuple[dict[str, str], bool]:
    """The failures, and whether the backend answered."""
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
        return unsure, False
    if site.scheduled:
        from jobterm.runner.live_jobs import live_table, peers_of

        control = control._replace(peers=peers_of(context, live_table(context).rows, known))
    try:
        return unsure | dict(context.backend(site).control(known, control)), True
    except ActionFailed as error:
        return unsure | {job.ref: str(error) for job in known}, False


def _backend_has(job: Job) -> bool:
    if not job.site.scheduled:
        return job.state in ACTIVE
    return not job.id or is_with_scheduler(job)


def look_again(context: Context, jobs: Sequence[Job | Row]) -> list[str]:
    """Poll the sites of jobs that the user has just acted on. Returns their problems."""
    problems = []
    for site in {job.site for job in jobs} - {HERE}:
        from jobterm.runner.sites.poll import poll_site

        problems.append(poll_site(context, site, force=True).problem)
    return list(filter(None, problems))
