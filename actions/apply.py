"""Applying an action to many jobs: which of them it fits, telling their backends, the result."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import nullcontext, suppress
from typing import NamedTuple

from jobterm.actions.view.job_view import JobView
from jobterm.backends.base import Control
from jobterm.core.errors import ActionFailed
from jobterm.core.job import ACTIVE, ENDED, HERE, LIVE, WAITING, Job, Site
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


class Done(NamedTuple):
    rows: list[Row]  # the jobs that it applied to, as they were before
    refused: dict[str, str]  # by ref: why it did not apply to the others
    notes: list[str]

    @staticmethod
    def of(rows: Sequence[Row], refused: Mapping[str, str], notes: Sequence[str] = ()) -> "Done":
        return Done([row for row in rows if row.ref not in refused], dict(refused), list(notes))

    def plus(self, other: "Done") -> "Done":
        return Done(self.rows + other.rows, self.refused | other.refused, self.notes + other.notes)


def sorted_out(
    rows: Sequence[Row], states: Collection[str], why_not: str
) -> tuple[list[Row], dict[str, str]]:
    """An action on a batch passes over the jobs that it is not for, unless those are all."""
    fitting = [row for row in rows if row.state in states]
    return fitting, {} if fitting else {row.ref: f"it is {row.state}: {why_not}" for row in rows}


def being_sent(jobs: Sequence[Job]) -> dict[str, str]:
    """Refusals, by ref. A change would be lost on arrival, and a release could run it twice."""
    return {job.ref: "it is being sent to another machine" for job in jobs if job.sending}


def catch_up_with(context: Context, rows: Sequence[Row]) -> bool:
    """Whether a scheduler had to be asked. If it is silent, the store stays as it is."""
    sites = {row.site for row in rows if row.id and row.scheduler_id and row.state in LIVE}
    sites = {site for site in sites if site.scheduled}
    for site in sites:
        from jobterm.runner.sites.poll import catch_up

        with suppress(ActionFailed), site_lock(context, site):
            catch_up(context, site)
        wake(context)
    return bool(sites)


def read_again(context: Context, rows: Sequence[Row]) -> list[Row]:
    view = JobView(context)
    view.load(row.id for row in rows if row.id)
    view.refresh()
    return [view.rows.get(row.key, row) for row in rows]


def fitting(
    context: Context, rows: Sequence[Row], states: Collection[str], why_not: str
) -> tuple[list[Row], dict[str, str]]:
    """As `sorted_out`, but no job is passed over for a state that it has left."""
    if catch_up_with(context, [row for row in rows if row.state not in states]):
        rows = read_again(context, rows)
    return sorted_out(rows, states, why_not)
