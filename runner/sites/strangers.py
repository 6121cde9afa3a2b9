"""Showing jobs that another machine's jobterm launched as that machine shows them."""

from collections.abc import Sequence
from contextlib import suppress

from jobterm.backends.base import capabilities
from jobterm.backends.scheduler import records
from jobterm.backends.scheduler.listing import MARKED
from jobterm.core import clock
from jobterm.core.adoption import id_on_host, read_record
from jobterm.core.errors import JobtermError
from jobterm.core.job import ACTIVE, Job, Site
from jobterm.core.observation import Observation
from jobterm.core.reconcile import reconcile
from jobterm.core.resolve import log_path, shown_command, work_dir
from jobterm.core.schedulers import array_of
from jobterm.core.spec import Spec
from jobterm.runner.context import Context
from jobterm.runner.live_jobs import live_table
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
    """Ask a site about one job or array, whoever launched it."""
    if capabilities(site).own_queue:
        return described(context, site, context.backend(site).find(scheduler_id))
    keyed = ((job.attempt.scheduler_id, job) for job in on_host(context, site))
    return [job for key, job in keyed if scheduler_id in (key, array_of(key))]


def on_host(context: Context, site: Site) -> list[Job]:
    """List the live batches that other machines have on a plain host, as foreign jobs."""
    found = records.search(context.transport(site.remote), folders_of(context, site.remote)[1], ())
    stored = {row.created for row in live_table(context).rows.values()}
    theirs = [
        each.job._replace(remote=site.remote)
        for record in found
        for each in read_record(record.text).values()
        if each.job.backend == site.backend and each.job.created not in stored
    ]
    theirs = [job for job in theirs if not _is_stored(context, job)]
    theirs.sort(key=lambda job: job.queue_order)
    # Its record stands still while the machine that steers it is off.
    running = [job._replace(id=n) for n, job in enumerate(theirs, 1) if job.state in ACTIVE]
    seen = context.backend(site).observe(running).seen if running else {}
    return [_as_foreign(job, seen.get(n)) for n, job in enumerate(theirs, 1)]


def _is_stored(context: Context, job: Job) -> bool:
    try:
        return context.store.get(job.id).created == job.created
    except JobtermError:
        return False


def _as_foreign(own: Job, seen: Observation | None) -> Job:
    if seen and seen.state != "queued":
        own = reconcile(own, seen, clock.now())
    key = id_on_host(own)
    job = own._replace(id=0, id_shift=0, batch_id=int(array_of(key)), run_dir="")
    if own.state == "queued":
        job = job._replace(reason=f"waiting for {own.machine_name} to start it")
    job = job._replace(spec=Spec(cwd=work_dir(own)))
    return _as_recorded(job.with_attempt(scheduler_id=key), own)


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
