"""What either scheduler's answer can mean for a job, and how long to wait when there is none."""

from jobterm.core.job import Job
from jobterm.core.observation import Observation

DROPPED = Observation("held", "a job that it needs did not succeed", holder="dependency")
TIMED_OUT = Observation("failed", "timeout: it reached its time limit", cause="timeout")
# Seconds that a scheduler's records and a shared filesystem may lag behind its queue.
_LAG = 120


def is_overdue(job: Job, now: float) -> bool:
    """Whether a job that has vanished has been missing for too long to hope for news."""
    since = job.attempt.handle.get("missing")
    return since is not None and now - float(since) >= _LAG


def note_missing(job: Job, now: float) -> Observation | None:
    """Leaves the job as it is, and records when it was first missed."""
    if "missing" in job.attempt.handle:
        return None
    return Observation(job.state, job.reason, handle={"missing": f"{now:.0f}"})


def forgotten_by(scheduler: str) -> str:
    return f"{scheduler} has forgotten it, and nothing says how it ended"
