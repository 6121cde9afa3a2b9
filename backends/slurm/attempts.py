"""Joining what a job's attempts wrote of themselves with what Slurm says of the job."""

from collections.abc import Mapping, Sequence

from jobterm.backends.scheduler.verdicts import TIMED_OUT
from jobterm.backends.script import status as statuses
from jobterm.backends.script.status import Status
from jobterm.backends.slurm import fields, states
from jobterm.backends.slurm.records import Record
from jobterm.core.job import Job
from jobterm.core.observation import Observation

_REQUEUED = Observation("failed", "requeued by Slurm or by hand")
# Slurm's word stands over the job's own when Slurm is what ended it.
_OWN_ENDINGS = ("COMPLETED", "FAILED")


def of_command(
    job: Job,
    noted: Mapping[int, Status],
    record: Record | None,
    runs: Sequence[Record],
    now: float,
) -> Observation | None:
    """A job that jobterm's script has started at least once. None if nothing says how it ended."""
    last = max(noted)
    status = noted[last]
    earlier = [_interrupted(job, n, noted[n], runs) for n in sorted(noted) if n < last]
    succeeded = _succeeded(status)
    if not succeeded and _requeued_since(status, record):
        earlier.append(_interrupted(job, last, status, runs))
        seen = states.sighting(record, now) if record else Observation("lost")
        return seen._replace(attempt=last + 1, earlier=tuple(earlier))
    if record and not states.is_over(record) and not (succeeded and _is_clearing_up(record)):
        live, own = states.sighting(record, now), _started(status)
        # The queue is read before the status, so it may still list as pending what has started.
        seen = live._replace(gpu_ids=own.gpu_ids, container=own.container) if live.started else own
    elif ending := _ending(job, status, record):
        seen = ending
    else:
        return None
    return seen._replace(attempt=last, earlier=tuple(earlier))


def unfinished(job: Job, noted: Mapping[int, Status]) -> Observation:
    """A job whose last attempt began, and left no word of its end."""
    last = max(noted)
    earlier = tuple(_interrupted(job, n, noted[n], ()) for n in sorted(noted) if n < last)
    return _started(noted[last])._replace(state="lost", attempt=last, earlier=earlier)


def of_script(job: Job, record: Record, runs: Sequence[Record], now: float) -> Observation:
    """A user's own script writes nothing: each restart that Slurm counts is an attempt."""
    first = fields.whole(job.attempt.handle.get("first", "")) or job.attempt.number
    earlier = tuple(
        (states.sighting(run, now) if states.is_over(run) else _requeued(run))._replace(
            attempt=first + count
        )
        for count, run in enumerate(runs[: record.restarts])
    )
    number = max(first + record.restarts, job.attempt.number)
    return states.sighting(record, now)._replace(attempt=number, earlier=earlier)


def _succeeded(status: Status) -> bool:
    """An exit code of 0 is not enough: `sh/task.sh` first rules out that Slurm ended the job."""
    return status.get("verdict") == "0"


def _is_clearing_up(record: Record) -> bool:
    """An epilog can take minutes. Until it ends, only the reason tells of a lack of memory."""
    return record.state != "RUNNING" and record.reason != "OutOfMemory"


def _requeued(run: Record) -> Observation:
    return _REQUEUED._replace(started=run.started, ended=run.ended, usage=states.usage(run))


def _requeued_since(status: Status, record: Record | None) -> bool:
    if record is None:
        asked = "next" in status and "unrequeued" not in status
        return asked or status.get("slurm") == "REQUEUED"
    restart = statuses.number(status, "restart")
    if restart is None:
        return "exit" in status and record.state == "PENDING" and record.restarts > 0
    return record.restarts > restart


def _started(status: Status) -> Observation:
    gpus = tuple(index for span in fields.ranges(status.get("gpus", "")) for index in span)
    return statuses.sighting(status)._replace(host=status.get("node", ""), gpu_ids=gpus)


def _interrupted(job: Job, number: int, status: Status, runs: Sequence[Record]) -> Observation:
    """How an attempt ended that another has followed."""
    started = statuses.number(status, "started") or 0
    run = min(runs, key=lambda each: abs((each.started or 0) - started), default=None)
    if run and run.state in ("NODE_FAIL", "PREEMPTED"):
        seen = _ending(job, status, run)
    else:
        seen = _ending(job, status, None)
    if seen is None:
        seen = _started(status)._replace(state="failed", reason=_REQUEUED.reason)
    return seen._replace(attempt=number, usage=states.usage(run) if run and run.ended else {})


def _ending(job: Job, status: Status, record: Record | None) -> Observation | None:
    own = statuses.outcome(job, status)
    word = record.state if record and states.is_over(record) else status.get("slurm", "")
    if own and (word in ("", *_OWN_ENDINGS) or (_succeeded(status) and word != "OUT_OF_MEMORY")):
        said = own
    elif status.get("stop") == "timeout":
        said = TIMED_OUT
    elif word == "REQUEUED":
        said = own if own and own.state != "done" and "next" in status else _REQUEUED
    elif word:
        said = states.verdict(word)
    else:
        return None
    slurm = states.sighting(record, 0) if record else said
    return _started(status)._replace(
        state=said.state,
        reason=said.reason,
        cause=said.cause,
        exit_code=own.exit_code if own else slurm.exit_code,
        ended=(own and own.ended) or slurm.ended,
        usage=states.usage(record) if record else {},
    )
