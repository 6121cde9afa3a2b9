"""Acting on jobs. The queue is read first, so that an id never reaches a job that is not meant."""

from collections.abc import Sequence
from typing import cast

from jobterm.backends.base import Control
from jobterm.backends.condor import ads, editing, states, tools, updates
from jobterm.backends.condor.listing import CondorListing
from jobterm.backends.scheduler.dialect import Dialect
from jobterm.backends.scheduler.obstacles import not_in_queue, wrong_state
from jobterm.backends.scheduler.polling import look
from jobterm.core.job import Job


def control(dialect: Dialect, jobs: Sequence[Job], wanted: Control) -> dict[str, str]:
    if wanted.verb == "signal":
        return {job.ref: "HTCondor cannot send a running job a signal" for job in jobs}
    if wanted.verb == "reorder":
        jobs = [job._replace(queue_order=place) for place, job in enumerate(jobs)]
    sent = [job for job in jobs if job.attempt.scheduler_id and job.holder != "dependency"]
    transport, snapshot = dialect.session.transport, cast(CondorListing, look(dialect, sent))
    failures = {job.ref: why for job in sent if (why := _problem(job, snapshot, wanted))}
    targets = [job for job in sent if job.ref not in failures and snapshot.record(job)]
    if wanted.verb == "cancel":
        updates.announce_cancel(transport, jobs, snapshot, wanted)
    failures |= tools.run_commands(transport, tools.commands_for(targets, snapshot, wanted))
    if wanted.verb in ("edit", "reorder"):
        updates.rewrite(
            transport, [job for job in targets if job.ref not in failures], jobs, wanted
        )
    return failures


def _problem(job: Job, snapshot: CondorListing, wanted: Control) -> str:
    verb, ad = wanted.verb, snapshot.record(job)
    if verb == "reorder" and job.ref not in wanted.changed:
        return ""
    if why := snapshot.out_of_reach(job):
        return why
    if ad is None or ads.status(ad) in (ads.COMPLETED, ads.REMOVED):
        return not_in_queue(job, verb, "HTCondor")
    if problem := wrong_state(verb, states.sighting(ad, job.ref).state):
        return problem
    return editing.obstacle(job, ad, wanted) if verb == "edit" else ""
