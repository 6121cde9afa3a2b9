"""Showing jobs that another machine's jobterm launched as that machine shows them."""

from collections.abc import Sequence
from contextlib import suppress

from jobterm.backends.scheduler import records
from jobterm.backends.scheduler.listing import MARKED
from jobterm.core import clock
from jobterm.core.adoption import read_record
from jobterm.core.errors import JobtermError
from jobterm.core.job import Job, Site
from jobterm.core.resolve import log_path, shown_command
from jobterm.core.schedulers import array_of
from jobterm.runner.context import Context
from jobterm.runner.sites.detect import folders_of

_RECORDED_WITHIN = 120.0  # seconds from a submission


def described(context: Context, site: Site, jobs: Sequence[Job]) -> Sequence[Job]:
    """Give foreign jobs the names, parameters and logs that the site's records have for them."""
    known = context.recorded_jobs[site]
    marked = [job for job in jobs if MARKED in job.attempt.handle]
    if unknown := [job for job in marked if job.attempt.scheduler_id not in known]:
        with suppress(JobtermError):
            known |= _look_up(context, site, unknown)
    return (
        [_as_recorded(job, known.get(job.attempt.scheduler_id)) for job in jobs] if marked else jobs
    )


def find(context: Context, site: Site, scheduler_id: str) -> Sequence[Job]:
    """Ask the scheduler about one job or array, whoever launched it."""
    return described(context, site, context.backend(site).find(scheduler_id))


def _look_up(context: Context, site: Site, jobs: Sequence[Job]) -> dict[str, Job | None]:
    ids = {array_of(job.attempt.scheduler_id): job.attempt.scheduler_id for job in jobs}
    root = folders_of(context, site.remote)[1]
    found = records.search(context.transport(site.remote), root, (f'"{e}"' for e in ids.values()))
    recorded = (each.job for record in found for each in read_record(record.text).values())
    old = (job for job in jobs if abs(clock.now() - job.created) > _RECORDED_WITHIN)
    return dict.fromkeys(job.attempt.scheduler_id for job in old) | {
        job.attempt.scheduler_id: job
        for job in sorted(recorded, key=lambda job: job.created)  # ids repeat over time
        if job.backend == site.backend and not job.spec.pack
    }


def _as_recorded(job: Job, own: Job | None) -> Job:
    if own is None:
        return job
    # Each start by the scheduler is an attempt, which the record may not have yet.
    number = int(own.attempt.handle.get("first", 1)) + job.attempt.number - 1
    log = log_path(own, max(number, own.attempt.number)) or job.attempt.log
    shown = {key: getattr(own.spec, key) for key in ("progress", "metrics", "goal", "tags")}
    fields = ("name", "batch", "step_name", "params", "axes", "note", "machine_name", "run_dir")
    return job.with_attempt(log=log, stderr=own.attempt.stderr)._replace(
        spec=job.spec._replace(command=shown_command(own), **shown),
        **{name: getattr(own, name) for name in fields},
    )
