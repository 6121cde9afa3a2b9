"""Applying an action to many jobs: which of them it fits, telling their backends, the result."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from typing import NamedTuple

from jobterm.actions.view.job_view import JobView
from jobterm.backends.base import Control, capabilities
from jobterm.core.errors import ActionFailed
from jobterm.core.job import ACTIVE, ADOPTED, ENDED, HERE, LIVE, WAITING, Job
from jobterm.core.rows import Row
from jobterm.core.sending import is_with_scheduler
from jobterm.runner.client import wake
from jobterm.runner.context import Context
from jobterm.runner.live_jobs import live_table, peers_of
from jobterm.runner.sites.status import site_lock

Transition = Callable[[Job], Job]


class Done(NamedTuple):
    rows: list[Row]  # the jobs that it applied to, as they were before
    refused: dict[str, str]  # by ref: why it did not apply to the others
    notes: list[str]

    @staticmethod
    def of(rows: Sequence[Row], refused: Mapping[str, str], notes: Sequence[str] = ()) -> "Done":
        return Done([row for row in rows if row.ref not in refused], dict(refused), list(notes))

    def plus(self, other: "Done") -> "Done":
        return Done(self.rows + other.rows, self.refused | other.refused, self.notes + other.notes)

    def refs_by_reason(self) -> dict[str, list[str]]:
        refs: dict[str, list[str]] = {}
        for ref, why in self.refused.items():
            refs.setdefault(why, []).append(ref)
        return refs


def sorted_out(
    rows: Sequence[Row], states: Collection[str], why_not: str
) -> tuple[list[Row], dict[str, str]]:
    """Keep the jobs in these states. The rest are passed over, or refused if they are all."""
    fitting = [row for row in rows if row.state in states]
    if not fitting:
        return [], {row.ref: f"it is {row.state}: {why_not}" for row in rows}
    refused = adopted_away(fitting)
    return [row for row in fitting if row.ref not in refused] if refused else fitting, refused


def adopted_away(jobs: Iterable[Job | Row]) -> dict[str, str]:
    """Refuse the jobs that only another machine can steer."""
    why = "{} has {} it: do this there, or take it over with `jobterm adopt --remote {}`"
    return {
        job.ref: why.format(
            job.machine_name, "adopted" if job.id else "launched", job.remote or "local"
        )
        for job in jobs
        if job.machine == ADOPTED or not (job.id or capabilities(job.site).own_queue)
    }


def being_sent(jobs: Sequence[Job]) -> dict[str, str]:
    """Refuse jobs in transit: a change would be lost on arrival, and a release could run twice."""
    return {job.ref: "it is being sent to another machine" for job in jobs if job.sending}


def catch_up_with(context: Context, rows: Sequence[Row]) -> bool:
    """Poll these jobs' schedulers, as the store can be a poll behind. Tell whether any has one.

    If a scheduler is silent, the store stays as it is.
    """
    sites = {row.site for row in rows if row.id and row.scheduler_id and row.state in LIVE}
    for site in sites:
        from jobterm.runner.sites.poll import catch_up

        with suppress(ActionFailed), site_lock(context, site):
            catch_up(context, site)
        wake(context)
    return bool(sites)


def with_adoptions_known(context: Context, rows: Sequence[Row]) -> Sequence[Row]:
    """Ask the jobs' sites whether another machine has taken them over, and read them again."""
    if not any(row.id and row.site != HERE for row in rows):
        return rows
    from jobterm.runner.sites.sharing import hear_of_adoptions

    return read_again(context, rows) if hear_of_adoptions(context, rows) else rows


def read_again(context: Context, rows: Sequence[Row]) -> list[Row]:
    view = JobView(context)
    view.load(row.id for row in rows if row.id)
    view.refresh()
    return [view.rows.get(row.key, row) for row in rows]


def fitting(
    context: Context, rows: Sequence[Row], states: Collection[str], why_not: str
) -> tuple[list[Row], dict[str, str]]:
    """Keep the jobs in these states, asking schedulers before any job is passed over."""
    if catch_up_with(context, [row for row in rows if row.state not in states]):
        rows = read_again(context, rows)
    return sorted_out(rows, states, why_not)


def tell(
    context: Context, jobs: Sequence[Job], control: Control, transition: Transition | None = None
) -> dict[str, str]:
    """Pass an order to the jobs' backends, and return why it failed, by ref.

    Each of jobterm's own jobs for which it did not fail gets the `transition`.
    """
    failures: dict[str, str] = {}
    for site in dict.fromkeys(job.site for job in jobs):
        there = [job for job in jobs if job.site == site]
        tell_site = _tell_scheduler if capabilities(site).own_queue else _tell_machine
        failures |= tell_site(context, there, control, transition)
    if any(job.id for job in jobs):
        wake(context)
    return failures


def _tell_machine(
    context: Context, jobs: list[Job], control: Control, transition: Transition | None
) -> dict[str, str]:
    """Pass an order to a backend that knows only of its running jobs."""
    site, running = jobs[0].site, [job for job in jobs if job.state in ACTIVE]
    # A silent host keeps its lock for long, so waiting jobs are changed without it.
    with site_lock(context, site) if running and site != HERE else nullcontext():
        failures, _ = _send(context, running, control)
        _save(context, [job for job in jobs if job.ref not in failures], transition)
    return failures


def _tell_scheduler(
    context: Context, jobs: list[Job], control: Control, transition: Transition | None
) -> dict[str, str]:
    """Pass an order to a backend that has waiting jobs too, and may be ahead of the store."""
    from jobterm.runner.sites.poll import catch_up

    with site_lock(context, site := jobs[0].site):
        known, failures = _with_their_scheduler(context, jobs)
        peers = peers_of(context, live_table(context).rows, known) if known else ()
        refusals, answered = _send(context, known, control._replace(peers=peers))
        failures |= refusals
        _save(context, [job for job in jobs if job.ref not in failures], transition)
        ids = [job.id for job in jobs if job.id and job.ref in failures]
        if not (answered and ids):
            return failures
        with suppress(ActionFailed):  # a refusal most often means that the store is behind
            catch_up(context, site)
        refused = context.jobs(ids)
        # One that was dropped behind a failure since the last poll is the store's to change.
        dropped = [job for job in refused if job.state in WAITING and not is_with_scheduler(job)]
        _save(context, dropped, transition)
    failures |= {job.ref: f"it is {job.state} by now" for job in refused if job.state in ENDED}
    for job in dropped:
        del failures[job.ref]
    return failures


def _with_their_scheduler(context: Context, jobs: list[Job]) -> tuple[list[Job], dict[str, str]]:
    """Find the jobs that the scheduler surely has, and refuse those that it only may have.

    Call it under the site's lock, where the store's word on that is final.
    """
    stored = {job.id: job for job in context.jobs(job.id for job in jobs if job.id)}
    known, unsure = [], {}
    for job in jobs:
        if now := stored.get(job.id):
            job = job._replace(attempts=now.attempts, holder=now.holder)
            if not is_with_scheduler(job):
                continue
        # With a handle and no id, the backend has answered that it is keeping the job back.
        if job.attempt.scheduler_id or job.attempt.handle:
            known.append(job)
        else:
            unsure[job.ref] = "its submission is not confirmed yet: try again after the next poll"
    return known, unsure


def _send(context: Context, jobs: list[Job], control: Control) -> tuple[dict[str, str], bool]:
    """Call the jobs' backend. Return the failures by ref, and whether it answered."""
    if not jobs:
        return {}, False
    try:
        return dict(context.backend(jobs[0].site).control(jobs, control)), True
    except ActionFailed as error:
        return {job.ref: str(error) for job in jobs}, False


def _save(context: Context, jobs: Sequence[Job], transition: Transition | None) -> None:
    if transition and (ids := [job.id for job in jobs if job.id]):
        context.store.update(ids, transition)


def look_again(context: Context, jobs: Sequence[Job | Row]) -> list[str]:
    """Poll the sites of jobs that the user has just acted on. Returns their problems."""
    problems = []
    for site in {job.site for job in jobs} - {HERE}:
        from jobterm.runner.sites.poll import poll_site

        problems.append(poll_site(context, site, force=True).problem)
    return list(filter(None, problems))
