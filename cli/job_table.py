"""Jobs as a table for people."""

import sys
from collections.abc import Sequence
from itertools import islice

from jobterm.cli.terminal import has_colour, terminal_width
from jobterm.core import clock
from jobterm.core.job import ACTIVE, HERE, WAITING
from jobterm.core.rows import Row
from jobterm.core.text import aligned, cropped, one_line
from jobterm.core.units import short_duration

_HEADINGS = ("ID", "STATE", "NAME", "WHERE", "GPU", "TIME", "STATUS")
_COLOURS = {"running": 36, "done": 32, "failed": 31, "lost": 31, "held": 33, "paused": 33}
_NAME_WIDTH = 60
_METRICS_SHOWN = 3


def print_table(rows: Sequence[Row]) -> None:
    now = clock.now()
    lines = aligned([_HEADINGS, *(_cells(row, now) for row in rows)])
    if width := terminal_width(sys.stdout):
        lines = [cropped(line, width) for line in lines]
    if has_colour(sys.stdout):
        lines = [f"\x1b[1m{lines[0]}\x1b[0m", *map(_coloured, lines[1:], rows)]
    sys.stdout.write("\n".join(lines) + "\n")


def _coloured(line: str, row: Row) -> str:
    colour = _COLOURS.get(row.state)
    return line.replace(row.state, f"\x1b[{colour}m{row.state}\x1b[0m", 1) if colour else line


def _cells(row: Row, now: float) -> tuple[str, ...]:
    name = one_line(row.label)
    return (
        row.ref,
        row.state,
        name if len(name) < _NAME_WIDTH else cropped(name, _NAME_WIDTH),
        place_of(row) if row.remote or row.backend != HERE.backend else "",
        ",".join(map(str, row.gpu_ids)) if row.gpu_ids else "",
        short_duration((row.ended or now) - row.started) if row.started else "",
        one_line(status_of(row)),
    )


def place_of(row: Row) -> str:
    held_as = f"{row.backend}:{row.scheduler_id}" if row.scheduler_id else row.backend
    return one_line(f"{row.remote} {held_as if row.id and row.site.scheduled else ''}".strip())


def status_of(row: Row) -> str:
    if row.state in WAITING or (row.reason and row.state not in ACTIVE):
        return row.reason
    if row.state not in ACTIVE:
        return metrics_of(row) if row.metrics else ""
    share = "" if row.progress is None else f"{row.progress:.0%} "
    left = "" if row.remaining is None else f"{short_duration(row.remaining)} left"
    warnings = [f"! {each}" for each in row.warnings]
    parts = (row.reason, *warnings, (share + row.position).strip(), left, metrics_of(row))
    return "  ".join(filter(None, parts))


def metrics_of(row: Row, count: int = _METRICS_SHOWN) -> str:
    return " ".join(f"{name}={value:.4g}" for name, value in islice(row.metrics.items(), count))
