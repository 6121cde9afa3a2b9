"""Bringing home the results of a pool's jobs as they end."""

from collections.abc import Sequence

from jobterm.core.job import Job
from jobterm.core.pools import results_are_due
from jobterm.runner import problems
from jobterm.runner.context import Context
from jobterm.runner.results.fetch import fetch

# A file that a job still writes comes when that job ends.
_PASSING = ("it changed while it was being fetched", "the file here changed meanwhile")


def bring_home(context: Context, ids: Sequence[int], running: Sequence[int]) -> None:
    """Fetch what these jobs of one remote have made, beside others that are `running` there.

    Raises ActionFailed if it must be tried again. Other trouble is left for the next listing.
    """
    jobs = [job for job in context.jobs(ids) if results_are_due(job)]
    if not jobs:
        return
    remote, tokens = jobs[0].remote, {job.id: job.attempt.token for job in jobs}
    pulled = fetch(context, jobs, writing=context.jobs(running))
    if remote in pulled.failures:
        raise pulled.failures[remote]
    said = [each for each in pulled.problems if not each.endswith(_PASSING)]
    said += [each for each in pulled.notes if each.startswith("replaced ")]
    if said:
        problems.report(context, f"pulled from {remote}", f"pulling job {jobs[0].id}: {said[0]}")

    def fetched(job: Job) -> Job:
        return job.with_attempt(fetched=True) if job.attempt.token == tokens[job.id] else job

    context.store.update(tokens, fetched)
