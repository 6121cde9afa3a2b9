"""Acting on jobs. The queue is read first, so that an id never reaches a job that is not meant."""

from collections.abc import Mapping, Sequence

from jobterm.backends.base import Control
from jobterm.backends.scheduler.obstacles import not_in_queue, wrong_state
from jobterm.backends.slurm import editing, signals, states
from jobterm.backends.slurm.commands import Command, run_commands, scontrol
from jobterm.backends.slurm.judge import accounted_as_live, on_cluster, queued_record
from jobterm.backends.slurm.records import Record
from jobterm.backends.slurm.reorder import reorder_commands
from jobterm.backends.slurm.snapshot import Snapshot, look
from jobterm.backends.transport.base import Transport
from jobterm.core.job import Job


def control(transport: Transport, jobs: Sequence[Job], wanted: Control) -> dict[str, str]:
    known = [job for job in jobs if job.attempt.scheduler_id and job.holder != "dependency"]
    failures: dict[str, str] = {}
    if not known:
        return failures
    snapshot = look(transport, known, history=False)
    records = {}
    for job in (*wanted.peers, *known):
        record = queued_record(job, snapshot) if on_cluster(job, snapshot) else None
        if record and not states.is_over(record):
            records[job.ref] = record
    if wanted.verb == "cancel":
        unlisted = [job for job in known if job.id and not queued_record(job, snapshot)]
        records |= _live_in_accounting(transport, unlisted)
    for job in known:
        if problem := _problem(job, records.get(job.ref), snapshot, wanted):
            failures[job.ref] = problem
    targets = [job for job in known if job.ref in records and job.ref not in failures]
    if wanted.verb == "edit":
        return failures | editing.edit(transport, targets, records, wanted.changed)
    failures |= run_commands(transport, _commands(targets, records, snapshot, wanted))
    if wanted.verb == "hold" and targets:
        failures |= _held_too_late(transport, targets)
    return failures


def _live_in_accounting(transport: Transport, jobs: Sequence[Job]) -> dict[str, Record]:
    """By ref. A cancel must reach a job that any source has as live."""
    if not jobs:
        return {}
    snapshot = look(transport, jobs)
    found = {job.ref: accounted_as_live(job, snapshot) for job in jobs if on_cluster(job, snapshot)}
    return {ref: record for ref, record in found.items() if record}


def _held_too_late(transport: Transport, jobs: Sequence[Job]) -> dict[str, str]:
    """Slurm accepts the hold of a job that has just started, and keeps it for its next requeue."""
    snapshot = look(transport, jobs, history=False)
    late = [job for job in jobs if (record := queued_record(job, snapshot)) and record.nodes]
    run_commands(transport, scontrol("release", late))
    return {job.ref: wrong_state("hold", "running") for job in late}


def _problem(job: Job, record: Record | None, snapshot: Snapshot, wanted: Control) -> str:
    verb = wanted.verb
    if verb == "reorder" and job.ref not in wanted.changed:
        return ""
    if not on_cluster(job, snapshot):
        return (
            f"it is on the cluster {job.attempt.handle['cluster']}, and this is {snapshot.cluster}"
        )
    if record is None:
        return not_in_queue(job, verb, "Slurm")
    if problem := wrong_state(verb, states.state_of(record)):
        return problem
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
