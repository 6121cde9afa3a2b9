"""The commands that cancel, pause and signal jobs."""

from collections.abc import Iterable, Mapping, Sequence
from shlex import quote

from jobterm.backends.slurm import fields, states
from jobterm.backends.slurm.commands import Command, scancel
from jobterm.backends.slurm.gate import is_gate
from jobterm.backends.slurm.layout import cancel_path, is_wrapped
from jobterm.backends.slurm.records import Record
from jobterm.core.job import Job

# `sh/task.sh` hands these to the command alone; any other goes to all the job's processes.
_PASSED_ON = ("INT", "HUP", "QUIT", "USR1", "USR2")


def pause_commands(jobs: Sequence[Job], signal: str) -> list[Command]:
    """`--full` reaches the batch script and its children, but not srun's tasks."""
    return scancel(jobs, f"--signal={signal}") + scancel(jobs, "--full", f"--signal={signal}")


def signal_commands(signals: Iterable[tuple[Job, str]]) -> list[Command]:
    groups: dict[tuple[str, ...], list[Job]] = {}
    for job, signal in signals:
        groups.setdefault((*_reach(job, signal), f"--signal={signal}"), []).append(job)
    return [each for flags, jobs in groups.items() for each in scancel(jobs, *flags)]


def _reach(job: Job, signal: str) -> list[str]:
    """Without a flag scancel signals only srun's tasks, which most jobs do not have."""
    if _is_passed_on(job, signal):
        return ["--batch"]
    return [] if is_wrapped(job) and job.spec.node_count > 1 else ["--full"]


def _is_passed_on(job: Job, signal: str) -> bool:
    return is_wrapped(job) and signal in _PASSED_ON


def cancel_commands(jobs: Sequence[Job], records: Mapping[str, Record]) -> list[Command]:
    """Waiting jobs go first, the last of them first, so that none starts in the gap."""
    marks, waiting, signalled, started = [], [], [], []
    for job in reversed(jobs):
        record, signal = records[job.ref], job.attempt.stop_signal or "TERM"
        if not record.nodes:
            waiting.append(job)
            continue
        if is_wrapped(job):
            marks.append(f"echo {quote(signal)} >{quote(cancel_path(job))}")
        if record.state == "RUNNING" and signal not in ("TERM", "KILL"):
            signalled.append((job, signal))
            if _is_passed_on(job, signal):
                continue  # it cancels itself once the command has had time to act
        started.append(job)
    marking = [Command("\n".join(marks))] if marks else []
    return marking + scancel(waiting) + signal_commands(signalled) + scancel(started)


def idle_gate_commands(cancelled: Sequence[Job], queue: Mapping[str, Record]) -> list[Command]:
    """Ends the `wait_for` jobs that only these jobs were waiting for."""
    going = {job.attempt.scheduler_id for job in cancelled}
    idle = _awaited(queue, going) - _awaited(queue, queue.keys() - going)
    gates = sorted(each for each in idle if each in queue and is_gate(queue[each]))
    return [Command(f"scancel {' '.join(gates)}")] if gates else []


def _awaited(queue: Mapping[str, Record], keys: Iterable[str]) -> set[str]:
    records = (queue[key] for key in keys if key in queue and queue[key].dependency)
    lists = {each.dependency for each in records if not (states.is_over(each) or is_gate(each))}
    return {key for text in lists for _, key in fields.dependencies(text)}
