"""What a poll saw that the store does not keep: why jobs wait, and jobs launched by other means."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from jobterm.actions.context import Context
from jobterm.actions.sites.status import site_key
from jobterm.core.job import Job, Site
from jobterm.core.rows import Row, row_of
from jobterm.core.store.codec import from_table, to_table

_OWN_IDS_KEPT = 100_000
_LOGS_READ_AT_LOOKUP = 50  # cancelling a large array must not wait for its logs


class Sightings(NamedTuple):
    reasons: Mapping[str, str] = {}  # by row key
    others: Sequence[Row] = ()


def read_sightings(context: Context, site: Site, *, others: bool) -> Sightings:
    key = site_key(context, site)
    reasons = context.cache.get("reasons", key) or {}
    try:
        rows = list(map(Row._make, context.cache.get("other-rows", key) or ())) if others else []
    except TypeError:
        rows = []
    return Sightings(reasons, rows)


def save_reasons(context: Context, site: Site, reasons: Mapping[str, str]) -> None:
    context.cache.put("reasons", site_key(context, site), reasons)


def save_others(context: Context, site: Site, jobs: Sequence[Job], rows: Sequence[Row]) -> None:
    key = site_key(context, site)
    context.cache.put("other-rows", key, rows)
    context.cache.put("other-jobs", key, {job.ref: to_table(job) for job in jobs})


def other_jobs(context: Context, site: Site, refs: Iterable[str]) -> dict[str, Job]:
    """By ref, those that the last poll saw."""
    tables = context.cache.get("other-jobs", site_key(context, site)) or {}
    try:
        return {ref: from_table(Job, tables[ref]) for ref in refs if ref in tables}
    except (TypeError, ValueError):
        return {}


def own_ids(context: Context, site: Site, more: Iterable[str]) -> set[str]:
    """The scheduler ids of jobterm's jobs, which a scheduler goes on listing after they end."""
    key = site_key(context, site)
    known = context.cache.get("own-ids", key) or []
    merged = list(dict.fromkeys([*known, *filter(None, more)]))
    if len(merged) > len(known):
        context.cache.put("own-ids", key, merged[-_OWN_IDS_KEPT:])
    return set(merged)


def found_rows(context: Context, site: Site, scheduler_id: str) -> list[Row]:
    """Ask the scheduler about one job or array, whoever launched it."""
    from jobterm.actions.sites.other_logs import with_logs

    rows = [row_of(job) for job in context.backend(site).find(scheduler_id)]
    return with_logs(context, site, rows) if len(rows) <= _LOGS_READ_AT_LOOKUP else rows
