"""Moving a running job: warning it, waiting for its checkpoint, and going on elsewhere."""

import time
from collections.abc import Callable

from jobterm.actions import control
from jobterm.actions.apply import Done, read_again
from jobterm.actions.resume import Resumption, resume
from jobterm.actions.resume_elsewhere import plan_elsewhere
from jobterm.backends.project.checkpoints import checkpoint_state
from jobterm.core import clock
from jobterm.core.errors import ActionFailed, BadInput, JobtermError
from jobterm.core.graph import Graph
from jobterm.core.job import ACTIVE, HERE, LIVE, Job, Site, State, machine_title
from jobterm.core.rows import Row, row_of
from jobterm.runner.context import Context, Progress
from jobterm.runner.live_jobs import live_table
from jobterm.runner.sites.poll import poll_site

_NAP = 0.5
_WRITTEN_AFTER = 5.0  # seconds without a change, after which a checkpoint is taken to be whole
_LONGEST_STOP = 900.0


def relocate(context: Context, row: Row, to: Site, on_progress: Progress | None = None) -> Done:
    """Move a running job, which keeps its id and its code. It is stopped only if it can go."""
    job = _checked(context, row, to)
    graph = Graph(live_table(context).rows)
    behind = graph.downstream([job.id], graph.waiting, lambda e: e.succeed + e.end + e.not_fail)
    # They would take its stop for its end.
    queued = [each for each in behind if each.state == "queued"]
    held = control.hold(context, queued).rows if queued else []
    try:
        stopped = _stopped(context, job, machine_title(to.remote))
        if stopped.state == "done":
            return Done.of([], {row.ref: "it finished before it could be moved"})
        try:
            return resume(context, [row_of(stopped)], Resumption(code="same", to=to), on_progress)
        except JobtermError as error:
            raise ActionFailed(f"job {job.id} has stopped, and can be resumed: {error}") from None
    finally:
        if held:
            control.release(context, read_again(context, held))


def _checked(context: Context, row: Row, to: Site) -> Job:
    if not row.id:
        raise BadInput(f"jobterm did not launch {row.ref}, so cannot start it elsewhere")
    job = context.store.get(row.id)
    if job.state != "running" or job.attempt.stop or not context.reaches(job):
        raise BadInput(f"job {job.id} cannot be moved: it must be running, and this machine's")
    if job.site == to:
        raise BadInput(f"job {job.id} runs there already")
    if not job.spec.checkpoint:
        raise BadInput(
            f"job {job.id} has no `checkpoint`, so it would start over: "
            "to do that, cancel it and resume it with --remote"
        )
    plan_elsewhere(context, [job], to, (), new_code=False)
    if not (job.spec.warn or checkpoint_state(context.transport(job.remote), job)):
        raise ActionFailed(f"job {job.id} has no checkpoint yet, and no `warn` to ask for one")
    return job


def _stopped(context: Context, job: Job, where: str) -> Job:
    """Have the job save and stop, and return it once it has ended."""
    # One that saves and exits 0 when it is warned has not finished, unless `creates` proves it.
    outcome: State = "failed" if job.spec.warn and not job.spec.creates else "cancelled"
    _end_as(context, job, outcome, f"stopped to be moved to {where}")
    try:
        _await_checkpoint(context, job)
    except BaseException:
        _end_as(context, job, None, "")
        raise
    if (now := context.store.get(job.id)).state in LIVE:
        control.cancel(context, [row_of(now)])
    if not _comes_true(context, job, lambda now: now.state not in LIVE, _LONGEST_STOP):
        raise ActionFailed(
            f"job {job.id} has not stopped yet: once it has, resume it with --remote"
        )
    return context.store.get(job.id)


def _end_as(context: Context, job: Job, outcome: State | None, reason: str) -> None:
    """Say how the running attempt is to count once it ends. That also rules out a retry."""

    def marked(now: Job) -> Job:
        is_same = now.state in ACTIVE and now.attempt.token == job.attempt.token
        return now.with_attempt(stop_as=outcome, stop_reason=reason) if is_same else now

    context.store.update([job.id], marked)


def _await_checkpoint(context: Context, job: Job) -> None:
    """Warn the job, and wait until it has left or has written a new checkpoint."""
    if not (warn := job.spec.warn):
        return
    transport = context.transport(job.remote)
    before = last = checkpoint_state(transport, job)
    changed = clock.monotonic()
    for why in control.signal(context, [row_of(job)], warn.signal).refused.values():
        raise ActionFailed(f"job {job.id} could not be warned, so it stays: {why}")

    def has_saved(now: Job) -> bool:
        nonlocal last, changed
        if now.attempt.stop == "cancel":
            raise ActionFailed(f"job {job.id} is being cancelled, so it is not moved")
        if now.state not in ACTIVE or now.attempt.number > job.attempt.number:
            return True
        if (state := checkpoint_state(transport, job)) != last:
            last, changed = state, clock.monotonic()
        return last != before and clock.monotonic() - changed > _WRITTEN_AFTER

    if not _comes_true(context, job, has_saved, warn.before + _WRITTEN_AFTER):
        raise ActionFailed(f"job {job.id} wrote no checkpoint when it was warned, so it stays")


def _comes_true(context: Context, job: Job, holds: Callable[[Job], bool], seconds: float) -> bool:
    deadline = clock.monotonic() + seconds
    while not holds(context.store.get(job.id)):
        if clock.monotonic() > deadline:
            return False
        time.sleep(_NAP)
        if job.site != HERE:
            poll_site(context, job.site)
    return True
