"""The backend for every scheduler. See `Backend` for what each call promises."""

from collections.abc import Mapping, Sequence
from itertools import chain

from jobterm.backends.base import Capacity, Control, Poll, Repeat, ScriptFacts, SiteFact, Submission
from jobterm.backends.scheduler import fixed_shares, ledger, packing, polling, submit, versions
from jobterm.backends.scheduler.control import give_order
from jobterm.backends.scheduler.dialect import Dialect
from jobterm.backends.scheduler.keys import refused_keys
from jobterm.core.cluster import Cluster
from jobterm.core.job import Job
from jobterm.core.observation import Observation
from jobterm.core.sending import alone
from jobterm.core.spans import Chunk, Span


class SchedulerBackend:
    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect

    def refusals(self, job: Job) -> dict[str, str]:
        dialect, found = self._dialect, packing.refusals(job) if job.spec.pack else {}
        job = packing.workers_for([job])[0] if job.spec.pack else alone(job)
        return found | refused_keys(job, dialect.keys, dialect.title) | dialect.refusals(job)

    def inspect_script(self, job: Job) -> ScriptFacts:
        return self._dialect.inspect_script(job)

    def preview(self, submission: Submission) -> str:
        jobs, points = _apart(submission.jobs)
        for pack in packing.packs_of(points):
            jobs += packing.workers_for(pack, first=len(jobs) + 1)
        return submit.preview(self._dialect, submission._replace(jobs=jobs))

    def submit(self, submission: Submission) -> Mapping[int, Observation]:
        jobs, points = _apart(submission.jobs)
        ours = submission._replace(jobs=jobs, peers=_without_packs(submission.peers))
        results: dict[int, Observation] = {}
        for pack in packing.packs_of(points):
            is_apart = self._dialect.shares_no_files(pack[0])
            submit_pack = fixed_shares.submit_shares if is_apart else packing.submit_pack
            results |= submit_pack(self._dialect, submission._replace(jobs=pack))
        results |= submit.submit(self._dialect, ours)
        return results | versions.left_as_they_are(submission.jobs)

    def observe(self, jobs: Sequence[Job]) -> Poll:
        return self._observe(jobs, foreign=True)

    def observe_own(self, jobs: Sequence[Job]) -> Mapping[int, Observation]:
        return self._observe(jobs, foreign=False).seen

    def _observe(self, jobs: Sequence[Job], *, foreign: bool) -> Poll:
        own, points = _apart(jobs)
        workers = packing.known_workers(points)
        poll = polling.observe(self._dialect, [*own, *chain(*workers.values())], foreign=foreign)
        seen = {key: each for key, each in poll.seen.items() if key > 0}
        claimable, dealt = _by_packing(points)
        seen |= packing.observe_points(self._dialect, claimable, workers, poll.seen)
        seen |= fixed_shares.observe_points(self._dialect, dealt, workers, poll.seen)
        seen |= ledger.follow_unsent(self._dialect, own)
        return poll._replace(seen=seen | versions.left_as_they_are(jobs))

    def noted_exits(self, jobs: Sequence[Job]) -> Mapping[int, int]:
        return polling.noted_exits(self._dialect, jobs)

    def find(self, scheduler_id: str) -> Sequence[Job]:
        return polling.find(self._dialect, scheduler_id)

    def details(self, job: Job) -> Mapping[str, str]:
        return packing.details(job) if job.spec.pack else polling.details(self._dialect, job)

    def control(self, jobs: Sequence[Job], control: Control) -> Mapping[str, str]:
        own, points = _apart(jobs)
        order = control._replace(peers=_without_packs(control.peers))
        failures = give_order(self._dialect, own, order) if own else {}
        claimable, dealt = _by_packing(points)
        failures |= packing.control_points(self._dialect, claimable, control) if claimable else {}
        failures |= fixed_shares.control_points(self._dialect, dealt, control) if dealt else {}
        return failures | versions.out_of_reach(jobs)

    def capacity(self) -> Sequence[Capacity]:
        return self._dialect.capacity()

    def overview(self) -> Cluster:
        return self._dialect.overview()

    def everyones_jobs(self) -> Sequence[tuple[str, Job]]:
        return self._dialect.everyones_jobs()

    def on_node(self, job: Job, script: str, *, terminal: bool) -> str:
        return self._dialect.session.prelude + self._dialect.on_node(job, script, terminal=terminal)

    def script_of(self, job: Job) -> str:
        return self._dialect.script_of(job)

    def how_to_repeat(self, jobs: Sequence[Job]) -> Repeat:
        return self._dialect.how_to_repeat(jobs)

    def objection(self, job: Job) -> str:
        return self._dialect.objection(job)

    def expected_waits(self, jobs: Sequence[Job]) -> Sequence[float | None]:
        return self._dialect.expected_waits(jobs)

    def checkup(self, root: str, *, trial: bool) -> Sequence[SiteFact]:
        return self._dialect.checkup(root, trial=trial)

    def choices(self) -> Mapping[str, Sequence[str]]:
        return self._dialect.choices()

    def read_log(self, spans: Sequence[Span]) -> list[Chunk | None]:
        return self._dialect.read_log(spans)


def _apart(jobs: Sequence[Job]) -> tuple[list[Job], list[Job]]:
    """Part the jobs that are entries of the scheduler's from the points that workers run."""
    readable = [alone(job) for job in versions.readable(jobs)]
    return [j for j in readable if not j.spec.pack], [j for j in readable if j.spec.pack]


def _by_packing(points: Sequence[Job]) -> tuple[list[Job], list[Job]]:
    """Part the points that workers claim from those in a worker's fixed share."""
    is_dealt = fixed_shares.is_in_share
    return [job for job in points if not is_dealt(job)], list(filter(is_dealt, points))


def _without_packs(peers: Sequence[Job]) -> list[Job]:
    """Keep calls from naming a worker's id for a point's."""
    return [job.with_attempt(scheduler_id="") if job.spec.pack else job for job in peers]
