"""Saving what became of jobs: what a backend saw, and what each ended job's log adds."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from jobterm.backends.base import capabilities
from jobterm.core import clock, transitions
from jobterm.core.errors import ActionFailed
from jobterm.core.graph import has_edges
from jobterm.core.job import ACTIVE, ENDED, LIVE, Job
from jobterm.core.logs.summary import MAX_FEED, LogSummary
from jobterm.core.observation import Observation
from jobterm.core.reconcile import reconcile
from jobterm.core.resolve import work_dir
from jobterm.core.rows import Row, row_of
from jobterm.core.store.store import DamagedJob, NoSuchJob
from jobterm.runner.context import Context
from jobterm.runner.log_tracker import Failure, LogTracker, failures_among, final_fields
from jobterm.runner.metrics.summaries import is_silent

if TYPE_CHECKING:
    from jobterm.runner.metrics.histories import Histories

_ROUNDS_AT_THE_END = 2  # files that were found only now, and one that was rewritten


def record(
    context: Context,
    jobs: Sequence[Job],
    seen: Mapping[int, Observation],
    tracker: LogTracker | None = None,
    foreign: Sequence[Row] = (),
) -> list[Job]:
    """Save observations of one site's jobs. Return the jobs that changed, as they now are.

    With `tracker`, one call reads on in their logs and in those of the `foreign` jobs.
    """
    seen = {
        job.id: seen[job.id]
        for job in jobs
        if job.id in seen and _is_worth_saving(job, seen[job.id])
    }
    tokens, now = {job.id: job.attempt.token for job in jobs}, clock.now()
    ran = (job for job in jobs if tracker and _has_run(job, seen.get(job.id)))
    speaking = {job.id: job for job in ran if not is_silent(job)}
    histories = _histories(context, list(speaking.values()), seen, now)
    summaries = _read_logs(jobs, seen, tracker, histories, foreign) if tracker else {}

    def folded(job: Job) -> Job:
        # The job may have ended and been resumed since it was looked at.
        if job.attempt.token != tokens[job.id]:
            return job
        summary = summaries.get(job.id) if job.state not in ENDED else None
        if summary and histories and not job.attempt.stop and (reason := histories.failure(job)):
            job = job.with_attempt(stop_as="failed", stop_reason=reason)
        after = reconcile(job, _as_stored(job, seen[job.id]), now)
        if summary and after.state in ENDED:
            after = after._replace(**final_fields(summary))
            return histories.onto_ended(after) if histories and job.id in speaking else after
        return after

    looked_at = ((job, folded(job)) for job in jobs if job.id in seen)
    changing = {job.id: (job, after) for job, after in looked_at if after != job}

    def as_stored(job: Job) -> Job:
        before, after = changing[job.id]
        return after if job is before else folded(job)

    try:
        changed = context.store.update(changing, as_stored) if changing else []
    except (DamagedJob, NoSuchJob):
        readable = [job_id for job_id in changing if _is_readable(context, job_id)]
        changed = context.store.update(readable, as_stored)
    with suppress(DamagedJob, NoSuchJob):
        if histories:
            histories.stop_failing()
    return changed


def _histories(
    context: Context, jobs: Sequence[Job], seen: Mapping[int, Observation], now: float
) -> "Histories | None":
    """Choose whose metrics a poll reads. The runner's own thread completes the other ended ones."""
    if not jobs:
        return None
    from random import sample

    from jobterm.runner.metrics.histories import JOBS_AT_ONCE, Histories

    chosen = [job for job in jobs if job.spec.fail_if]
    rest = [job for job in jobs if not job.spec.fail_if]
    chosen += sample(rest, JOBS_AT_ONCE) if len(rest) > JOBS_AT_ONCE else rest
    as_seen = [reconcile(job, seen[job.id], now) if job.id in seen else job for job in chosen]
    return Histories(context, as_seen, stride=MAX_FEED)


def _is_readable(context: Context, job_id: int) -> bool:
    try:
        return bool(context.store.get(job_id))
    except (DamagedJob, NoSuchJob):
        return False


def _is_worth_saving(job: Job, seen: Observation) -> bool:
    """Leave out `queued` from a backend with no queue: it means only "not yet started"."""
    return seen.state != "queued" or capabilities(job.site).own_queue


def _as_stored(job: Job, seen: Observation) -> Observation:
    """Keep a job paused where its backend sees only that its processes are there."""
    if (
        job.state == "paused"
        and seen.state == "running"
        and not capabilities(job.site).reports_pauses
    ):
        return seen._replace(state="paused", reason=job.reason)
    return seen


def _read_logs(
    jobs: Sequence[Job],
    seen: dict[int, Observation],
    tracker: LogTracker,
    histories: "Histories | None",
    foreign: Sequence[Row],
) -> dict[int, LogSummary]:
    """Add to `seen` why each job failed, and return the log summaries of those that ended."""
    own = [_as_running(job, seen.get(job.id)) for job in jobs if _has_run(job, seen.get(job.id))]
    paths = {job.id: job.attempt.stderr or seen[job.id].stderr for job in jobs if job.id in seen}
    unexplained = [row for row in own if row.id in seen and _is_unexplained(seen[row.id])]
    failures = [Failure(r.key, paths[r.id] or r.log, seen[r.id].exit_code) for r in unexplained]
    ended = {row.key: row for row in own if row.id in seen and seen[row.id].state in ENDED}
    failures += failures_among(foreign)
    chunks = tracker.read([*own, *foreign], failures, ended, histories.spans() if histories else ())
    if histories:
        histories.take(chunks)
        with suppress(ActionFailed):
            histories.read_on(_ROUNDS_AT_THE_END, only_ended=True)
        histories.save()
    places = {job.id: job for job in jobs}
    for row in unexplained:
        reason = _with_frozen_hint(places[row.id], tracker.reasons[row.key])
        seen[row.id] = seen[row.id]._replace(reason=reason)
    return {row.id: tracker.of(row) for row in ended.values()}


def _with_frozen_hint(job: Job, reason: str) -> str:
    """Reword a missing file's error if the project has it: most often, git ignores it."""
    missing = re.search(
        r"No such file or directory: '([^']+)'|not found: (/\S+?)\.?(?: |$)", reason
    )
    if not (job.place.frozen and missing):
        return reason
    path = os.path.relpath(os.path.join(work_dir(job), missing[1] or missing[2]), job.place.frozen)
    if path.startswith("..") or not os.path.exists(os.path.join(job.place.project, path)):
        return reason
    return (
        f"{path} is in the project, but not in the job's copy, which leaves out what git ignores: "
        "name it in inputs and launch again"
    )


def _has_run(job: Job, seen: Observation | None) -> bool:
    if seen is None:
        return job.state in ACTIVE
    began = seen.started or job.attempt.started or seen.exit_code is not None
    return seen.state in ACTIVE or (seen.state in ENDED and bool(began))


def _as_running(job: Job, seen: Observation | None) -> Row:
    """Return the job's row at the attempt that was seen, which names the logs."""
    return row_of(reconcile(job, seen._replace(state="running"), 0) if seen else job)


def _is_unexplained(seen: Observation) -> bool:
    return seen.state == "failed" and not (seen.reason or seen.cause)


def with_earlier_results(context: Context, jobs: Sequence[Job]) -> Sequence[Job]:
    """Give jobs the files of those that they follow. Those for which that fails drop out."""
    if not any(job.shares_files and has_edges(job) for job in jobs):
        return jobs
    from jobterm.runner.results.onward import deliver

    failures = deliver(context, jobs)
    for why in set(failures.values()):
        _fail(context, [key for key in failures if failures[key] == why], why)
    return [job for job in jobs if job.id not in failures]


def with_environments(
    context: Context, jobs: Sequence[Job]
) -> tuple[list[Job], dict[int, dict[str, str]]]:
    """Load the jobs' launching environments. Jobs whose one is unreadable fail, and drop out."""
    environments = {}
    for batch_id in {job.batch_id for job in jobs}:
        try:
            environments[batch_id] = context.store.environment(batch_id)
        except DamagedJob as error:
            _fail(context, [job.id for job in jobs if job.batch_id == batch_id], str(error))
    return [job for job in jobs if job.batch_id in environments], environments


def _fail(context: Context, ids: list[int], reason: str) -> None:
    now = clock.now()

    def failed(job: Job) -> Job:
        return transitions.end_unstarted(job, "failed", reason, now) if job.state in LIVE else job

    context.store.update(ids, failed)
