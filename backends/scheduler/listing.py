"""A scheduler's answer to a poll, in the one shape that the engine reads."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from jobterm.backends.script.status import Status
from jobterm.core.job import ENDED, Attempt, Job, Site, State
from jobterm.core.observation import Observation
from jobterm.core.reconcile import unexplained_failure
from jobterm.core.spec import EMPTY

DROPPED = Observation("held", "a job that it needs did not succeed", holder="dependency")
TIMED_OUT = Observation("failed", "timeout: it reached its time limit", cause="timeout")
MARKED = "marked"  # in a foreign job's handle: some jobterm has submitted it
PARENT = "parent"  # likewise: the array id of the job that has submitted it
LAG = 120  # seconds that a scheduler's records and a shared filesystem may be behind its queue


class Live(NamedTuple):
    """A job that the scheduler still has."""

    state: State
    record: Any = None  # the dialect's own


class Report(NamedTuple):
    """What the scheduler says of one job. Most need to give only `word`."""

    # Live or ended, or None if it does not know the job. An ending with no exit code means that
    # the scheduler ended the job, and it then stands over all that the job says but a success.
    word: Observation | None
    runs: Sequence[Observation] = ()  # each time it started the job, the oldest first
    restarts: int = 0  # how many runs came before the one that `word` is about
    counted: bool = False  # each run is an attempt; if not, attempts and runs are paired by time
    clearing_up: bool = False  # though the job is live, a success is final
    must_agree: bool = False  # a success counts only if the scheduler reports one too
    log_prefix: str = ""  # with its number, an attempt's log, where that is not in its folder
    # For a job that it does not know:
    lag: float | None = LAG  # how long to wait for news; None while its records cannot be read
    presumed: Observation | None = None  # what to say then, in place of `lost`


class Listing(ABC):
    """One look at a scheduler."""

    now: float  # by the cluster's clock
    requeued = Observation("failed", "requeued by the scheduler")  # ends a run that says nothing

    def out_of_reach(self, job: Job) -> str:
        """Say why this look tells nothing of a job, or return "" if it does."""
        return ""

    @abstractmethod
    def report(self, job: Job, begun: int) -> Report | None:
        """Report on a job, `begun` of whose attempts have left notes. None leaves it as it is."""

    def live(self, job: Job) -> Live | None:
        """Find a job that can still be acted on. Never one that only has the same id."""
        word = report.word if (report := self.report(job, 0)) else None
        return Live(word.state) if word and word.state not in ENDED else None

    def noted_ending(self, status: Status) -> Observation | None:
        """Read what the starter's hooks noted of why the scheduler ended an attempt."""
        return None

    @abstractmethod
    def foreign_jobs(self, own: Sequence[Job]) -> list[Job]:
        """List the user's jobs other than these, each made by `foreign_job`."""

    def find(self, scheduler_id: str) -> list[Job]:
        """List the jobs that an id stands for, from the answer to `Dialect.lookup_script`."""
        return [job for job in self.foreign_jobs(()) if job.attempt.scheduler_id == scheduler_id]

    def details(self, job: Job) -> Mapping[str, str]:
        """Tell what more that answer has on a job. Empty values are left out."""
        return {}


def foreign_job(
    site: Site, key: str, seen: Observation, starts: int = 1, *, marked: bool = False, **fields: Any
) -> Job:
    """Build a job that was submitted without jobterm. It has no id; `fields` are the Job's."""
    over, reason = seen.state in ENDED, seen.reason
    # These jobs are never reconciled, which is where jobterm's own get a default reason.
    if not reason and seen.state in ("failed", "cancelled"):
        reason = unexplained_failure(seen.exit_code) if seen.state == "failed" else "cancelled"
    attempt = Attempt(
        number=starts,
        submit_attempted=True,
        scheduler_id=key,
        handle={MARKED: ""} if marked else EMPTY,
        host=seen.host,
        started=seen.started,
        ended=seen.ended,
        outcome=seen.state if over else None,
        cause=seen.cause,
        reason=reason if over else "",
        exit_code=seen.exit_code,
        log=seen.log,
        stderr=seen.stderr,
        usage=seen.usage,
    )
    fields |= {"remote": site.remote, "backend": site.backend}
    return Job(state=seen.state, reason=reason, holder=seen.holder, attempts=(attempt,), **fields)
