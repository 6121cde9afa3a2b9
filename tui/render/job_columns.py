"""The columns of a cluster pane: which of them fit, and what a job has in each."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len

from jobterm.core.job import WAITING
from jobterm.core.observation import EXPECTED_START
from jobterm.core.rows import Row
from jobterm.core.units import short_duration, spell_duration
from jobterm.tui.model.listing import Group, Item, Listing, acted_on
from jobterm.tui.render.job_row import array_id, scheduler_job
from jobterm.tui.render.text import Line, fit

_GAP, _DAY = 2, 86400
_WIDEST = 16
_ITEMS_MEASURED, _POINTS_MEASURED = 100, 20
_LEAST_STATE, _ROOMY_STATE = 26, 40
"""Cells that a job's progress needs without its leading metric, and with it."""


class Column(NamedTuple):
    heading: str
    of_job: Callable[[Row, float], str]
    rank: int
    """The lowest are the last to go. """
    width: int = 0


def _node(row: Row, now: float) -> str:
    return row.host.partition(".")[0] if row.started else ""


def _use(row: Row, now: float) -> str:
    if "gpu_percent" in row.usage:
        return f"GPU {row.usage['gpu_percent']:3.0f}%"
    return f"{row.usage['cpus']:.1f} CPUs" if row.usage else ""


def _start(row: Row, now: float) -> str:
    return row.reason.partition(EXPECTED_START)[2] if row.state in WAITING else ""


def _time(row: Row, now: float) -> str:
    used = short_duration((row.ended or now) - row.started) if row.started else ""
    return f"{used or '–'}/{_limit(row)}" if row.time else used


def _limit(row: Row) -> str:
    return spell_duration(row.time).replace(" ", "") if row.time else ""


def _gpus(row: Row, now: float) -> str:
    return f"{row.gpus} {row.gpu_type}".strip() if row.gpus else ""


# Those that a waiting job leaves empty come first, since its reason runs on over them.
_COLUMNS = (
    Column("NODE", _node, 2),
    Column("USE", _use, 5),
    _START := Column("START", _start, 1),
    _TIME := Column("TIME", _time, 0),
    Column("GPUS", _gpus, 3),
    Column("PARTITION", lambda row, now: row.partition, 4),
    _ID := Column("JOB", lambda row, now: scheduler_job(row) if row.id else "", 6),
)


def measured(listing: Listing) -> Iterator[Row]:
    """Yield the rows that set a pane's widths, so that those do not change as it scrolls."""
    for item in listing.items[:_ITEMS_MEASURED]:
        if isinstance(item, Group):
            yield from (*item.points[:_POINTS_MEASURED], item.points[-1])
        else:
            yield item


def filled_columns(rows: Sequence[Row], now: float) -> list[Column]:
    """List the columns that some job has something in, each with its width."""
    found = []
    for column in _COLUMNS:
        if width := max((cell_len(column.of_job(row, now)) for row in rows), default=0):
            found.append(column._replace(width=min(max(width, len(column.heading)), _WIDEST)))
    # A running job's time grows between two measurements.
    at_the_end = (_time(row, row.started + (row.time or _DAY) - 1) for row in rows if row.started)
    least = max(map(len, at_the_end), default=0)
    return [c._replace(width=max(c.width, least)) if c.rank == _TIME.rank else c for c in found]


def fitting(columns: Sequence[Column], room: int) -> list[Column]:
    """Keep as many as leave the jobs' states enough of `room`."""
    kept = set()
    for column in sorted(columns, key=lambda each: each.rank):
        least = _ROOMY_STATE if column.rank == _ID.rank else _LEAST_STATE
        if room - _GAP - column.width >= least:
            room -= _GAP + column.width
            kept.add(column)
    return [column for column in columns if column in kept]


def headings(columns: Sequence[Column]) -> Line:
    return _laid_out([(column, column.heading) for column in columns])


def cells(item: Item, columns: Sequence[Column], now: float) -> Line:
    """Lay out an item's cells, from the first that is not empty."""
    item = acted_on(item)
    texts = [
        (column, _of_group(column, item) if isinstance(item, Group) else column.of_job(item, now))
        for column in columns
    ]
    first = next((at for at, (_, text) in enumerate(texts) if text), len(texts))
    return _laid_out(texts[first:])


def _of_group(column: Column, group: Group) -> str:
    """Say what the points have in common, and when the next one starts."""
    first, last = group.points[0], group.points[-1]
    if column.rank == _ID.rank:
        return array_id(first) if first.id else ""
    if column.rank == _START.rank:
        starts = (_start(row, 0) for row in (*group.points[:_POINTS_MEASURED], last))
        return next(filter(None, starts), "")
    texts = {column.of_job(row._replace(started=None, usage={}), 0) for row in (first, last)}
    return texts.pop() if len(texts) == 1 else ""


def _laid_out(texts: Sequence[tuple[Column, str]]) -> Line:
    return [
        span
        for column, text in texts
        for span in ((" " * _GAP, ""), *fit([(text, "muted")], column.width))
    ]
