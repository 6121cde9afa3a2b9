"""Acting on jobs. The queue is read first, so that an id never reaches a job that is not meant."""

import os
from collections.abc import Mapping, Sequence
from shlex import quote

from jobterm.backends.base import Control
from jobterm.backends.slurm import editing, fields, gate, ledger, states
from jobterm.backends.slurm.commands import Command, run_commands, scancel, scontrol
from jobterm.backends.slurm.jobfiles import job_script
from jobterm.backends.slurm.judge import on_cluster, queued_record
from jobterm.backends.slurm.layout import cancel_path, script_path
from jobterm.backends.slurm.records import Record
from jobterm.backends.slurm.reorder import reorder_commands
from jobterm.backends.slurm.snapshot import Snapshot, look
from jobterm.backends.transport.base import Transport
from jobterm.backends.transport.files import pack
from jobterm.core.job import ACTIVE, WAITING, Job

# `sh/task.sh` hands these to the command alone; any other goes to all the job's processes.
_PASSED_ON = ("INT", "HUP", "QUIT", "USR1", "USR2")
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
        return failures | _edit(transport, targets, records, wanted.changed)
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
            return _cancel(jobs, records, wanted.signal) + _idle_gates(jobs, snapshot)
        case "signal":
            return _signal(jobs, wanted.signal)
        case "pause" | "unpause":
            # `--full` reaches the batch script and its children, but not srun's tasks.
            signal = f"--signal={'STOP' if wanted.verb == 'pause' else 'CONT'}"
            return scancel(jobs, signal) + scancel(jobs, "--full", signal)
        case "hold" | "release":
            return scontrol("uhold" if wanted.verb == "hold" else "release", jobs)
        case _:
            return reorder_commands(jobs, wanted.changed, records, wanted.peers)


def _is_wrapped(job: Job) -> bool:
    return bool(job.id) and not job.spec.script


def _signal(jobs: Sequence[Job], signal: str) -> list[Command]:
    """Without a flag scancel signals only srun's steps, which most jobs do not have."""
    flags: dict[str, list[Job]] = {}
    for job in jobs:
        flag = "--batch" if _is_wrapped(job) and signal in _PASSED_ON else "--full"
        if flag == "--full" and _is_wrapped(job) and job.spec.node_count > 1:
            flag = ""  # its commands are srun's tasks
        flags.setdefault(flag, []).append(job)
    option = f"--signal={signal}"
    return [c for flag, some in flags.items() for c in scancel(some, *flag.split(), option)]


def _cancel(jobs: Sequence[Job], records: Mapping[str, Record], fallback: str) -> list[Command]:
    """Waiting jobs go first, the last of them first, so that none starts in the gap."""
    marks, signalled, plain = [], dict[str, list[Job]](), []
    for job in reversed(jobs):
        signal, running = (
            job.attempt.stop_signal or fallback or "TERM",
            records[job.ref].state == "RUNNING",
        )
        if _is_wrapped(job) and records[job.ref].nodes:
            marks.append(f"echo {quote(signal)} >{quote(cancel_path(job))}")
        if running and signal not in ("TERM", "KILL"):
            signalled.setdefault(signal, []).append(job)
        # Our own script cancels itself once the command has had time to act on the signal.
        if not (running and signal in _PASSED_ON and _is_wrapped(job)):
            plain.append(job)
    commands = [Command("\n".join(marks))] if marks else []
    commands += scancel([job for job in plain if not records[job.ref].nodes])
    commands += [each for signal, some in signalled.items() for each in _signal(some, signal)]
    return commands + scancel([job for job in plain if records[job.ref].nodes])


def _idle_gates(cancelled: Sequence[Job], snapshot: Snapshot) -> list[Command]:
    going = {job.attempt.scheduler_id for job in cancelled}
    awaited: dict[bool, set[str]] = {True: set(), False: set()}
    for key, record in snapshot.queue.items():
        if record.dependency and not states.is_over(record) and not gate.is_gate(record):
            awaited[key in going].add(record.dependency)
    freed, kept = (
        {i for text in awaited[side] for _, i in fields.dependencies(text)}
        for side in (True, False)
    )
    idle = [
        each
        for each in freed - kept
        if each in snapshot.queue and gate.is_gate(snapshot.queue[each])
    ]
    return [Command(f"scancel {' '.join(idle)}")] if idle else []


def _edit(
    transport: Transport, jobs: Sequence[Job], records: Mapping[str, Record], changed: Sequence[str]
) -> dict[str, str]:
    staged = {job.ref: f"{script_path(job)}.new" for job in jobs if _is_wrapped(job)}
    commands = [
        editing.edit_command(job, records[job.ref], changed, staged.get(job.ref, ""))
        for job in jobs
    ]
    if not staged:
        return run_commands(transport, commands)
    top = os.path.commonpath([os.path.dirname(path) for path in staged.values()])
    files = {
        os.path.relpath(staged[job.ref], top): os.fsencode(
            job_script(job, job.attempt.handle["part"])
        )
        for job in jobs
        if job.ref in staged
    }
    unpack = Command(f"tar -xzf - -C {quote(top)}", jobs, vital=True)
    return run_commands(transport, [unpack, *commands], pack(files))
