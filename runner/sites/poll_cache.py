"""What a poll saw that the store does not keep: why jobs wait, and jobs launched by other means."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from jobterm.core.job import Job, Site
from jobterm.core.rows import Row, row_of
from jobterm.core.store.cache import columns_of, records_in
from jobterm.core.store.codec import from_table, plain
from jobterm.runner.context import Context
from jobterm.runner.sites.status import site_key

_UNREADABLE = (TypeError, ValueError, AttributeError)
_OWN_IDS_KEPT = 100_000
_LOGS_READ_AT_LOOKUP = 50  # cancelling a large array must not wait for its logs


class CachedPoll(NamedTuple):
    reasons: Mapping[str, str] = {}  # by row key
    others: Sequence[Row] = ()


def read_poll_cache(context: Context, site: Site, *, others: bool) -> CachedPoll:
    key = site_key(context, site)
    reasons = context.cache.get("reasons", key) or {}
    try:
        count, columns = context.cache.get("other-rows", key) if others else (0, {})
        return CachedPoll(reasons, list(map(Row._make, records_in(columns, count))))
    except _UNREADABLE:
        return CachedPoll(reasons)


def save_reasons(context: Context, site: Site, reasons: Mapping[str, str]) -> None:
    context.cache.put("reasons", site_key(context, site), reasons)


def save_others(context: Context, site: Site, jobs: Sequence[Job], rows: Sequence[Row]) -> None:
    key = site_key(context, site)

    def as_saved() -> object:
        return jobs, rows, [context.cache.version(f"other-{k}", key) for k in ("rows", "jobs")]

    if context.saved_others.get(site) == as_saved():  # neither they nor the files have changed
        return
    context.cache.put("other-rows", key, (len(rows), columns_of(rows)))
    columns = {name: list(map(plain, column)) for name, column in columns_of(jobs).items()}
    context.cache.put("other-jobs", key, ([job.ref for job in jobs], columns))
    context.saved_others[site] = as_saved()


def other_jobs(context: Context, site: Site, refs: Iterable[str]) -> dict[str, Job]:
    """Return, by ref, these foreign jobs as the last poll saw them."""
    try:
        saved, columns = context.cache.get("other-jobs", site_key(context, site))
        records = dict(zip(saved, records_in(columns, len(saved)), strict=True))
        return {ref: _job(columns, records[ref]) for ref in refs if ref in records}
    except _UNREADABLE:
        return {}


def _job(names: Iterable[str], values: Iterable[object]) -> Job:
    given = {name: value for name, value in zip(names, values, strict=True) if value is not None}
    job: Job = from_table(Job, given)
    return job


def own_ids(context: Context, site: Site, more: Iterable[str]) -> set[str]:
    """Add to the scheduler ids known to be jobterm's, and return them all.

    A scheduler goes on listing jobs after they end, and they must not pass for foreign ones.
    """
    key = site_key(context, site)
    known = context.cache.get("own-ids", key) or []
    merged = list(dict.fromkeys([*known, *filter(None, more)]))
    if len(merged) > len(known):
        context.cache.put("own-ids", key, merged[-_OWN_IDS_KEPT:])
    return set(merged)


def found_rows(context: Context, site: Site, scheduler_id: str) -> list[Row]:
    """Ask the scheduler about one job or array, whoever launched it."""
    from jobterm.runner.log_tracker import with_logs
    from jobterm.runner.sites.strangers import find

    rows = [row_of(job) for job in find(context, site, scheduler_id)]
    return with_logs(context, site, rows) if len(rows) <= _LOGS_READ_AT_LOOKUP else rows
