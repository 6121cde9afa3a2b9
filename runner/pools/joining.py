"""Giving the code to a member that did not get it at the launch."""

import os
from collections.abc import Sequence

from jobterm.backends.project.python_env import BuildFailed
from jobterm.core.errors import BadInput
from jobterm.core.job import HERE, Job, Member, Place, Site
from jobterm.core.pools import as_at, bound, with_member
from jobterm.core.resolve import is_inside
from jobterm.runner.context import Context
from jobterm.runner.freezing import make_copies
from jobterm.runner.live_jobs import rows_in_batches
from jobterm.runner.sites.detect import folders_of, site_for


def join(context: Context, asked: Site, ids: Sequence[int]) -> None:
    """Make a member ready for the batches of these jobs. Raises ActionFailed while it is silent."""
    for batch in {context.store.batch_of(job_id).start for job_id in ids}:
        jobs = context.jobs(row.id for row in rows_in_batches(context, [batch]) if row.pool)
        _join(context, asked, {job.id: job for job in jobs if _absent(job, asked)})


def _absent(job: Job, asked: Site) -> Member | None:
    members = job.pool.members if job.pool else ()
    return next((m for m in members if m.site == asked and not (m.ready or m.refusal)), None)


def _join(context: Context, asked: Site, jobs: dict[int, Job]) -> None:
    refusals, copies, site = dict.fromkeys(jobs, ""), {}, asked
    try:
        site = site_for(context, *asked)
        # A new name, as an earlier try may have left a copy.
        folders, suffix = folders_of(context, site.remote), os.urandom(2).hex()
        views = [_there(job, asked, site, *folders, suffix) for job in jobs.values()]
        backend = context.backend(site)
        refusals = {view.id: " ".join(backend.refusals(view).values()) for view in views}
        homes = (as_at(job, HERE) for job in jobs.values())
        code_of = {home.ref: home for home in homes if home.place.fingerprint}
        takers = [view for view in views if not refusals[view.id]]
        made = make_copies(context, takers, None, lambda note: None, code_of)
        copies = {view.id: view.place for view in made}
    except (BadInput, BuildFailed) as error:
        refusals = dict.fromkeys(jobs, str(error))

    def joined(job: Job) -> Job:
        if not _absent(job, asked):
            return job
        if refusals[job.id]:
            return with_member(job, asked, refusal=refusals[job.id])
        return with_member(job, asked, backend=site.backend, place=copies[job.id], ready=True)

    context.store.update(jobs, joined)


def _there(job: Job, asked: Site, site: Site, home: str, root: str, suffix: str) -> Job:
    """Return the job on a member, whose folders the launch may only have guessed."""
    old = (_absent(job, asked) or Member()).place

    def moved(path: str) -> str:
        pairs = ((old.root, root), (old.home, home))
        return next((new + path[len(was) :] for was, new in pairs if is_inside(path, was)), path)

    place = Place(old.base, old.project, moved(old.source_dir), root=root, home=home)
    place = place._replace(frozen=old.frozen and f"{moved(old.frozen)}-{suffix}")
    job = with_member(job, asked, backend=site.backend, place=place)
    return bound(as_at(job, HERE), site)._replace(state="queued", place=place)
