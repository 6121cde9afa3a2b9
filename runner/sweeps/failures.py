"""Holding the rest of a sweep once `max_failures` of its points have failed."""

from collections.abc import Mapping

from jobterm.backends.base import Control
from jobterm.core import clock, transitions
from jobterm.core.job import Job
from jobterm.core.rows import Row
from jobterm.core.sending import is_with_scheduler
from jobterm.runner.context import Context
from jobterm.runner.live_jobs import peers_of


def over_the_limit(rows: Mapping[int, Row]) -> list[Row]:
    """List the waiting points of sweeps that have failed too often since they were last held."""
    sweeps: dict[str, list[Row]] = {}
    for row in rows.values():
        if row.max_failures:
            sweeps.setdefault(row.group, []).append(row)
    found = []
    for points in sweeps.values():
        since = max(row.halted for row in points)
        failed = sum(r.state in ("failed", "lost") and (r.ended or 0) > since for r in points)
        found += [r for r in points if _would_start(r) and failed >= (r.max_failures or 0)]
    return found


def _would_start(row: Row) -> bool:
    """Tell whether it is queued, or was left by its workers and is about to get new ones."""
    return row.state == "queued" or (row.is_packed and row.holder == "dependency")


def halt(context: Context, rows: Mapping[int, Row], due: list[Row]) -> None:
    """Hold these jobs. For any that a scheduler has, call it under their site's lock."""
    jobs = context.jobs(row.id for row in due)
    refused: Mapping[str, str] = {}
    if given := [job for job in jobs if is_with_scheduler(job)]:
        order = Control("hold", peers=peers_of(context, rows, given))
        refused = context.backend(given[0].site).control(given, order)
    groups = {row.group for row in due}
    now = max(clock.now(), *(row.ended or 0 for row in rows.values() if row.group in groups))

    def halted(job: Job) -> Job:
        if job.holder == "dependency":
            job = transitions.requeue(job)
        if job.state != "queued":
            return job
        why = f"its sweep reached max_failures = {job.spec.max_failures}; release it to go on"
        return transitions.hold(job)._replace(reason=why, halted=now)

    context.store.update((job.id for job in jobs if job.ref not in refused), halted)
