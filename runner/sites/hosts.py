"""A plain host's share of a poll: starting what the plan has given it, and tidying up."""

from collections.abc import Mapping, Sequence

from jobterm.backends.base import Submission
from jobterm.core.job import Attempt, Job, Site
from jobterm.core.machine import Machine
from jobterm.core.observation import Observation
from jobterm.core.resolve import is_discarded
from jobterm.runner.context import Context
from jobterm.runner.live_jobs import live_table
from jobterm.runner.sites.record import record, with_earlier_results, with_environments


def tend_host(
    context: Context, site: Site, jobs: Sequence[Job], seen: Mapping[int, Observation]
) -> Machine:
    """Start a host's due jobs, tidy up there, and return the host as it is.

    Call it under the site's lock, once `seen` is in the store.
    """
    backend = context.machine_backend(site.remote)
    tokens = {job.attempt.token for job in jobs if seen[job.id].state == "queued"}
    now = context.jobs(job.id for job in jobs)
    no_room = ""
    unstarted = [job for job in now if job.attempt.token in tokens and _is_due(job)]
    # An earlier start may still arrive there, so these must go to no other member of their pool.
    in_doubt = {job.id for job in unstarted if job.pool and job.attempt.handle}
    if ids := [job.id for job in with_earlier_results(context, unstarted)]:
        marked = context.store.update(ids, _marked_as_sent)
        due, environments = with_environments(context, list(filter(_is_due, marked)))
        answers = backend.submit(Submission(due, environments=environments))
        record(context, due, answers)
        if turned_away := [key for key, answer in answers.items() if answer.state == "queued"]:
            context.store.update(set(turned_away) - in_doubt, _waiting_again)
            no_room = max(answers[key].reason for key in turned_away)
    backend.discard([job for job in now if is_discarded(job)])
    machine = backend.capacity()
    # A job's `runs_dir` may be on another disk than the one that a look at the host tries.
    return machine._replace(disk_problem=machine.disk_problem or no_room)


def take_back_unsent(context: Context, site: Site) -> None:
    """Queue again the jobs that were started for a host that went silent before it got them."""
    mine = (site, context.machine_id, "running")
    rows = live_table(context).rows.values()
    jobs = context.jobs(row.id for row in rows if (row.site, row.machine, row.state) == mine)
    if unsent := [job.id for job in jobs if not job.attempt.handle]:
        context.store.update(unsent, _waiting_again)


def _is_due(job: Job) -> bool:
    return job.state == "running" and not job.attempt.stop


def _marked_as_sent(job: Job) -> Job:
    if not _is_due(job):
        return job
    return job.with_attempt(handle={**job.attempt.handle, "sent": "yes"})


def _waiting_again(job: Job) -> Job:
    """Undo a job's start. One that is being cancelled ends at the next poll instead."""
    last = job.attempt
    if not _is_due(job):
        return job
    untouched = Attempt(
        last.number, last.token, last.fresh, last.automatic, folder_version=last.folder_version
    )
    return job._replace(state="queued", reason="", attempts=(*job.attempts[:-1], untouched))
