"""Folding what a backend saw into a job."""

from jobterm.core.job import ENDED, LIVE, Attempt, Job
from jobterm.core.observation import Observation
from jobterm.core.schedulers import RUNS_ONCE, leaves_order_to_jobterm
from jobterm.core.transitions import hold, requeue
from jobterm.core.units import spell_duration

_COPIED = ("exit_code", "started", "host", "gpu_ids", "scheduler_id", "log", "stderr", "container")
_FALLBACK_REASONS = {
    "cancelled": "cancelled outside jobterm",
    "lost": "it is gone, and nothing says how it ended",
    "held": "held in the scheduler",
    "paused": "suspended",
}
_KILLED_BY = {"USR1": (138, 158), "USR2": (140, 159)}  # exit codes on Linux and on macOS


def reconcile(job: Job, seen: Observation, now: float) -> Job:
    """Fold an observation into a job. An ended job never changes: only `resume` revives one."""
    if job.state not in LIVE or 0 < seen.attempt < job.attempt.number:
        return job
    job = _catch_up(job, seen, now)
    attempt = _noted(job.attempt, seen)
    if seen.state in ENDED:
        return _retried(_ended(job, attempt, seen, now))
    if seen.holder == "dependency" and attempt.stop:  # dropped before the cancel reached it
        return _ended(job, attempt, seen, now)
    if seen.holder == "dependency" and job.holder == "user" and not job.sending:
        return hold(requeue(job))  # it is submitted again later, and still on hold
    return job._replace(
        state=seen.state,
        reason=_live_reason(job, seen),
        holder=(seen.holder or job.holder or "scheduler") if seen.state == "held" else "",
        attempts=(*job.attempts[:-1], attempt),
    )


def unexplained_failure(exit_code: int | None) -> str:
    """Give the reason of a failed job until its log has been read."""
    return f"exit code {exit_code}" if exit_code else "it failed"


def _live_reason(job: Job, seen: Observation) -> str:
    if job.attempt.stop or (seen.state == job.state == "held" and job.holder == "user"):
        return job.reason
    if seen.state == "queued":
        return ""  # why a job waits changes by the minute, so it is shown and not stored
    return seen.reason or _FALLBACK_REASONS.get(seen.state, "")


def _noted(attempt: Attempt, seen: Observation) -> Attempt:
    news = {name: value for name in _COPIED if (value := getattr(seen, name)) not in (None, "", ())}
    if seen.handle:
        news["handle"] = {**attempt.handle, **seen.handle} if attempt.handle else seen.handle
    if seen.usage:
        news["usage"] = seen.usage
    return attempt._replace(**news)


def _catch_up(job: Job, seen: Observation, now: float) -> Job:
    """Close the attempts that a scheduler has ended and followed with another."""
    earlier = {each.attempt: each for each in seen.earlier}
    while job.attempt.number < seen.attempt:
        past = job.attempt
        end = earlier.get(past.number, Observation("failed", "requeued by the scheduler"))
        closed = _closed(job, _noted(past, end)._replace(stop="", stop_as=None), end, now)
        following = Attempt(
            number=past.number + 1,
            token=past.token,
            automatic="auto_resume" if end.cause else "retry",
            submit_attempted=True,
            scheduler_id=past.scheduler_id,
            handle=past.handle,
            stop=past.stop,
            stop_signal=past.stop_signal,
            stop_as=past.stop_as,
            stop_reason=past.stop_reason,
            folder_version=past.folder_version,
        )
        job = job._replace(attempts=(*job.attempts[:-1], closed, following))
    return job


def _ended(job: Job, attempt: Attempt, seen: Observation, now: float) -> Job:
    closed = _closed(job, attempt, seen, now)
    return job._replace(
        state=closed.outcome or seen.state,
        reason=closed.reason,
        holder="",
        attempts=(*job.attempts[:-1], closed),
    )


def _closed(job: Job, attempt: Attempt, seen: Observation, now: float) -> Attempt:
    """End an attempt. A backend reports `done` only if it ended before a stop reached it."""
    state, cause, reason = seen.state, seen.cause, seen.reason
    if attempt.stop_as and (state != "done" or attempt.stop_as == "failed"):
        state, cause, reason = attempt.stop_as, "", attempt.stop_reason
    elif state != "done" and attempt.stop == "cancel":
        state, cause, reason = "cancelled", "", "cancelled by you"
    elif state != "done" and "timeout" in (attempt.stop, cause):
        state, cause, reason = "failed", "timeout", _timeout_reason(job, seen.exit_code)
    elif state == "failed" and not reason:
        reason = unexplained_failure(seen.exit_code)
    elif state == "failed":
        from jobterm.core.logs.advice import fitted

        reason = fitted(reason, job.spec)
    return attempt._replace(
        outcome=state,
        cause=cause,
        reason=reason or _FALLBACK_REASONS.get(state, ""),
        ended=max(seen.ended or now, attempt.started or 0),  # clocks jump, and differ
    )


def _timeout_reason(job: Job, exit_code: int | None) -> str:
    warn = job.spec.warn
    if warn and exit_code in _KILLED_BY.get(warn.signal, ()):
        return f"timeout: its warning, SIG{warn.signal}, killed it; handle that, or drop `warn`"
    limit = f" of {spell_duration(job.spec.time)}" if job.spec.time else ""
    return f"timeout: it reached its time limit{limit}; resume it with a longer --time"


def _retried(job: Job) -> Job:
    """Queue a retry, if one is due. A scheduler that keeps the order adds attempts by itself."""
    if job.state not in ("failed", "lost") or job.attempt.stop_as:
        return job
    by_jobterm = (
        job.spec.pack or RUNS_ONCE in job.attempt.handle or leaves_order_to_jobterm(job.backend)
    )
    if job.site.scheduled and not (job.attempt.started and by_jobterm):
        return job
    if job.attempt.cause:
        if _added(job, "auto_resume") < job.spec.auto_resume:
            return requeue(job, automatic="auto_resume")
    elif job.state == "failed" and _added(job, "retry") < job.spec.retries:
        return requeue(job, automatic="retry")
    return job


def _added(job: Job, kind: str) -> int:
    """Count attempts of this kind since the user last launched or resumed the job."""
    count = 0
    for attempt in reversed(job.attempts):
        if not attempt.automatic:
            break
        count += attempt.automatic == kind
    return count
