"""Acting on jobs. The queue is read first, so that an id never reaches a job that is not meant."""

from collections.abc import Mapping, Sequence

from jobterm.backends.base import Control
from jobterm.backends.slurm import editing, ledger, signals, states
from jobterm.backends.slurm.commands import Command, run_commands, scontrol
from jobterm.backends.slurm.judge import on_cluster, queued_record
from jobterm.backends.slurm.records import Record
from jobterm.backends.slurm.reorder import reorder_commands
from jobterm.backends.slurm.snapshot import Snapshot, look
from jobterm.backends.transport.base import Transport
from jobterm.core.job import ACTIVE, WAITING, Job

_WHILE_WAITING = ("hold", "release", "edit")
_WHILE_ACTIVE = ("signal", "pause", "unpause")


def control(transport: Transport, jobs: Sequence[Job], wanted: Control) -> dict[str, str]:
    failures: dict[str, str] = {}
    known = _located(transport, jobs, wanted.verb, failures)
    if not known:
        return failures
    snapshot = look(transport, known, history=False)
    records = {}
    for job in (*wanted.peers, *known):
        record = queued_record(job, snapshot) if on_cluster(job, snapshot) else None
        if record and not states.is_over(record):
            records[job.ref] = record
    for job in known:
        if problem := _problem(job, records.get(job.ref), snapshot, wanted):
            failures[job.ref] = problem
    targets = [job for job in known if job.ref in records and job.ref not in failures]
    if wanted.verb == "edit":
        return failures | editing.edit(transport, targets, records, wanted.changed)
    return failures | run_commands(transport, _commands(targets, records, snapshot, wanted))


def _located(
    transport: Transport, jobs: Sequence[Job], verb: str, failures: dict[str, str]
) -> list[Job]:
    """The jobs that Slurm has. One that it never took needs nothing done there."""
    unsure = [job for job in jobs if job.attempt.offered and not job.attempt.scheduler_id]
    fates = ledger.open_ledger(transport, unsure).fates if unsure else {}
    known = []
    for job in jobs:
        fate = fates.get(job.id)
        if fate is ledger.UNCLEAR and verb != "reorder":
            failures[job.ref] = f"{ledger.UNCLEAR.reason}; try again in a moment"
        elif fate and fate.scheduler_id:
            known.append(job.with_attempt(scheduler_id=fate.scheduler_id, handle=fate.handle))
        elif job.attempt.scheduler_id and job.holder != "dependency":
            known.append(job)
    return known


def _problem(job: Job, record: Record | None, snapshot: Snapshot, wanted: Control) -> str:
    verb = wanted.verb
    if verb == "reorder" and job.ref not in wanted.changed:
        return ""
    if not on_cluster(job, snapshot):
        return (
            f"it is on the cluster {job.attempt.handle['cluster']}, and this is {snapshot.cluster}"
        )
    if record is None:
        if not job.id:
            return "it is not among your live Slurm jobs"
        # One that Slurm has just dropped behind a failure is submitted again once it is released.
        dropped = verb == "release" and "needs" in job.attempt.handle
        return "" if verb == "cancel" or dropped else "it has left Slurm's queue"
    state = states.state_of(record)
    if verb in (*_WHILE_WAITING, "reorder") and state not in WAITING:
        return "it has already started"
    if verb in _WHILE_ACTIVE and state not in ACTIVE:
        return "it is not running yet"
    if verb == "unpause" and record.state == "SUSPENDED":
        return "Slurm suspended it, and only Slurm or an administrator can resume it"
    return editing.obstacle(job, record, wanted.changed) if verb == "edit" else ""


def _commands(
    jobs: Sequence[Job], records: Mapping[str, Record], snapshot: Snapshot, wanted: Control
) -> list[Command]:
    match wanted.verb:
        case "cancel":
            gates = signals.idle_gate_commands(jobs, snapshot.queue)
            return signals.cancel_commands(jobs, records) + gates
        case "signal":
            return signals.signal_commands((job, wanted.signal) for job in jobs)
        case "pause" | "unpause":
            return signals.pause_commands(jobs, "STOP" if wanted.verb == "pause" else "CONT")
        case "hold" | "release":
            return scontrol("uhold" if wanted.verb == "hold" else "release", jobs)
        case _:
            return reorder_commands(jobs, wanted.changed, records, wanted.peers)
