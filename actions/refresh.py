"""Asking a scheduler before a verb goes by the store, which can be a whole poll behind."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from jobterm.actions.done import sorted_out
from jobterm.actions.view.job_view import JobView
from jobterm.core.errors import ActionFailed
from jobterm.core.job import LIVE
from jobterm.core.rows import Row
from jobterm.runner.client import wake
from jobterm.runner.context import Context
from jobterm.runner.sites.status import site_lock


def catch_up_with(context: Context, rows: Sequence[Row]) -> bool:
    """Whether a scheduler had to be asked. If it is silent, the store stays as it is."""
    sites = {row.site for row in rows if row.id and row.scheduler_id and row.state in LIVE}
    sites = {site for site in sites if site.scheduled}
    for site in sites:
        from jobterm.runner.sites.poll import catch_up

        with suppress(ActionFailed), site_lock(context, site):
            catch_up(context, site)
        wake(context)
    return bool(sites)


def read_again(context: Context, rows: Sequence[Row]) -> list[Row]:
    view = JobView(context)
    view.load(row.id for row in rows if row.id)
    view.refresh()
    return [view.rows.get(row.key, row) for row in rows]


def fitting(
    context: Context, rows: Sequence[Row], states: Collection[str], why_not: str
) -> tuple[list[Row], dict[str, str]]:
    """As `sorted_out`, but no job is passed over for a state that it has left."""
    if catch_up_with(context, [row for row in rows if row.state not in states]):
        rows = read_again(context, rows)
    return sorted_out(rows, states, why_not)
