"""Cancel, hold, release, skip, pause and signal: the same for every backend."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from jobterm.actions.apply import (
    Done,
    adopted_away,
    being_sent,
    fitting,
    look_again,
    sorted_out,
    tell,
)
from jobterm.actions.lookup import jobs_of
from jobterm.backends.base import Control, capabilities
from jobterm.core import clock, transitions
from jobterm.core.errors import ActionFailed
from jobterm.core.graph import past_failures
from jobterm.core.job import ACTIVE, HERE, LIVE, WAITING, Job
from jobterm.core.policy.order import Order
from jobterm.core.rows import Row
from jobterm.core.store import disk
from jobterm.core.store.store import StoreUnwritable
from jobterm.runner.client import wake
from jobterm.runner.context import Context
from jobterm.runner.live_jobs import live_table


def cancel(context: Context, rows: Sequence[Row], signal: str = "TERM") -> Done:
    """Cancel jobs. The intent is saved first, so it is carried out even if a remote is away."""
    rows, refused = sorted_out(rows, LIVE, "there is nothing to cancel")
    own = _save_cancel(context, [row for row in rows if row.id], signal)
    others = jobs_of(context, [row for row in rows if not row.id])
    others = [job.with_attempt(stop="cancel", stop_signal=signal) for job in others]
    refused |= tell(context, others, Control("cancel"))
    pending = [job for job in own if job.state in LIVE and job.site != HERE]
    notes = [
        f"{problem} The cancel is saved, and is delivered once it answers."
        for problem in look_again(context, pending)
    ]
    pending = context.jobs(job.id for job in pending)
    refused |= adopted_away(pending)
    notes += [
        f"{job.id} {job.label} is {job.reason}"
        for job in pending
        if job.state in LIVE and job.reason.startswith(transitions.NOT_CANCELLED_YET)
    ][:5]
    notes += [
        f"{job.id} {job.label} had finished before the cancel reached it"
        for job in pending
        if job.state == "done"
    ][:5]
    polled = {job.site for job in pending}
    look_again(context, [job for job in others if job.site not in polled])
    return Done.of(rows, refused, notes + _elsewhere(context, [j for j in own if j.state in LIVE]))


def _save_cancel(context: Context, rows: Sequence[Row], signal: str) -> list[Job]:
    """Save the intent before any signal: a job that traps it could pass for done, or be retried."""
    if not rows:
        return []
    ids = [row.id for row in rows]
    cancelled = partial(transitions.cancel, now=clock.now(), signal=signal)
    try:
        jobs = context.store.update(ids, cancelled)
    except StoreUnwritable:
        if not any(row.state in ACTIVE for row in rows):
            raise
        _drop_caches(context)  # the reserve is spent, and this needs little room
        try:
            jobs = context.store.update(ids, cancelled)
        except StoreUnwritable as error:
            raise StoreUnwritable(f"{error} `jobterm signal KILL JOB` needs no room.") from None
    wake(context)
    return jobs


def _drop_caches(context: Context) -> None:
    from shutil import rmtree

    rmtree(context.store.layout.cache, ignore_errors=True)


def hold(context: Context, rows: Sequence[Row]) -> Done:
    rows, refused = fitting(
        context, rows, WAITING, "only a waiting job can be held; pause a running one"
    )
    jobs = jobs_of(context, rows)
    refused |= being_sent(jobs)
    free = [job for job in jobs if not job.sending and _may_start(job)]

    def held(job: Job) -> Job:
        return transitions.hold(transitions.requeue(job) if _was_dropped(job) else job)

    done = _apply(context, rows, free, Control("hold"), held, refused)
    started = (job for job in context.jobs(j.id for j in free if j.id) if job.state in ACTIVE)
    return Done.of(rows, done.refused | {job.ref: "it has just started" for job in started})


def _may_start(job: Job) -> bool:
    """Tell whether a hold is needed. A scheduler's own tool may have released a held job."""
    return job.state == "queued" or _was_dropped(job) or bool(job.id and job.attempt.scheduler_id)


def release(context: Context, rows: Sequence[Row]) -> Done:
    """Release held jobs. One behind `on_failure = "stop"` is let past; one with `after` is not."""
    rows, refused = fitting(context, rows, ["held"], "only a held job can be released")
    behind = [row for row in rows if row.holder == "dependency"]
    refused |= _not_freed(context, behind) if behind else {}
    stopped = {row.id for row in behind if past_failures(row) != row}

    def released(job: Job) -> Job:
        if job.id not in stopped:
            return transitions.release(job)
        job = past_failures(job)
        return transitions.requeue(job) if _was_dropped(job) else transitions.release(job)

    jobs = jobs_of(context, [row for row in rows if row.ref not in refused])
    refused |= being_sent(jobs) | _being_cancelled(context, jobs)
    held = {job.ref for job in jobs if job.state == "held" and not _was_dropped(job)}
    jobs = [j for j in jobs if j.ref not in refused and (j.id in stopped or j.ref in held)]
    done = _apply(context, rows, jobs, Control("release"), released, refused)
    let_past = (row for row in done.rows if row.holder == "dependency")
    if passing := [row for row in let_past if capabilities(row.site).own_queue]:
        from jobterm.runner.sites.resubmit import withdraw_with_followers

        withdraw_with_followers(context, passing)
        look_again(context, passing)
    return done._replace(notes=done.notes + _elsewhere(context, jobs))


def _being_cancelled(context: Context, jobs: Sequence[Job]) -> dict[str, str]:
    """Refuse the jobs with a saved cancel. Their sites get all that are owed before any release."""
    if sites := {job.site for job in jobs if job.attempt.submit_attempted}:
        rows = live_table(context).rows.values()
        look_again(context, [row for row in rows if row.stopping and row.site in sites])
    return {job.ref: "it is being cancelled" for job in jobs if job.id and job.attempt.stop}


def _was_dropped(job: Job) -> bool:
    """Tell whether its scheduler dropped it behind a failure, until that one is resumed."""
    return bool(job.id) and job.holder == "dependency"


def _not_freed(context: Context, behind: Sequence[Row]) -> dict[str, str]:
    """By ref, why some stay behind a failure even if none of them stops on one any more."""
    stored = live_table(context).rows
    going_on = {row.id: past_failures(stored[row.id]) for row in behind if row.id in stored}
    after = Order(stored | going_on).stuck
    refused = {}
    for row in behind:
        if row.id in after:
            failed = stored[after[row.id].failure]
            refused[row.ref] = (
                f"it waits for {failed.id} {failed.label}, which is {failed.state}: "
                "resume that, or cancel this"
            )
        elif not row.id:
            refused[row.ref] = f"{row.reason}: resume that, or cancel this"
    return refused


def skip(context: Context, rows: Sequence[Row], reason: str) -> Done:
    """Mark waiting jobs as skipped: all of them or none."""
    rows, refused = sorted_out(rows, WAITING, "only a waiting job can be skipped")
    now = clock.now()

    def skipped(job: Job) -> Job:
        if job.state not in WAITING:
            raise ActionFailed(f"job {job.id} is {job.state} by now, so nothing was skipped")
        if job.attempt.submit_attempted:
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
        return transitions.pause(job, clock.monotonic())

    return _on_processes(context, rows, Control("pause"), paused)


def unpause(context: Context, rows: Sequence[Row]) -> Done:
    def unpaused(job: Job) -> Job:
        return transitions.unpause(job, clock.monotonic())

    return _on_processes(context, rows, Control("unpause"), unpaused)


def signal(context: Context, rows: Sequence[Row], name: str) -> Done:
    """Deliver a signal. The job's own exit then decides its state."""
    return _on_processes(context, rows, Control("signal", name), lambda job: job)


def drain(context: Context, on: bool) -> None:
    """Stop, or resume, the starting of this machine's direct jobs."""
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
    rows, refused = fitting(context, rows, ACTIVE, "this is for a running job")
    for row in rows:
        if not context.reaches(row):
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
    """Pass an order on, and change the store only where the backend agreed."""
    refused |= tell(context, jobs, control, transition)
    look_again(context, [job for job in jobs if not job.id and job.ref not in refused])
    return Done.of(rows, refused)


def _elsewhere(context: Context, jobs: Sequence[Job]) -> list[str]:
    names = {job.machine_name for job in jobs if not context.reaches(job)}
    return [f"{name} carries this out: if it does not, run `jobterm ls` there" for name in names]
