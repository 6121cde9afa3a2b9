"""The jobs that are running on this machine: starting them, stopping them, and seeing them end."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress

from jobterm.backends.base import Control, Submission
from jobterm.backends.direct.host import bare_machine
from jobterm.core import clock, transitions
from jobterm.core.config import LocalSettings
from jobterm.core.errors import ActionFailed
from jobterm.core.job import ACTIVE, ENDED, HERE, Job
from jobterm.core.machine import Machine, occupancy
from jobterm.core.observation import Observation
from jobterm.core.policy.gpus import with_history
from jobterm.core.resolve import is_discarded
from jobterm.core.rows import row_of
from jobterm.core.store.store import DamagedJob, NoSuchJob, StoreUnwritable
from jobterm.core.store.table import Table
from jobterm.runner import gpus
from jobterm.runner.client import is_installed, runner_command, settings
from jobterm.runner.context import Context
from jobterm.runner.log_tracker import LogTracker
from jobterm.runner.sites.record import record, with_earlier_results, with_environments

_DRIVER_PATIENCE = 5.0
_LOOK_EVERY = 0.9
_SAMPLE_EVERY = 30.0  # while jobs only hold GPUs, to notice one that sits idle
_READ_EVERY = 10.0
_WHILE_STOPPING = 0.05
_SETTLING = 0.2  # a job that ends sooner is spared the write that saves its pid


class LocalJobs:
    def __init__(self, context: Context, on_start: Callable[[Job], None]) -> None:
        backend = context.local_backend()
        assignments = [f"{name}={value}" for name, value in settings(context).items()]
        backend.revive = ["env", *assignments, *runner_command("--wake")]
        self.jobs: dict[int, Job] = {}
        self.unsaved: set[int] = set()  # ended, but their files could not be updated
        self.occupancy: object = None
        self._unsettled: set[int] = set()
        self._context, self._backend, self._on_start = context, backend, on_start
        self._tracker = LogTracker(context, HERE)
        self._machine = bare_machine(context.config.local)
        self._looked = self._remembered = float("-inf")
        self._read = clock.monotonic()

    def use_settings(self, settings: LocalSettings) -> None:
        self._backend.use_settings(settings)
        self._machine, self._looked = bare_machine(settings), float("-inf")

    def follow(self, table: Table, changed: Iterable[int]) -> None:
        """Bring `jobs` up to date with the table. One whose file is torn stays as last known."""
        for job_id in changed:
            row = table.rows.get(job_id)
            if row and row.state in ACTIVE and (row.site, row.machine) == self._mine:
                with suppress(DamagedJob, NoSuchJob):
                    self.jobs[job_id] = self._context.store.get(job_id)
            elif job_id not in table.damaged:
                self.jobs.pop(job_id, None)

    @property
    def _mine(self) -> tuple[object, str]:
        return HERE, self._context.machine_id

    def machine(self, *, look: bool, changed: bool) -> Machine:
        """Return this machine. With `look`, its GPUs are fresh, not as an ended job left them."""
        now, holding = clock.monotonic(), any(job.attempt.gpu_ids for job in self.jobs.values())
        age = now - self._looked
        if (look and (changed or age > _LOOK_EVERY)) or (holding and age > _SAMPLE_EVERY):
            earlier = self._machine if age < 3 * _LOOK_EVERY else gpus.last_seen(self._context)
            self._machine = with_history(self._backend.capacity(_DRIVER_PATIENCE), earlier)
            self._looked = now
            before, self.occupancy = self.occupancy, occupancy(self._machine)
            if before != self.occupancy or now - self._remembered > 3:
                gpus.remember(self._context, self._machine)
                self._remembered = now
        return self._machine

    def start(self, jobs: Sequence[Job]) -> None:
        if not jobs:
            return
        jobs, environments = with_environments(
            self._context, with_earlier_results(self._context, jobs)
        )
        seen = self._backend.submit(Submission(jobs, environments=environments))
        if any(each.state == "failed" for each in seen.values()) and not is_installed():
            raise ImportError("jobterm's own files are gone")  # the next runner starts them
        # That a script runs is saved by a later `tend`: syncing it now would hold the script up.
        self._record([job for job in jobs if seen[job.id].state != "running"], seen)
        roomless = {job.id: job.attempt.token for job in jobs if seen[job.id].state == "queued"}
        for job in jobs:
            if job.id not in roomless:
                self._on_start(job)
            if seen[job.id].state == "running":
                self.jobs[job.id] = job
        if roomless:  # or else a full disk would fail the whole queue, one job after another
            self._context.store.update(roomless, lambda j: transitions.unstart(j, roomless[j.id]))
            raise ActionFailed(f"jobs wait, as {seen[min(roomless)].reason}: free some space")

    def tend(self) -> bool:
        """Observe the jobs, deliver stops and enforce limits. Return whether any job changed."""
        jobs = list(self.jobs.values())
        seen = dict(self._backend.observe(jobs).seen)
        # An earlier runner saved these as running, and died before it could start them.
        unstarted = [job for job in jobs if seen[job.id].state == "queued"]
        for job in unstarted:
            if job.attempt.stop and self._backend.forestall(job):
                seen[job.id] = Observation("cancelled")
        self.start([job for job in unstarted if not job.attempt.stop])
        running = [job for job in jobs if seen[job.id].state == "running"]
        self._backend.control([job for job in running if job.attempt.stop], Control("cancel"))
        limited = [job for job in running if self._enforce_limit(job)]
        self._unsettled = {job.id for job in running if _has_just_started(job)}
        settled = [job for job in jobs if job.id not in self._unsettled]
        return self._record(settled, seen) or bool(limited or unstarted)

    def _record(self, jobs: Sequence[Job], seen: Mapping[int, Observation]) -> bool:
        if not jobs:
            return False
        ended = {job.id: job for job in jobs if seen[job.id].state in ENDED}
        changed = record(self._context, list(ended.values()), seen, self._tracker)
        for job in changed:
            number = ended[job.id].attempt.number
            attempts = tuple(each for each in job.attempts if each.number <= number)
            self._backend.forget(job._replace(attempts=attempts))
            if _was_too_short(job):
                self._backend.discard([job])
        self.unsaved |= ended.keys() - {job.id for job in changed}
        for job_id in self.unsaved:
            self.jobs.pop(job_id, None)
        rest = [job for job in jobs if job.id not in ended]
        return bool(record(self._context, rest, seen) or changed)

    def _enforce_limit(self, job: Job) -> bool:
        due, token = _next_limit(job), job.attempt.token
        if due is None or due > clock.monotonic():
            return False
        warn = job.spec.warn if not job.attempt.warned else None

        def limited(now: Job) -> Job:
            if now.attempt.token != token or now.state != "running":
                return now
            return now.with_attempt(warned=True) if warn else transitions.time_out(now)

        try:
            [saved] = self._context.store.update([job.id], limited)
        except (DamagedJob, NoSuchJob, StoreUnwritable):  # the limit holds all the same
            saved = self.jobs[job.id] = limited(job)
        if warn and saved.attempt.warned:
            self._backend.control([saved], Control("signal", warn.signal))
        return True

    def next_check(self) -> float:
        """Seconds until some job needs looking at, whether or not it ends."""
        if any(job.attempt.stop for job in self.jobs.values()):
            return _WHILE_STOPPING
        limits = filter(None, map(_next_limit, self.jobs.values()))
        soonest = min(limits, default=float("inf")) - clock.monotonic()
        soonest = min(soonest, _SETTLING) if self._unsettled else soonest
        return min(soonest, _WHILE_STOPPING * 4) if self._backend.has_strays else soonest

    def read_logs(self) -> None:
        """Read on in the logs now and then, to know each job's pace and keep its end cheap."""
        if clock.monotonic() - self._read > _READ_EVERY:
            self._read = clock.monotonic()
            rows = [row_of(job) for job in self.jobs.values()]
            self._tracker.take(rows, self._backend.read_log(self._tracker.spans(rows)))
            self._tracker.save()


def _has_just_started(job: Job) -> bool:
    return 0 <= clock.monotonic() - (job.attempt.clock or 0) < _SETTLING


def _next_limit(job: Job) -> float | None:
    attempt, spec = job.attempt, job.spec
    if not spec.time or attempt.clock is None or attempt.stop or job.state != "running":
        return None
    notice = spec.warn.before if spec.warn and not attempt.warned else 0
    return attempt.clock + spec.time - notice


def _was_too_short(job: Job) -> bool:
    """Tell whether `discard_under` drops its run folder."""
    # By the monotonic clock too, since the time of day may have been set back.
    length = clock.monotonic() - (job.attempt.clock or 0)
    return is_discarded(job) and 0 <= length < (job.spec.discard_under or 0)
