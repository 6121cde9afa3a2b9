"""Carrying out a launch: the batch is in the store before any backend hears of it."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

from jobterm.actions.launch.prepare import Prepared, prepare
from jobterm.actions.launch.request import Request
from jobterm.backends.base import capabilities
from jobterm.core.graph import named_ids, with_ids_moved
from jobterm.core.job import ACTIVE, HERE, WAITING, Job
from jobterm.core.pools import results_are_due
from jobterm.core.resolve import run_dir_of
from jobterm.runner.client import wake
from jobterm.runner.context import Context, Progress

__all__ = ["Interrupted", "Launched", "Prepared", "Request", "launch", "prepare", "summary"]


class Launched(NamedTuple):
    ids: list[int]  # of the new batch, skipped jobs included
    duplicate_ids: list[int]  # live jobs that were not queued again
    summary: str
    notes: list[str]
    refusals: list[str]  # a scheduler's own words; those jobs are `failed`
    all_queued: bool  # none was held, skipped, refused or live already


class Interrupted(KeyboardInterrupt):
    """Ctrl-C came after the batch had been saved."""

    def __init__(self, ids: range) -> None:
        self.ids = ids


def launch(context: Context, request: Request, on_progress: Progress | None = None) -> Launched:
    context.store.check_format()
    ids = range(0)
    try:
        with _one_launch_of(context, request.queue.path):
            prepared = _prepared_afresh(context, request)
            has_work = any(job.state in WAITING for job in prepared.jobs)
            # An all-skipped batch would only take the name from the one that is live.
            if has_work or not prepared.duplicates:
                ids = context.store.reserve(len(prepared.jobs))
            notes = list(prepared.notes)
            jobs = _commit(context, prepared, ids, on_progress, notes.append) if ids else []
            notes += _join_duplicates(context, prepared, jobs)
            prepared = prepared._replace(jobs=jobs or prepared.jobs)  # lets go of the drafts
        if has_work or any(map(results_are_due, jobs)):
            wake(context)
        trouble, refused = _submit(context, jobs)
    except KeyboardInterrupt:
        if not (ids and context.store.layout.batch_of(ids.start)):
            raise
        wake(context)
        raise Interrupted(ids) from None
    refusals = list(dict.fromkeys(refused.values()))
    duplicate_ids = [row.id for _, row in prepared.duplicates]
    all_queued = not (refused or duplicate_ids) and all(job.state == "queued" for job in jobs)
    said, notes = summary(prepared, len(refused)), list(dict.fromkeys(notes + trouble))
    return Launched(list(ids), duplicate_ids, said, notes, refusals, all_queued)


def _prepared_afresh(context: Context, request: Request) -> Prepared:
    """Prepare a launch, polling first if a duplicate may have ended since the last poll."""
    prepared = prepare(context, request)
    if submitted := [row for _, row in prepared.duplicates if row.scheduler_id]:
        from jobterm.actions.apply import catch_up_with

        if catch_up_with(context, submitted):
            return prepare(context, request)
    return prepared


def _one_launch_of(context: Context, path: str) -> AbstractContextManager[None]:
    """Lock a queue file, so that two launches of it see each other's jobs."""
    return context.store.named_lock(path) if path else nullcontext()


def _submit(context: Context, jobs: Sequence[Job]) -> tuple[list[str], dict[str, str]]:
    """Hand jobs to their schedulers. Return notes, and by ref why some were refused."""
    if all(job.site == HERE for job in jobs):
        return [], {}
    from jobterm.actions.launch.submit import notify_notes, submit

    trouble, refused = submit(context, jobs)
    return trouble + notify_notes(jobs), refused


def _commit(
    context: Context,
    prepared: Prepared,
    ids: range,
    on_progress: Progress | None,
    tell: Callable[[str], None],
) -> list[Job]:
    jobs = _on_ids(prepared.jobs, ids.start)
    if any(job.pool for job in jobs):
        from jobterm.actions.launch.pools import with_copies, with_overflow

        jobs = with_overflow(context, with_copies(context, jobs, on_progress, tell), tell)
    elif any(job.place.frozen or job.spec.python_env for job in jobs):
        from jobterm.runner.freezing import make_copies

        jobs = make_copies(context, jobs, on_progress, tell)
    site, *others = {job.site for job in jobs}
    in_turn = any(named_ids(job) or job.undrawn or job.spec.pack for job in jobs)
    self_contained = not (in_turn or context.config.leaves_order_to_jobterm(site))
    if capabilities(site).own_queue and self_contained and not others:
        # All of it goes to the scheduler at once, so this saves rewriting each file.
        jobs = [
            job.with_attempt(submit_attempted=True) if job.state in WAITING else job for job in jobs
        ]
    jobs[0] = jobs[0]._replace(duplicate_ids=tuple(row.id for _, row in prepared.duplicates))
    context.store.add(jobs, prepared.environment)
    return jobs


def _on_ids(jobs: list[Job], first: int) -> list[Job]:
    if jobs[0].id == first:
        return jobs
    moved = (
        with_ids_moved(job, jobs[0].id, first - jobs[0].id)._replace(
            id=job_id, queue_order=float(job_id), batch_id=first
        )
        for job_id, job in enumerate(jobs, first)
    )
    return [job._replace(run_dir=run_dir_of(job)) for job in moved]


def summary(prepared: Prepared, refused: int = 0) -> str:
    """Count what became of the jobs, as in "12 queued, 15 already done, 3 already running"."""
    states = Counter(job.state for job in prepared.jobs)
    running = sum(row.state in ACTIVE for _, row in prepared.duplicates)
    counts = {
        "held": states["held"] and states["held"] - refused,
        "refused": refused,
        "skipped": states["skipped"] - prepared.already_done,
        "already done": prepared.already_done,
        "already running": running,
        "already queued": len(prepared.duplicates) - running,
    }
    queued = [] if states["held"] else [f"{states['queued'] - refused} queued"]
    return ", ".join(queued + [f"{count} {what}" for what, count in counts.items() if count])


def _join_duplicates(context: Context, prepared: Prepared, jobs: Sequence[Job]) -> Sequence[str]:
    """Order the new jobs with their live duplicates, and return what the user should know."""
    if not prepared.duplicates:
        return []
    from jobterm.actions.launch.duplicates import (
        free_duplicates,
        live_duplicates,
        put_duplicates_behind,
    )
    from jobterm.core.text import spelled_ids

    duplicates = [row for _, row in prepared.duplicates]
    # Held by nobody: they are behind a failure, and their scheduler has yet to drop them.
    if doomed := [
        row for row in duplicates if row.state == "held" and row.submit_attempted and not row.holder
    ]:
        from jobterm.runner.sites.resubmit import withdraw_with_followers

        withdraw_with_followers(context, doomed)
    too_late = put_duplicates_behind(context, prepared.duplicates, jobs) if jobs else []
    ids = spelled_ids(row.id for row in duplicates)
    if free_duplicates(context, prepared.duplicates, jobs or prepared.jobs):
        wake(context)
        duplicates = list(
            live_duplicates(context, [job for job, _ in prepared.duplicates]).values()
        )
    held = [row for row in duplicates if row.state == "held"][:3]
    return [
        f"still live, so not queued again: {ids} (--allow-duplicate overrides this)",
        *(f"{row.id} {row.label} is held: {row.reason}" for row in held),
        *too_late,
    ]
