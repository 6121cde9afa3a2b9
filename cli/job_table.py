"""Jobs as a table for people."""

import sys
from collections import Counter, defaultdict
from collections.abc import Sequence

from jobterm.cli.terminal import has_colour, terminal_width
from jobterm.core import clock
from jobterm.core.job import ACTIVE, HERE, WAITING
from jobterm.core.metrics.goal import best_of, leading_metrics, ranked
from jobterm.core.rows import Row, without_parts
from jobterm.core.text import aligned, cropped, one_line, spelled_ids
from jobterm.core.units import short_duration

_HEADINGS = ("ID", "STATE", "NAME", "WHERE", "GPU", "TIME", "STATUS")
_COLOURS = {"running": 36, "done": 32, "failed": 31, "lost": 31, "held": 33, "paused": 33}
_NAME_WIDTH = 60
_METRICS_SHOWN = 3
_FOLDED_OVER = 12


def print_table(rows: Sequence[Row], *, fold: bool = False, fold_parts: bool = False) -> None:
    """Print a line for each job. With `fold`, one for a big sweep's jobs that share a state.

    With `fold_parts`, a DAG's nodes are only counted, on its line.
    """
    now, alike = clock.now(), dict[object, list[Row]]()
    if fold_parts and any(row.part_of for row in rows):
        rows = _with_parts_counted(rows)
    for row in rows:
        alike.setdefault((row.group, row.state) if fold else row.key, []).append(row)
    sets = [
        each
        for same in alike.values()
        for each in ([same] if len(same) > _FOLDED_OVER else [[row] for row in same])
    ]
    rows = [each[0] for each in sets]
    cells = (_folded(each, now) if each[1:] else _cells(each[0], now) for each in sets)
    lines = aligned([_HEADINGS, *cells])
    if width := terminal_width(sys.stdout):
        lines = [cropped(line, width) for line in lines]
    if has_colour(sys.stdout):
        lines = [f"\x1b[1m{lines[0]}\x1b[0m", *map(_coloured, lines[1:], rows)]
    sys.stdout.write("\n".join(lines) + "\n")


def _with_parts_counted(rows: Sequence[Row]) -> list[Row]:
    parts = defaultdict[str, Counter[str]](Counter)
    for row in rows:
        parts[row.part_of][row.state] += 1

    def counted(row: Row) -> Row:
        told = ", ".join(f"{n:,} {state}" for state, n in parts[row.group].items())
        return row.with_reason("; ".join(filter(None, (row.reason, f"nodes: {told}"))))

    return [counted(r) if r.group in parts and not r.part_of else r for r in without_parts(rows)]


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
        short_duration(row.run_time(now)) if row.started else "",
        one_line(status_of(row)),
    )


def _folded(rows: Sequence[Row], now: float) -> tuple[str, ...]:
    first = rows[0]
    _, state, _, place, _, _, status = _cells(first._replace(scheduler_id=""), now)
    ids = spelled_ids(row.id for row in rows) if first.id else f"{first.ref}…"
    if first.state not in WAITING and (best := best_of(top := ranked(rows)[0])):
        status = one_line(f"best {best.goal.name}={best.value:.4g}: {top.ref} {top.label}")
    name = one_line(f"{first.step_name or first.name} ×{len(rows):,}")
    time = short_duration(sum(row.run_time(now) for row in rows)) if first.started else ""
    return cropped(ids, 16), state, cropped(name, _NAME_WIDTH), place, "", time, status


def place_of(row: Row) -> str:
    held_as = f"{row.backend}:{row.scheduler_id}" if row.scheduler_id else row.backend
    return one_line(f"{row.remote} {held_as if row.id and row.site.scheduled else ''}".strip())


def status_of(row: Row) -> str:
    if row.state in WAITING or (row.reason and row.state not in ACTIVE):
        return row.reason
    if row.state not in ACTIVE:
        return "  ".join([*(f"! {each}" for each in row.warnings), metrics_of(row)]).strip()
    share = "" if row.progress is None else f"{row.progress:.0%} "
    left = "" if row.remaining is None else f"{short_duration(row.remaining)} left"
    warnings = [f"! {each}" for each in row.warnings]
    parts = (row.reason, *warnings, (share + row.position).strip(), left, metrics_of(row))
    return "  ".join(filter(None, parts))


def metrics_of(row: Row, count: int = _METRICS_SHOWN) -> str:
    return " ".join(f"{name}={value:.4g}" for name, value in leading_metrics(row)[:count])
