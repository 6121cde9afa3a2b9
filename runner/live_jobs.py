"""The jobs around those that an action was given: the live ones, and their batches."""

from collections.abc import Iterable, Mapping, Sequence

from jobterm.core.graph import named_ids
from jobterm.core.job import Job
from jobterm.core.rows import Row
from jobterm.core.store.table import Table
from jobterm.runner.context import Context


def live_table(context: Context) -> Table:
    """Return an up-to-date table of the live batches. It may hold ended ones too."""
    table = context.known_table.copy() if context.known_table else Table(context.store)
    table.refresh()
    return table


def rows_in_batches(context: Context, ids: Iterable[int]) -> list[Row]:
    """These jobs, and all that were launched with them."""
    table = Table(context.store)
    table.load_batches({context.store.batch_of(job_id) for job_id in ids})
    return list(table.rows.values())


def peers_of(context: Context, rows: Mapping[int, Row], jobs: Sequence[Job]) -> list[Job]:
    """The other jobs at their site that these share a batch with, or wait for."""
    own = [job for job in jobs if job.id]
    if not own:
        return []
    batches, ids = {job.batch_id for job in own}, {job.id for job in own}
    needed = {other for job in own for other in named_ids(job)}
    return context.jobs(
        row.id
        for row in rows.values()
        if (row.batch_id in batches or row.id in needed)
        and row.id not in ids
        and row.site == own[0].site
    )
