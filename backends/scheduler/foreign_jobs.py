"""Jobs that were submitted without jobterm."""

from jobterm.core.job import ENDED, Attempt, Job, Site
from jobterm.core.observation import Observation
from jobterm.core.reconcile import unexplained_failure


def other_job(site: Site, key: str, seen: Observation, starts: int, logs: tuple[str, str]) -> Job:
    """The job's state and last attempt. `logs` are its output and its errors."""
    over, reason = seen.state in ENDED, seen.reason or _default_reason(seen)
    attempt = Attempt(
        number=starts,
        submit_attempted=True,
        scheduler_id=key,
        host=seen.host,
        started=seen.started,
        ended=seen.ended,
        outcome=seen.state if over else None,
        cause=seen.cause,
        reason=reason if over else "",
        exit_code=seen.exit_code,
        log=logs[0],
        stderr=logs[1],
        usage=seen.usage,
    )
    return Job(
        state=seen.state,
        reason=reason,
        holder=seen.holder,
        remote=site.remote,
        backend=site.backend,
        attempts=(attempt,),
    )


def _default_reason(seen: Observation) -> str:
    """These jobs are never reconciled, which is where jobterm's own get theirs."""
    if seen.state == "failed":
        return unexplained_failure(seen.exit_code)
    return "cancelled" if seen.state == "cancelled" else ""
