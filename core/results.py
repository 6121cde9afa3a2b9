"""Parameters against metrics: an entry for each job, or for each group of them."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Literal, NamedTuple

from jobterm.core import clock
from jobterm.core.arguments import differing_settings, same_name
from jobterm.core.errors import BadInput, did_you_mean
from jobterm.core.metrics.goal import Goal, best_of, find_name, parse_goal, plain_name
from jobterm.core.rows import Row
from jobterm.core.secrets import MASK, is_secret
from jobterm.core.tables import Cell, Table

_SEED = r"(?i)(?:^|[_.-])(?:seeds?|random[_-]state|rep|repeat|replicate|trial|fold)$|^seed"
_WHERE_IT_WRITES = r"(?i)(?:^|[_.-])(?:out|output|log|save|run|exp|port)(?:[_.-]|dir|$)"


class Spread(NamedTuple):
    mean: float
    deviation: float | None  # of the sample, so there is none for one value
    n: int


class Entry(NamedTuple):
    """One job, or a group with the means of its metrics."""

    name: str
    params: Mapping[str, str]  # with the settings in which the jobs' commands differ
    metrics: Mapping[str, float]
    jobs: Sequence[Row]  # of a group, the done ones
    step: float | None = None  # where the metrics were taken, if not at the end
    spreads: Mapping[str, Spread] | None = None  # only a group has them


class Column(NamedTuple):
    name: str
    kind: Literal["fact", "param", "metric"]


def entries_of(rows: Sequence[Row], *, at_best: bool = False) -> list[Entry]:
    commands = [row.written_command or row.command for row in rows]
    swept = names_in(row.params for row in rows)
    settings = differing_settings(zip((row.name for row in rows), commands, strict=True), swept)
    entries = []
    for row, command in zip(rows, commands, strict=True):
        best, more = best_of(row) if at_best else None, settings.get((row.name, command))
        params = {**row.params, **more, **row.params} if more else row.params
        metrics, step = (best.metrics, best.step) if best else (row.metrics, None)
        entries.append(Entry(row.name, params, metrics, (row,), step))
    return _spelled_alike(entries)


def _spelled_alike(entries: list[Entry]) -> list[Entry]:
    """Give `eval/loss` and `eval_loss` one column."""
    names, first = names_in(entry.metrics for entry in entries), dict[str, str]()
    usual = {name: first.setdefault(plain_name(name), name) for name in names}
    if len(first) == len(names):
        return entries
    return [
        entry._replace(
            metrics={usual[n]: entry.metrics.get(usual[n], v) for n, v in entry.metrics.items()}
        )
        for entry in entries
    ]


def names_in(each: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(each)))


def differing_params(entries: Sequence[Entry]) -> list[str]:
    names = names_in(entry.params for entry in entries)
    return [name for name in names if len({entry.params.get(name) for entry in entries}) > 1]


# Groups


def grouped(entries: Sequence[Entry], by: Sequence[str]) -> list[Entry]:
    """Group the jobs that have these parameters by their name and those values."""
    known = names_in(entry.params for entry in entries)
    for name in by:
        if name not in known:
            have = f"They have: {', '.join(known)}." if known else "Make some with `sweep`."
            raise BadInput(
                f"these jobs have no parameter '{name}'.{did_you_mean(name, known)} {have}"
            )
    return _groups([e for e in entries if all(name in e.params for name in by)], by)


def over_seeds(entries: Sequence[Entry]) -> list[Entry]:
    """Group the jobs that differ only in their seed.

    If no parameter is named like one, those are jobs that are alike, or else a lone axis is it.
    """
    entries = _with_sweeps_named(entries)
    differing = differing_params(entries)
    by = [n for n in differing if not (re.search(_SEED, n) or _is_own_folder(n, entries))]
    groups = _groups(entries, by)
    if by != differing or len(groups) < len(entries) or not by:
        return groups
    if len(by) > 1:
        raise BadInput(
            f"none of {', '.join(by)} is named like a seed: say which to keep apart, "
            f"as in --group-by {by[0]}"
        )
    return _groups(entries, ())


def _with_sweeps_named(entries: Sequence[Entry]) -> list[Entry]:
    """Call the points of a sweep by its batch, where each is named after its parameters."""
    counts = Counter(group for group, _ in {(e.jobs[0].group, e.name) for e in entries})
    return [
        e._replace(name=e.jobs[0].batch or e.name) if counts[e.jobs[0].group] > 1 else e
        for e in entries
    ]


def _is_own_folder(name: str, entries: Sequence[Entry]) -> bool:
    """Tell whether a setting only gives each job a place of its own, as `--out` does."""
    if not re.search(_WHERE_IT_WRITES, name):
        return False
    values = [entry.params.get(name) for entry in entries]
    return len(set(values)) == len(values) and any(_number(each) is None for each in values)


def _groups(entries: Sequence[Entry], by: Sequence[str]) -> list[Entry]:
    """Average the done jobs that agree in `by`. A crash's last metrics are no result."""
    members: dict[tuple[str, tuple[tuple[str, str], ...]], list[Entry]] = {}
    for entry in entries:
        shared = tuple((name, entry.params[name]) for name in by if name in entry.params)
        done = members.setdefault((entry.name, shared), [])
        if entry.jobs[0].state == "done":
            done.append(entry)
    groups = []
    for (name, shared), done in members.items():
        spreads = {
            metric: _spread([each.metrics[metric] for each in done if metric in each.metrics])
            for metric in names_in(each.metrics for each in done)
        }
        means = {metric: spread.mean for metric, spread in spreads.items()}
        jobs = [each.jobs[0] for each in done]
        groups.append(Entry(name, dict(shared), means, jobs, spreads=spreads))
    return groups


def _spread(values: list[float]) -> Spread:
    """Average values. One that diverged makes the mean NaN, as leaving it out would flatter."""
    if len(values) < 2:
        return Spread(values[0], None, 1)
    first = values[0]  # summing the distances from it keeps equal values exact
    if all(map(math.isfinite, values)):
        mean = first + sum(value - first for value in values) / len(values)
    else:
        mean = sum(values)
    distance = math.hypot(*(value - mean for value in values))
    return Spread(mean, distance / math.sqrt(len(values) - 1), len(values))


def averaged_over(groups: Sequence[Entry], entries: Sequence[Entry]) -> list[str]:
    """List the parameters that differ within a group."""
    by_key = {entry.jobs[0].key: entry for entry in entries}
    return names_in(differing_params([by_key[row.key] for row in g.jobs]) for g in groups)


# Columns

_JOB_FACTS = ("id", "name", "state")
_FACTS_ON_REQUEST = ("time", "best_step", "tags", "note", "commit", "project", "batch", "host")


def columns_of(entries: Sequence[Entry], goal: Goal | None, *, groups: bool) -> list[Column]:
    """List the usual columns. The goal leads the metrics."""
    params = [Column(name, "param") for name in names_in(entry.params for entry in entries)]
    names = names_in(entry.metrics for entry in entries)
    lead = goal and find_name(goal.name, names)
    metrics = [Column(name, "metric") for name in sorted(names, key=lambda name: name != lead)]
    if groups:
        return [Column("name", "fact"), *params, Column("n", "fact"), *metrics]
    more = {
        "best_step": any(entry.step is not None for entry in entries),
        "tags": any(entry.jobs[0].tags for entry in entries),
        "note": any(entry.jobs[0].note for entry in entries),
    }
    last = (Column(name, "fact") for name, wanted in more.items() if wanted)
    return [*(Column(name, "fact") for name in _JOB_FACTS), *params, *metrics, *last]


def find_column(name: str, columns: Sequence[Column], *, groups: bool) -> Column:
    known = dict(zip(_headings(columns), columns, strict=True))
    for fact in ("time",) if groups else _FACTS_ON_REQUEST:
        known.setdefault(fact, Column(fact, "fact"))
    found = find_name(name, known) or next((n for n in known if same_name(n, name)), None)
    if found is None:
        hint = did_you_mean(name, known) or f" The columns are: {', '.join(known)}."
        raise BadInput(f"there is no column '{name}'.{hint}")
    return known[found]


def chosen_columns(names: Sequence[str], columns: list[Column], *, groups: bool) -> list[Column]:
    """Keep the named columns. If those are all metrics, what tells the lines apart stays too."""
    chosen = list(dict.fromkeys(find_column(name, columns, groups=groups) for name in names))
    if any(column.kind != "metric" for column in chosen):
        return chosen
    first = next((at for at, each in enumerate(columns) if each.kind == "metric"), len(columns))
    return columns[:first] + chosen


def _headings(columns: Sequence[Column]) -> list[str]:
    """Tell repeated headings apart, since `lr` is often both a parameter and a metric."""
    names = [column.name for column in columns]
    return [f"{name} (log)" if name in names[:at] else name for at, name in enumerate(names)]


def cells(entries: Sequence[Entry], column: Column) -> Sequence[Cell]:
    """Read a column, with secrets masked."""
    name = column.name
    if column.kind == "metric":
        return [entry.metrics.get(name) for entry in entries]
    if column.kind == "param":
        return [shown_value(name, entry.params.get(name)) for entry in entries]
    if name == "name":
        return [entry.name for entry in entries]
    if name == "n":
        return [len(entry.jobs) for entry in entries]
    if name == "best_step":
        return [e.step and (int(e.step) if e.step % 1 == 0 else e.step) for e in entries]
    if name == "time":
        now = clock.now()
        return [round(sum(row.run_time(now) for row in entry.jobs)) for entry in entries]
    rows = (entry.jobs[0] for entry in entries)
    if name == "id":
        return [row.id or row.ref for row in rows]
    if name == "tags":
        return [",".join(row.tags) or None for row in rows]
    return [getattr(row, name) or None for row in rows]


@lru_cache(4096)
def shown_value(name: str, value: str | None) -> str | None:
    return MASK if value is not None and is_secret(name, value) else value


def table_of(entries: Sequence[Entry], columns: Sequence[Column], *, split: bool) -> Table:
    """Tabulate entries. With `split`, means and deviations are numbers in their own columns."""
    header, found = list[str](), list[Sequence[Cell]]()
    groups = bool(entries) and entries[0].spreads is not None
    for heading, column in zip(_headings(columns), columns, strict=True):
        if not groups or column.kind != "metric":
            header.append(heading)
            found.append(cells(entries, column))
        elif split:
            spreads = [(entry.spreads or {}).get(column.name) for entry in entries]
            header += [f"{column.name}_mean", f"{column.name}_std"]
            found += [[s and s.mean for s in spreads], [s and s.deviation for s in spreads]]
        else:
            header.append(heading)
            found.append([spelled_spread(entry, column.name) for entry in entries])
    return Table(header, found)


def spelled_spread(group: Entry, metric: str, digits: int = 5) -> str | None:
    if not (spread := (group.spreads or {}).get(metric)):
        return None
    deviation = "" if spread.deviation is None else f" ± {spread.deviation:.{digits - 2}g}"
    fewer = f" (n={spread.n})" if spread.n < len(group.jobs) else ""
    return f"{spread.mean:.{digits}g}{deviation}{fewer}"


# Order


def descends(column: Column, goal: Goal | None) -> bool:
    """Tell whether a column's highest value is its best, as for an accuracy."""
    if column.kind != "metric":
        return False
    if goal and plain_name(goal.name) == plain_name(column.name):
        return goal.maximize
    try:
        return parse_goal(plain_name(column.name)).maximize
    except BadInput:
        return False


def in_order(entries: Sequence[Entry], column: Column, *, descending: bool) -> list[Entry]:
    """Sort by a column, numbers as numbers. What is missing or has diverged comes last."""
    numbers: list[tuple[float, Entry]] = []
    words: list[tuple[str, Entry]] = []
    rest = []
    for cell, entry in zip(cells(entries, column), entries, strict=True):
        number = _number(cell) if isinstance(cell, str) else cell
        if number is not None and (math.isfinite(number) or column.kind != "metric"):
            numbers.append((number, entry))
        elif isinstance(cell, str):
            words.append((cell.lower(), entry))
        else:
            rest.append(entry)
    numbers.sort(key=lambda pair: pair[0], reverse=descending)
    words.sort(key=lambda pair: pair[0], reverse=descending)
    return [*(entry for _, entry in numbers), *(entry for _, entry in words), *rest]


def _number(text: str | None) -> float | None:
    try:
        number = float(text or "")
    except ValueError:
        return None
    return None if math.isnan(number) else number
