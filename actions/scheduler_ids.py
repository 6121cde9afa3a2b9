"""Finding a job by its scheduler's id, such as slurm:123_4 or condor:12.0."""

import re

from jobterm.actions.view.job_view import JobView
from jobterm.backends.registry import site_title
from jobterm.core.errors import BadInput
from jobterm.core.job import Site
from jobterm.core.rows import Row
from jobterm.core.schedulers import all_schedulers
from jobterm.core.store.store import NoSuchJob
from jobterm.runner.sites.detect import site_for, survey
from jobterm.runner.sites.poll_cache import found_rows, own_ids, read_poll_cache
from jobterm.runner.sites.status import known_sites


def find_in_scheduler(view: JobView, ref: str, remote: str | None) -> list[Row]:
    """One that jobterm launched is given as its own job, so that it is changed in the store."""
    backend, _, wanted = ref.partition(":")
    if not re.fullmatch(r"[0-9]{1,12}(?:[_.+][0-9]{1,12})?", wanted):
        schedulers = all_schedulers().items()
        *some, last = (f"{name}:{each}" for name, known in schedulers for each in known.example_ids)
        raise BadInput(f"'{ref}' is not a scheduler's id: write {', '.join(some)} or {last}")
    context = view.context
    site = _guessed_site(view, backend, wanted) if remote is None else Site(remote, backend)
    if any(_is_part(each, wanted) for each in own_ids(context, site, ())):
        view.load_history()
    own = [
        r for r in view.table.rows.values() if r.site == site and _is_part(r.scheduler_id, wanted)
    ]
    if own:  # ids repeat over time
        return [row for row in own if row.batch_id == max(each.batch_id for each in own)]
    rows = found_rows(context, site_for(context, *site), wanted)
    if not rows:
        raise NoSuchJob(f"{site_title(site)} knows no job {wanted}")
    view.pin(rows)
    return rows


def _is_part(scheduler_id: str, wanted: str) -> bool:
    return scheduler_id.startswith(wanted) and scheduler_id[len(wanted) :][:1] in "_.+"


def _guessed_site(view: JobView, backend: str, wanted: str) -> Site:
    context = view.context
    sites = {*known_sites(context), *(row.site for row in view.table.rows.values())}
    sites.add(Site(str(context.config.defaults.get("remote", "")), backend))
    if backend not in survey(context, "").schedulers:
        sites.discard(Site("", backend))
    sites = {site for site in sites if site.backend == backend}
    if len(sites) > 1:
        sites = {site for site in sites if _has_seen(view, site, wanted)} or sites
    if len(sites) != 1:
        among = ", ".join(sorted(site.remote or "local" for site in sites))
        where = f"could be on any of {among}" if sites else "is on no cluster that jobterm has seen"
        raise BadInput(f"{backend}:{wanted} {where}: add --remote NAME")
    return sites.pop()


def _has_seen(view: JobView, site: Site, wanted: str) -> bool:
    others = read_poll_cache(view.context, site, others=True).others
    ids = [*own_ids(view.context, site, ()), *(row.scheduler_id for row in others)]
    return any(_is_part(each, wanted) for each in ids)
