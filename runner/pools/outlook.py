"""What a pool knows of its schedulers: which answer, what is free, and the expected waits."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from jobterm.backends.base import capabilities
from jobterm.core import clock
from jobterm.core.job import Job, Site
from jobterm.core.policy.plan import Outlook
from jobterm.core.pools import as_at
from jobterm.core.rows import Row, row_of
from jobterm.core.sending import alone
from jobterm.runner.context import Context
from jobterm.runner.sites.status import poll_floor, read_status, site_key

_POLLS_TRUSTED = 3
_KINDS_ASKED = 5
_NEVER = 1e9  # seconds; the cache is JSON, which has no infinity


def schedulers_to_compare(row: Row) -> list[Site]:
    """List a job's schedulers if there is a choice. One at a pool's end just gets the overflow."""
    sites = [ask.site for ask in row.asks if ask.ready]
    has_choice = any(capabilities(site).own_queue for site in sites[:-1])
    return [site for site in sites if capabilities(site).own_queue and has_choice]


def look_at(context: Context, site: Site, jobs: Sequence[Job]) -> None:
    """Ask a scheduler what is free, and when it would start each of these kinds of job."""
    backend, now = context.queue_backend(site), clock.now()
    free = [(each.gpu_type, each.gpus_free, each.cpus_free) for each in backend.capacity()]
    kinds = {row_of(job).group: alone(as_at(job, site)) for job in jobs[:_KINDS_ASKED]}
    expected = zip(kinds, backend.expected_waits(list(kinds.values())), strict=True)
    waits = {kind: min(wait, _NEVER) for kind, wait in expected if wait is not None}
    context.cache.put("outlooks", site_key(context, site), (now, free, waits))


def outlooks(context: Context, sites: Iterable[Site]) -> dict[Site, Outlook]:
    """Return what is last known of the schedulers among these sites, unless it is too old."""
    found = {}
    for site in (site for site in sites if capabilities(site).own_queue):
        found[site] = outlook = Outlook(read_status(context, site).problem)
        with suppress(TypeError, ValueError):
            seen, free, waits = context.cache.get("outlooks", site_key(context, site))
            if abs(clock.now() - seen) < _POLLS_TRUSTED * max(poll_floor(context, site), 5):
                found[site] = outlook._replace(free=free, waits=waits)
    return found
