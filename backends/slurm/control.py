"""Acting on jobs. The queue is read first, so that an id never reaches a job that is not meant."""

from collections.abc import Mapping, Sequence
from typing import cast

from jobterm.backends.base import Control
from jobterm.backends.scheduler.dialect import Dialect
from jobterm.backends.scheduler.obstacles import not_in_queue, wrong_state
from jobterm.backends.scheduler.polling import look
from jobterm.backends.slurm import editing, signals, states
from jobterm.backends.slurm.commands import Command, run_commands, scontrol
from jobterm.backends.slurm.listing import SlurmListing
from jobterm.backends.slurm.records import Record
from jobterm.backends.slurm.reorder import reorder_commands
from jobterm.core.job import Job


def control(dialect: Dialect, jobs: Sequence[Job], wanted: Control) -> dict[str, str]:
    known = [job for job in jobs if job.attempt.scheduler_id and job.holder != "dependency"]
    failures: dict[str, str] = {}
    if not known:
        return failures
    transport, snapshot = dialect.session.transport, cast(SlurmListing, look(dialect, known))
    everyone = (*wanted.peers, *known)
    records = {job.ref: live.record for job in everyone if (live := snapshot.live(job))}
    if wanted.verb == "cancel" and (gone := [j for j in known if j.id and not snapshot.record(j)]):
        accounts = look(dialect, gone, history=True)  # a cancel must reach what any source has live
        records |= {job.ref: live.record for job in gone if (live := accounts.live(job))}
    for job in known:
        if problem := _problem(job, records.get(job.ref), snapshot, wanted):
            failures[job.ref] = problem
    targets = [job for job in known if job.ref in records and job.ref not in failures]
    if wanted.verb == "edit":
        return failures | editing.edit(transport, targets, records, wanted.changed)
    failures |= run_commands(transport, _commands(targets, records, snapshot, wanted))
    if wanted.verb == "hold" and targets:
        failures |= _held_too_late(dialect, targets)
    return failures


def _held_too_late(dialect: Dialect, jobs: Sequence[Job]) -> dict[str, str]:
    """Slurm accepts the hold of a job that has just started, and keeps it for its next requeue."""
    queue = look(dialect, jobs)
    late = [job for job in jobs if (live := queue.live(job)) and live.record.nodes]
    run_commands(dialect.session.transport, scontrol("release", late))
    return {job.ref: wrong_state("hold", "running") for job in late}


def _problem(job: Job, record: Record | None, snapshot: SlurmListing, wanted: Control) -> str:
    verb = wanted.verb
    if verb == "reorder" and job.ref not in wanted.changed:
        return ""
    if why := snapshot.out_of_reach(job):
        return why
    if record is None:
        return not_in_queue(job, verb, "Slurm")
    if problem := wrong_state(verb, states.state_of(record)):
        return problem
    if verb == "unpause" and record.state == "SUSPENDED":
        return "Slurm suspended it, and only Slurm or an administrator can resume it"
    return editing.obstacle(job, record, wanted.changed) if verb == "edit" else ""


def _commands(
    jobs: Sequence[Job], records: Mapping[str, Record], snapshot: SlurmListing, wanted: Control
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
