"""Parameters against metrics: one line for each job, or for each group of them."""

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from jobterm.core.errors import BadInput, did_you_mean
from jobterm.core.rows import Row
from jobterm.core.text import aligned, plain

Cell = str | float | None
_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"


class Spread(NamedTuple):
    mean: float
    deviation: float | None  # of the sample, so there is none for one value
    n: int


class Group(NamedTuple):
    name: str
    params: Mapping[str, str]
    jobs: Sequence[Row]  # the done ones
    metrics: Mapping[str, Spread]


class Table(NamedTuple):
    header: Sequence[str]
    lines: Sequence[Sequence[Cell]]


def job_table(rows: Sequence[Row]) -> Table:
    params, metrics = _names(row.params for row in rows), _names(row.metrics for row in rows)
    lines = [
        [row.ref, row.name, row.state, *map(row.params.get, params), *map(row.metrics.get, metrics)]
        for row in rows
    ]
    return Table(_distinct(["id", "name", "state", *params, *metrics]), lines)


def grouped(rows: Sequence[Row], by: Sequence[str]) -> list[Group]:
    """Group jobs by parameters. Only done ones count: a crash's last metrics are no result."""
    _check_params(rows, by)
    members: dict[tuple[str, ...], list[Row]] = {}
    for row in rows:
        if all(name in row.params for name in by):
            done = members.setdefault((row.name, *(row.params[name] for name in by)), [])
            if row.state == "done":
                done.append(row)
    return [
        Group(name, dict(zip(by, values, strict=True)), done, _spreads(done))
        for (name, *values), done in members.items()
    ]


def group_table(groups: Sequence[Group], *, split: bool) -> Table:
    """Tabulate groups. With `split`, means and deviations are numbers in their own columns."""
    params = _names(group.params for group in groups)
    metrics = _names(group.metrics for group in groups)
    suffixes = ("_mean", "_std") if split else ("",)
    header = ["name", *params, "n", *(name + suffix for name in metrics for suffix in suffixes)]
    lines = []
    for group in groups:
        line: list[Cell] = [group.name, *group.params.values(), len(group.jobs)]
        for found in map(group.metrics.get, metrics):
            if split:
                line += [found.mean, found.deviation] if found else [None, None]
            else:
                line.append(found and _spelled(found, len(group.jobs)))
        lines.append(line)
    return Table(_distinct(header), lines)


def averaged_over(groups: Sequence[Group]) -> list[str]:
    """List the parameters that differ within a group."""
    return _names(
        [name for name, value in row.params.items() if value != group.jobs[0].params.get(name)]
        for group in groups
        for row in group.jobs
    )


def as_csv(table: Table) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows(map(_csv_cell, line) for line in (table.header, *table.lines))
    return text.getvalue()


def as_text(table: Table) -> str:
    lines = [list(map(_text_cell, line)) for line in (table.header, *table.lines)]
    return "".join(f"{line}\n" for line in aligned(lines, keep_empty=True))


def _check_params(rows: Sequence[Row], by: Sequence[str]) -> None:
    known = _names(row.params for row in rows)
    for name in by:
        if name not in known:
            have = f"They have: {', '.join(known)}." if known else "Make some with `sweep`."
            raise BadInput(
                f"these jobs have no parameter '{name}'.{did_you_mean(name, known)} {have}"
            )


def _names(each: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(name for names in each for name in names))


def _distinct(header: list[str]) -> list[str]:
    """Tell repeated headings apart, since `lr` is often both a parameter and a metric."""
    return [f"{name} (log)" if name in header[:at] else name for at, name in enumerate(header)]


def _spreads(rows: Sequence[Row]) -> dict[str, Spread]:
    return {
        name: _spread([row.metrics[name] for row in rows if name in row.metrics])
        for name in _names(row.metrics for row in rows)
    }


def _spread(values: list[float]) -> Spread:
    """Average values. One that diverged makes the mean NaN, as leaving it out would flatter."""
    from statistics import mean

    middle = mean(values)
    if len(values) < 2:
        return Spread(middle, None, 1)
    distance = math.hypot(*(value - middle for value in values))
    return Spread(middle, distance / math.sqrt(len(values) - 1), len(values))


def _spelled(spread: Spread, jobs: int) -> str:
    deviation = "" if spread.deviation is None else f" ± {spread.deviation:.3g}"
    return f"{spread.mean:.5g}{deviation}" + (f" (n={spread.n})" if spread.n < jobs else "")


def _text_cell(cell: Cell) -> str:
    if isinstance(cell, str):
        return " ".join(plain(cell).split())
    return "-" if cell is None else f"{cell:.6g}"


def _csv_cell(cell: Cell) -> str:
    """Make a cell safe: a spreadsheet runs what starts like a formula, unless it is quoted."""
    text = "" if cell is None else plain(str(cell)).replace("\t", " ").replace("\n", " ")
    if re.fullmatch(_NUMBER, text):
        return text
    # Where lists are separated by semicolons, each one starts a cell.
    return re.sub(r"""(^|;)(?=[\s"]*[-=+@])""", r"\1'", text)
