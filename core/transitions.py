"""The changes that users and the runner make to a job. One that does not apply changes nothing."""

import os
from typing import Literal

from jobterm.core.job import ACTIVE, LIVE, WAITING, Attempt, Job, State

# Of the folders on remotes. A batch gets it at its launch, and keeps it through every attempt.
FOLDER_VERSION = 2
_BEING_CANCELLED, NOT_CANCELLED_YET = "being cancelled", "not cancelled yet: "


def new_token() -> str:
    return os.urandom(8).hex()


def next_token(token: str) -> str:
    """Derive a new token from the last, so that transitions stay pure."""
    stem, _, count = token.partition("x")
    return f"{stem}x{int(count or 0) + 1}"


def earlier_tokens(token: str) -> list[str]:
    """List the tokens that `next_token` went through on its way to this one."""
    stem, _, count = token.partition("x")
    return [f"{stem}x{number}" if number else stem for number in range(int(count or 0))]


def start(job: Job, gpu_ids: tuple[int, ...], now: float, clock: float) -> Job:
    if job.state != "queued":
        return job
    started = job.with_attempt(submit_attempted=True, gpu_ids=gpu_ids, started=now, clock=clock)
    return started._replace(state="running", reason="")


def unstart(job: Job, token: str) -> Job:
    """Take back the start of an attempt whose script was never written, so cannot have run."""
    if job.state != "running" or job.attempt.token != token or job.attempt.stop:
        return job
    back = job.with_attempt(submit_attempted=False, gpu_ids=(), started=None, clock=None, handle={})
    return back._replace(state="queued")


def end_unstarted(
    job: Job, state: Literal["cancelled", "skipped", "failed"], reason: str, now: float
) -> Job:
    ended = job.with_attempt(outcome=state, reason=reason, ended=now)
    return ended._replace(state=state, reason=reason, holder="")


def cancel(job: Job, now: float, signal: str = "TERM") -> Job:
    """Cancel a job. One that a backend may hold only gets the intent; the backend ends it."""
    if job.state not in LIVE:
        return job
    if job.state in WAITING and (not job.attempt.submit_attempted or job.holder == "dependency"):
        return end_unstarted(job, "cancelled", "cancelled by you before it started", now)
    return job.with_attempt(stop="cancel", stop_signal=signal)._replace(reason=_BEING_CANCELLED)


def stop_refused(job: Job, why: str) -> Job:
    """Note why a cancel has not reached the job, or with no reason, that it has."""
    if job.state not in LIVE or not job.reason.startswith((_BEING_CANCELLED, NOT_CANCELLED_YET)):
        return job
    return job._replace(reason=f"{NOT_CANCELLED_YET}{why}" if why else _BEING_CANCELLED)


def stop_early(job: Job, outcome: State, reason: str) -> Job:
    """Stop a running job for what its metrics say. To its backend this is a cancel."""
    if job.state not in ACTIVE or job.attempt.stop:
        return job
    stopping = cancel(job, 0).with_attempt(stop_as=outcome, stop_reason=reason)
    return stopping._replace(reason=f"being stopped: {reason}")


def time_out(job: Job) -> Job:
    if job.state not in ACTIVE or job.attempt.stop:
        return job
    stopping = job.with_attempt(stop="timeout", stop_signal="TERM")
    return stopping._replace(reason="being stopped at its time limit")


def hold(job: Job) -> Job:
    if job.state != "queued":
        return job
    return job._replace(state="held", holder="user", reason="held by you")


def release(job: Job) -> Job:
    return job._replace(state="queued", holder="", reason="") if job.state == "held" else job


def pause(job: Job, clock: float) -> Job:
    if job.state != "running":
        return job
    return job.with_attempt(paused_at=clock)._replace(state="paused", reason="paused by you")


def unpause(job: Job, clock: float) -> Job:
    """Let a job go on. Time spent paused does not count against the time limit."""
    if job.state != "paused":
        return job
    attempt = job.attempt
    if attempt.clock is not None and attempt.paused_at is not None:
        job = job.with_attempt(clock=attempt.clock + clock - attempt.paused_at)
    return job.with_attempt(paused_at=None)._replace(state="running", reason="")


def requeue(
    job: Job, *, fresh: bool = False, automatic: Literal["", "retry", "auto_resume"] = ""
) -> Job:
    """Queue the job again. An attempt that never started is replaced and keeps its number."""
    last = job.attempt
    ran = last.started is not None
    following = Attempt(
        number=last.number + ran,
        token=next_token(last.token),
        fresh=fresh or (last.fresh and not ran),
        automatic=automatic,
        folder_version=last.folder_version,
    )
    if fresh:  # otherwise its history goes on
        job = job._replace(best_goal="", best_step=None, best_metrics={}, warnings=())
    return job._replace(
        state="queued",
        reason="",
        holder="",
        progress=None,
        metrics={},
        stale_metrics=None,
        sending=None,
        attempts=(*(job.attempts if ran else job.attempts[:-1]), following),
    )
