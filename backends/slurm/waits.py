"""Why one of jobterm's jobs waits, by the names that the user knows."""

from collections.abc import Sequence

from jobterm.backends.scheduler.conditions import describe
from jobterm.backends.slurm import fields, states
from jobterm.backends.slurm.gate import is_gate
from jobterm.backends.slurm.records import Record
from jobterm.backends.slurm.snapshot import Snapshot
from jobterm.core.job import Job
from jobterm.core.observation import Observation


class Waits:
    """The thousands of tasks in an array share one record, so each is put into words once."""

    def __init__(self, jobs: Sequence[Job], snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._names = {
            fields.base_of(job.attempt.scheduler_id): job.step_name or job.name for job in jobs
        }
        self._sightings: dict[str, Observation] = {}
        self._reasons: dict[str, str] = {}

    def sighting(self, record: Record) -> Observation:
        if record.raw_id not in self._sightings:
            self._sightings[record.raw_id] = states.sighting(record, self._snapshot.now)
        return self._sightings[record.raw_id]

    def explain(self, job: Job, record: Record, seen: Observation) -> Observation:
        depends = record.dependency and record.reason in ("Dependency", "")
        if seen.state != "queued" or not depends:
            return seen
        if record.raw_id not in self._reasons:
            self._reasons[record.raw_id] = self._dependency(job, record)
        return seen._replace(reason=self._reasons[record.raw_id] or seen.reason)

    def _dependency(self, job: Job, record: Record) -> str:
        bases = [fields.base_of(each) for _, each in fields.dependencies(record.dependency) if each]
        if names := list(dict.fromkeys(self._names[each] for each in bases if each in self._names)):
            return "after " + ", ".join(names[-3:])
        queue = self._snapshot.queue
        if gates := [queue[each] for each in bases if each in queue and is_gate(queue[each])]:
            return describe(job, (*job.batch_wait_for, *job.spec.wait_for)) + _hindrance(gates)
        return f"waiting for the lock {job.spec.lock}" if job.spec.lock and not bases else ""


def _hindrance(gates: Sequence[Record]) -> str:
    """A limit that a gate is too small for never lifts."""
    for gate in gates:
        if gate.state == "PENDING" and gate.reason.startswith("QOSMin"):
            return (
                f", but the job that checks it cannot start ({gate.reason}): "
                f"`scontrol update JobId={gate.raw_id} Partition=NAME` moves it to one for CPU jobs"
            )
    return ""
