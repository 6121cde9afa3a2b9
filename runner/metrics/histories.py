"""Jobs' metric histories, which any process may read on in. Each is a file beside its job's."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import count, islice
from typing import Any

from jobterm.core import transitions
from jobterm.core.errors import JobtermError
from jobterm.core.job import ACTIVE, ENDED, Job
from jobterm.core.logs.warnings import OUTDATED
from jobterm.core.metrics.goal import guess_goal, parse_goal
from jobterm.core.metrics.history import History, decode
from jobterm.core.spans import Chunk, Span
from jobterm.core.store import disk
from jobterm.core.store.rowcache import signature
from jobterm.runner.context import Context
from jobterm.runner.metrics.reader import Round, attempt_to_read
from jobterm.runner.metrics.summaries import history_path, merged_metrics

JOBS_AT_ONCE = 200
_BYTES_A_ROUND = 8 << 20
_STRIDE = 1 << 20


class Histories:
    """The histories of some jobs of one site. Each round of reading is one round trip."""

    def __init__(
        self,
        context: Context,
        jobs: Sequence[Job],
        *,
        stride: int = _STRIDE,
        pause: Callable[[], object] = lambda: None,
    ) -> None:
        """`stride` is the most to read of a file in a round. `pause` is called between lines."""
        self._context, self._stride, self._pause = context, stride, pause
        self._jobs = {job.ref: job for job in jobs}
        self._versions = {job.ref: self._version(job) for job in jobs}
        self._histories = {job.ref: self._load(job) for job in jobs}
        self._behind = list(jobs)
        self._rounds: list[Round] = []
        self._changed: set[str] = set()

    def of(self, job: Job) -> History:
        return self._histories[job.ref]

    def is_whole(self, job: Job) -> bool:
        return job.ref in self._jobs and attempt_to_read(self._jobs[job.ref], self.of(job)) is None

    def summary(self, job: Job) -> dict[str, Any]:
        return self.of(job).summary(job.spec.goal, job.spec.fail_if)

    def spans(self) -> list[Span]:
        """Begin a round. `take` ends it."""
        limit = max(1 << 14, min(self._stride, _BYTES_A_ROUND // max(1, len(self._behind))))
        self._rounds = [
            Round(job, self.of(job), attempt, limit)
            for job in self._behind
            if (attempt := attempt_to_read(job, self.of(job)))
        ]
        return [span for each in self._rounds for span in each.spans]

    def take(self, chunks: Iterable[Chunk | None]) -> None:
        answers = iter(chunks)
        for each in self._rounds:
            each.take(list(islice(answers, len(each.spans))), self._pause)
            self._histories[each.job.ref] = each.history
            if each.changed:
                self._changed.add(each.job.ref)
        self._behind = [each.job for each in self._rounds if each.behind]

    def read_on(self, rounds: int | None = None, *, only_ended: bool = False) -> bool:
        """Read for at most so many rounds. Return whether there is more."""
        for _ in count() if rounds is None else range(rounds):
            if only_ended:
                self._behind = [job for job in self._behind if job.state not in ACTIVE]
            if not (spans := self.spans()):
                return False
            self.take(self._context.backend(self._behind[0].site).read_log(spans))
        return bool(self._behind)

    def save(self) -> None:
        for job in (self._jobs[ref] for ref in self._changed):
            history, version = self.of(job), self._version(job)
            is_empty = not any(each.curves or each.problem for each in history.tracks.values())
            is_empty &= not history.samples.points
            if not job.id or (is_empty and history.complete and not version):
                continue
            # Another process has read on meanwhile, and may have got further.
            if version == self._versions[job.ref] or history.complete:
                with suppress(OSError, JobtermError):
                    path = history_path(self._context, job.id)
                    disk.replace(path, history.encode(self.summary(job)), durable=False)
                self._versions[job.ref] = self._version(job)
        self._changed.clear()

    def _version(self, job: Job) -> str:
        with suppress(OSError, JobtermError):
            return signature(history_path(self._context, job.id))
        return ""

    def _load(self, job: Job) -> History:
        with suppress(OSError):
            if self._versions[job.ref]:
                return decode(disk.read(history_path(self._context, job.id)))
        return History()

    # What follows from them

    def failure(self, job: Job) -> str:
        """Say why `fail_if` ends the job's current attempt, if it does."""
        history = self._histories.get(job.ref)
        return history.failure if history and history.attempt == job.attempt.number else ""

    def stop_failing(self) -> list[Job]:
        """Stop the running jobs whose `fail_if` holds, and return them."""
        jobs = (job for job in self._jobs.values() if job.state in ACTIVE and not job.attempt.stop)
        ids = [job.id for job in jobs if self.failure(job)]

        def stopped(job: Job) -> Job:
            reason = self.failure(job)
            return transitions.stop_early(job, "failed", reason) if reason else job

        return self._context.store.update(ids, stopped) if ids else []

    def onto_ended(self, job: Job) -> Job:
        """Give an ended job the last and best values of its history, as far as that is read."""
        if not self.is_whole(job):
            return job._replace(stale_metrics=job.stale_metrics or ())
        summary = self.summary(job)
        metrics = merged_metrics({**summary["logged"], **job.metrics}, summary["filed"])
        warnings = [each for each in job.warnings if each.startswith(OUTDATED)]
        warnings += summary["warnings"]
        if job.state == "done" and (reason := self.failure(job)):
            warnings = [f"{reason}, which was read only after its end", *warnings]
        if job.state == "done" and job.spec.metrics_from and not summary["filed"]:
            warnings = [*warnings, f"no metric was found in {', '.join(job.spec.metrics_from)}"]
        best = summary["best"] | {"best_goal": summary["best"]["best_goal"] or _goal(job, metrics)}
        if summary["usage"] and summary["attempt"] == job.attempt.number:
            job = job.with_attempt(sampled=summary["usage"])
        return job._replace(metrics=metrics, stale_metrics=None, warnings=tuple(warnings), **best)

    def complete_ended(self) -> list[Job]:
        """Save in the store what the ended jobs' histories add, and return those jobs."""
        jobs = [job for job in self._jobs.values() if job.state in ENDED]

        def completed(job: Job) -> Job:
            same = job.attempt == self._jobs[job.ref].attempt
            return self.onto_ended(job) if same else job

        if ids := [job.id for job in jobs if job.id and completed(job) != job]:
            with suppress(JobtermError):  # they are only read again next time
                self._context.store.update(ids, completed)
        return list(map(completed, jobs))


def _goal(job: Job, metrics: Mapping[str, float]) -> str:
    """Name the goal of a job whose logs are gone, so that they are not looked for again."""
    return str((parse_goal(job.spec.goal) if job.spec.goal else guess_goal(tuple(metrics))) or "")


def by_site(jobs: Iterable[Job]) -> list[list[Job]]:
    """Cut jobs into groups that one `Histories` can take."""
    sites: dict[object, list[Job]] = {}
    for job in jobs:
        sites.setdefault(job.site, []).append(job)
    return [
        each[at : at + JOBS_AT_ONCE]
        for each in sites.values()
        for at in range(0, len(each), JOBS_AT_ONCE)
    ]
