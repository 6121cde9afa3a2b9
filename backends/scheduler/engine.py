"""The backend for every scheduler. See `Backend` for what each call promises."""

from collections.abc import Mapping, Sequence

from jobterm.backends.base import Capacity, Control, Poll, ScriptFacts, SiteFact, Submission
from jobterm.backends.scheduler import ledger, polling, submit, versions
from jobterm.backends.scheduler.control import give_order
from jobterm.backends.scheduler.dialect import Dialect
from jobterm.backends.scheduler.keys import refused_keys
from jobterm.core.job import Job
from jobterm.core.observation import Observation
from jobterm.core.sending import alone
from jobterm.core.spans import Chunk, Span


class SchedulerBackend:
    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect

    def refusals(self, job: Job) -> dict[str, str]:
        dialect, job = self._dialect, alone(job)
        return refused_keys(job, dialect.keys, dialect.title) | dialect.refusals(job)

    def inspect_script(self, job: Job) -> ScriptFacts:
        return self._dialect.inspect_script(job)

    def preview(self, submission: Submission) -> str:
        return submit.preview(
            self._dialect, submission._replace(jobs=[*map(alone, submission.jobs)])
        )

    def submit(self, submission: Submission) -> Mapping[int, Observation]:
        ours = submission._replace(jobs=_to_handle(submission.jobs))
        return submit.submit(self._dialect, ours) | versions.left_as_they_are(submission.jobs)

    def observe(self, jobs: Sequence[Job]) -> Poll:
        return self._observe(jobs, foreign=True)

    def observe_own(self, jobs: Sequence[Job]) -> Mapping[int, Observation]:
        return self._observe(jobs, foreign=False).seen

    def _observe(self, jobs: Sequence[Job], *, foreign: bool) -> Poll:
        poll = polling.observe(self._dialect, _to_handle(jobs), foreign=foreign)
        unsent = ledger.follow_unsent(self._dialect, _to_handle(jobs))
        return poll._replace(seen={**poll.seen, **unsent, **versions.left_as_they_are(jobs)})

    def find(self, scheduler_id: str) -> Sequence[Job]:
        return polling.find(self._dialect, scheduler_id)

    def details(self, job: Job) -> Mapping[str, str]:
        return polling.details(self._dialect, job)

    def control(self, jobs: Sequence[Job], control: Control) -> Mapping[str, str]:
        failures = give_order(self._dialect, _to_handle(jobs), control)
        return failures | versions.out_of_reach(jobs)

    def capacity(self) -> Sequence[Capacity]:
        return self._dialect.capacity()

    def expected_waits(self, jobs: Sequence[Job]) -> Sequence[float | None]:
        return self._dialect.expected_waits(jobs)

    def checkup(self, root: str) -> Sequence[SiteFact]:
        return self._dialect.checkup(root)

    def choices(self) -> Mapping[str, Sequence[str]]:
        return self._dialect.choices()

    def read_log(self, spans: Sequence[Span]) -> list[Chunk | None]:
        return self._dialect.read_log(spans)


def _to_handle(jobs: Sequence[Job]) -> list[Job]:
    return [alone(job) for job in versions.readable(jobs)]
