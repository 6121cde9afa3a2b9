"""The table of results: jobs' parameters against their metrics, chosen, grouped and sorted."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from jobterm.actions.view.curves import judged_by, with_metrics
from jobterm.core import results as tabulate
from jobterm.core.errors import BadInput, did_you_mean
from jobterm.core.metrics.goal import Goal, common_goal, find_name, parse_goal
from jobterm.core.results import Column, Entry
from jobterm.core.rows import Row
from jobterm.core.tables import Cell, Table
from jobterm.runner.context import Context


class Query(NamedTuple):
    best: bool | str = False  # take each metric where the goal, or this one, was at its best
    sort: str = ""  # a column, best first; or `min COLUMN` or `max COLUMN`
    top: int | None = None
    columns: Sequence[str] = ()
    group_by: Sequence[str] = ()
    mean: bool = False  # group over seeds

    @property
    def groups(self) -> bool:
        return self.mean or bool(self.group_by)

    def checked_goal(self) -> Goal | None:
        """Refuse what no jobs could answer, and return the goal that `best` names."""
        if self.top is not None and self.top < 1:
            raise BadInput("--top takes a count from 1")
        try:
            return parse_goal(self.best) if isinstance(self.best, str) else None
        except BadInput as error:
            raise BadInput(f"--best: {error}") from None


class Results(NamedTuple):
    entries: list[Entry]
    columns: list[Column]
    notes: list[str]
    goal: Goal | None

    def table(self, *, split: bool = False) -> Table:
        return tabulate.table_of(self.entries, self.columns, split=split)

    def records(self) -> list[dict[str, Cell]]:
        """Return a dict for each line, with the columns that CSV has."""
        table = self.table(split=True)
        return [dict(zip(table.header, line, strict=True)) for line in table.lines]


def results(context: Context, rows: Sequence[Row], query: Query = Query()) -> Results:  # noqa: B008
    """Tabulate jobs. It may block, to read logs."""
    asked = query.checked_goal()
    rows = with_metrics(context, rows, best=bool(query.best))
    goal = asked or common_goal(rows)
    notes = []
    if any(row.started for row in rows) and not any(row.metrics for row in rows):
        notes.append("their logs show no metric: print lines such as loss=0.3, or set `metrics`")
        notes += dict.fromkeys(warning for row in rows for warning in row.warnings)
    if query.best and goal:
        rows = judged_by(context, rows, goal)
    entries = tabulate.entries_of(rows, at_best=bool(query.best))
    ranks = bool(query.best or (query.top and not query.sort))
    if ranks:
        _check_goal(goal, tabulate.names_in(entry.metrics for entry in entries))
    if ranks and goal and not (asked or any(row.goal for row in rows)):
        notes.append(f"ranked by a guess, {goal}: `goal` or --best 'max NAME' sets another")
    if query.groups:
        entries = _grouped(entries, query, notes)
    columns = tabulate.columns_of(entries, goal, groups=query.groups)
    if entries and query.sort:
        entries = _sorted(entries, columns, query, goal)
    elif ranks and goal and (name := find_name(goal.name, (each.name for each in columns))):
        entries = tabulate.in_order(entries, Column(name, "metric"), descending=goal.maximize)
    if entries and query.columns:
        columns = tabulate.chosen_columns(query.columns, columns, groups=query.groups)
    return Results(entries[: query.top], columns, notes, goal)


def _check_goal(goal: Goal | None, metrics: Sequence[str]) -> None:
    have = f" They have: {', '.join(metrics)}."
    if metrics and not goal:
        raise BadInput(f"say what is best, as in --best 'max {metrics[0]}', or set `goal`.{have}")
    if metrics and goal and not find_name(goal.name, metrics):
        hint = did_you_mean(goal.name, metrics) or have
        raise BadInput(f"these jobs have no metric '{goal.name}'.{hint}")


def _grouped(entries: Sequence[Entry], query: Query, notes: list[str]) -> list[Entry]:
    by = query.group_by
    groups = tabulate.grouped(entries, by) if by else tabulate.over_seeds(entries)
    if over := tabulate.averaged_over(groups, entries):
        notes.append(f"mean and sample deviation over {', '.join(over)}")
    having = [entry for entry in entries if all(name in entry.params for name in by)]
    if left_out := sum(entry.jobs[0].state != "done" for entry in having):
        notes.append(f"only done jobs count, which leaves out {left_out} of {len(having)}")
    return groups


def _sorted(
    entries: Sequence[Entry], columns: Sequence[Column], query: Query, goal: Goal | None
) -> list[Entry]:
    told = re.fullmatch(r"(min|max) +(.+)", query.sort.strip())
    column = tabulate.find_column(told[2] if told else query.sort, columns, groups=query.groups)
    descending = told[1] == "max" if told else tabulate.descends(column, goal)
    return tabulate.in_order(entries, column, descending=descending)
