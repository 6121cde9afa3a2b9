"""Cancel, hold, release, skip, pause and signal: the same for every backend."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from jobterm.actions.context import Context
from jobterm.actions.done import Done, sorted_out
from jobterm.actions.lookup import jobs_of
from jobterm.actions.runner.handle import wake
from jobterm.actions.sites.relay import look_again, tell
from jobterm.backends.base import Control
from jobterm.core import transitions
from jobterm.core.errors import ActionFailed
from jobterm.core.job import ACTIVE, HERE, LIVE, WAITING, Job
from jobterm.core.rows import Row
from jobterm.core.store import disk
from jobterm.core.store.store import StoreUnwritable


def cancel(context: Context, rows: Sequence[Row], signal: str = "TERM") -> Done:
    """The intent is saved first, so it is carried out even if a remote cannot be reached now."""
    rows, refused = sorted_out(rows, LIVE, "there is nothing to cancel")
    now = time.time()
    try:
        own = _update(context, rows, lambda job: transitions.cancel(job, now, signal))
    except StoreUnwritable as error:  # the job may be what fills the disk
        raise StoreUnwritable(f"{error} `jobterm signal TERM JOB` needs no room.") from None
    others = jobs_of(context, [row for row in rows if not row.id])
    others = [job.with_attempt(stop="cancel", stop_signal=signal) for job in others]
    refused |= tell(context, others, Control("cancel"))
    pending = [job for job in own if job.state in LIVE and job.site != HERE]
    notes = [
        f"{problem} The cancel is saved, and is delivered once it answers."
        for problem in look_again(context, pending + others)
    ]
    return Done.of(rows, refused, notes + _elsewhere(context, [j for j in own if j.state in LIVE]))


def hold(context: Context, rows: Sequence[Row]) -> Done:
    rows, refused = sorted_out(rows, WAITING, "only a waiting job can be held; pause a running one")
    queued = [job for job in jobs_of(context, rows) if job.state == "queued"]
    done = _apply(context, rows, queued, Control("hold"), transitions.hold, refused)
    started = (job for job in context.jobs(j.id for j in queued if j.id) if job.state in ACTIVE)
    return Done.of(rows, done.refused | {job.ref: "it has just started" for job in started})


def release(context: Context, rows: Sequence[Row]) -> Done:
    rows, refused = sorted_out(rows, ["held"], "only a held job can be released")
    stopped = {row.id for row in rows if row.holder == "dependency" and row.stop_on_failure}
    for row in rows:
        if row.holder == "dependency" and not row.reason.startswith("the batch stopped"):
            refused[row.ref] = f"it is {row.reason}, or cancel it"
    rows = [row for row in rows if row.ref not in refused]

    def released(job: Job) -> Job:
        if job.id in stopped and job.holder == "dependency":
            job = transitions.requeue(job)
        return transitions.release(
            job._replace(stop_on_failure=False) if job.id in stopped else job
        )

    jobs = [job for job in jobs_of(context, rows) if job.state == "held" or job.id in stopped]
    done = _apply(context, rows, jobs, Control("release"), released, refused)
    look_again(context, [job for job in jobs if job.id in stopped and job.site.scheduled])
    return done._replace(notes=done.notes + _elsewhere(context, jobs))


def skip(context: Context, rows: Sequence[Row], reason: str) -> Done:
    """All of them or none."""
    rows, refused = sorted_out(rows, WAITING, "only a waiting job can be skipped")
    now = time.time()

    def skipped(job: Job) -> Job:
        if job.state not in WAITING:
            raise ActionFailed(f"job {job.id} is {job.state} by now, so nothing was skipped")
        if job.attempt.offered:
            raise ActionFailed(
                f"job {job.id} is with its scheduler already, so nothing was skipped: "
                "cancel the batch, then start it from this step"
            )
        return transitions.end_unstarted(job, "skipped", reason, now)

    context.store.update([row.id for row in rows], skipped)
    wake(context)
    return Done.of(rows, refused)


def pause(context: Context, rows: Sequence[Row]) -> Done:
    def paused(job: Job) -> Job:
        return transitions.pause(job, time.monotonic())

    return _on_processes(context, rows, Control("pause"), paused)


def unpause(context: Context, rows: Sequence[Row]) -> Done:
    def unpaused(job: Job) -> Job:
        return transitions.unpause(job, time.monotonic())

    return _on_processes(context, rows, Control("unpause"), unpaused)


def signal(context: Context, rows: Sequence[Row], name: str) -> Done:
    """Only delivers it: the job's own exit then decides its state."""
    return _on_processes(context, rows, Control("signal", name), lambda job: job)


def drain(context: Context, on: bool) -> None:
    """While on, no direct job of this machine starts."""
    with context.store.locked():
        if on:
            disk.replace(context.drain_marker, b"")
        else:
            with suppress(FileNotFoundError):
                os.unlink(context.drain_marker)
                disk.sync([context.machine_dir])
    wake(context)


def _on_processes(
    context: Context, rows: Sequence[Row], control: Control, transition: Callable[[Job], Job]
) -> Done:
    rows, refused = sorted_out(rows, ACTIVE, "this is for a running job")
    for row in rows:
        if not row.site.scheduled and row.machine != context.machine_id:
            refused[row.ref] = f"it belongs to {row.machine_name}: do this there"
    jobs = jobs_of(context, [row for row in rows if row.ref not in refused])
    jobs = [job for job in jobs if job.state in ACTIVE]
    return _apply(context, rows, jobs, control, transition, refused)


def _apply(
    context: Context,
    rows: Sequence[Row],
    jobs: Sequence[Job],
    control: Control,
    transition: Callable[[Job], Job],
    refused: dict[str, str],
) -> Done:
    """The store follows only where the backend agreed."""
    refused |= tell(context, jobs, control, transition)
    look_again(context, [job for job in jobs if not job.id and job.ref not in refused])
    return Done.of(rows, refused)


def _update(context: Context, rows: Sequence[Row], transition: Callable[[Job], Job]) -> list[Job]:
    ids = [row.id for row in rows if row.id]
    if not ids:
        return []
    jobs = context.store.update(ids, transition)
    wake(context)
    return jobs


def _elsewhere(context: Context, jobs: Sequence[Job]) -> list[str]:
    names = {
        j.machine_name for j in jobs if not j.site.scheduled and j.machine != context.machine_id
    }
    return [f"{name} carries this out: if it does not, run `jobterm ls` there" for name in names]
