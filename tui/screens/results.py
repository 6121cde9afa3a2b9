"""The results screen: parameters against metrics, with the curves of the top or marked lines."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import zip_longest
from typing import ClassVar

from textual.app import ComposeResult

from jobterm.actions.view.comparison import Query, Results, results
from jobterm.actions.view.curves import Curves
from jobterm.core import results as tabulate
from jobterm.core.errors import BadInput
from jobterm.core.metrics.goal import Goal, common_goal, find_name
from jobterm.core.results import Column, Entry
from jobterm.core.rows import Row
from jobterm.runner.context import Context
from jobterm.tui.base_app import app_of
from jobterm.tui.model.sources import Sources
from jobterm.tui.render.results import entry_key, table_lines, table_width
from jobterm.tui.render.text import Line, count, fit, joined, padded
from jobterm.tui.screens.dialogs import WholeScreen, hints
from jobterm.tui.widgets.plots import chart, with_pruned

_SIDE_BY_SIDE, _LEAST_PLOT = 130, 56
_READ_EVERY = 3.0


class ResultsScreen(WholeScreen[Row]):
    """A table that compares jobs, with their curves. Its answer is the job to go to."""

    KEYS: ClassVar = WholeScreen.KEYS | {
        **dict.fromkeys(("left", "h"), "previous_column"),
        **dict.fromkeys(("right", "l"), "next_column"),
        **dict.fromkeys(("s", "S"), "sort"),
        **dict.fromkeys(("d", "D"), "compare"),
        "space": "mark",
        "b": "switch_best",
        "m": "switch_mean",
        "L": "switch_scale",
        "enter": "choose",
    }

    def __init__(
        self,
        context: Context,
        sources: Sources,
        rows: Callable[[], Sequence[Row]],
        compare: Callable[[Row, Row], object],
        then: Callable[[Row], object],
    ) -> None:
        """`rows` gives the jobs as they are now."""
        super().__init__("Results", then)
        self._jobs_context, self._sources = context, sources
        self._rows, self._compare = rows, compare
        self._query = Query(best=True)
        self._entries: list[Entry] = []
        self._columns: list[Column] = []
        self._goal: Goal | None = None
        self._notes: Sequence[str] = ("Reading…",)
        self._order: tuple[Column, bool] | None = None  # and whether it descends
        self._column: Column | None = None
        self._marks: set[str] = set()
        self._curves: Mapping[str, Curves] = {}
        self._plotted: Sequence[Row] = ()
        self._at, self._log_scale, self._reading = 0, False, False
        self._is_live, self._table_width = False, 0

    def compose(self) -> ComposeResult:
        yield from super().compose()
        self._read(self._query)
        self.set_interval(_READ_EVERY, self._follow)

    # Reading

    def _follow(self) -> None:
        if self._is_live and not self._reading:
            self._read(self._query)

    def _read(self, query: Query) -> None:
        rows, self._reading = self._rows(), True
        self._is_live = not all(row.ended for row in rows)

        def work() -> Results:
            return results(self._jobs_context, rows, query._replace(best=query.best and has_goal))

        def failed(error: Exception) -> None:
            self._reading = False
            if not isinstance(error, BadInput):
                app_of(self).show_error(error)
            if query.best and not self._entries:  # no job has reported its goal yet
                self._read(query._replace(best=False))
            self.warn(str(error))

        has_goal = common_goal(rows) is not None
        done = partial(self._take, query)
        app_of(self).serial_workers.submit("results", work, done, failed, latest_only=True)

    def _take(self, query: Query, found: Results) -> None:
        key = entry_key(self._entries[self._at]) if self._at else ""
        self._query, self._goal, self._notes = query, found.goal, found.notes
        self._entries, self._columns = _with_last(found, query)
        self._table_width = max(self._table_width, table_width(self._entries[:200], self._columns))
        self._marks &= set(map(entry_key, self._entries))
        self._reading = False
        self._arrange(key, read_again=True)

    def _arrange(self, key: str = "", *, read_again: bool = False) -> None:
        if self._order and self._order[0] in self._columns:
            column, descending = self._order
            self._entries = tabulate.in_order(self._entries, column, descending=descending)
        keys = list(map(entry_key, self._entries))
        self._at = keys.index(key) if key in keys else 0
        if self._column not in self._columns:
            self._column = self._goal_column() or next(iter(self._columns), None)
        plotted = with_pruned([row for row in self._wanted() if row.started])
        if read_again or plotted != self._plotted:
            self._plotted = plotted
            work = partial(self._sources.curves, plotted)
            app_of(self).background("plots results", work, self._take_curves, latest_only=True)
        self.draw()

    def _take_curves(self, curves: Mapping[str, Curves]) -> None:
        self._curves = curves
        if any(each.behind for each in curves.values()) and self.is_attached:
            self._arrange(entry_key(self._entries[self._at]), read_again=True)
        self.draw()

    def _wanted(self) -> list[Row]:
        marked = [each for each in self._entries if entry_key(each) in self._marks]
        return [row for each in marked or self._entries for row in each.jobs]

    def _goal_column(self) -> Column | None:
        names = (each.name for each in self._columns if each.kind == "metric")
        name = self._goal and find_name(self._goal.name, names)
        return Column(name, "metric") if name else None

    # Drawing

    def body(self, width: int, height: int) -> list[Line]:
        status = self._status()
        height -= 1
        if not self._entries:
            return [status]
        if width >= min(_SIDE_BY_SIDE, self._table_width + _LEAST_PLOT):
            left = min(self._table_width, max(width * 11 // 20, width - _LEAST_PLOT))
            pairs = zip_longest(self._table(left, height), self._plot(width - left - 3, height))
            return [status, *([*fit(a or [], left + 3), *(b or [])] for a, b in pairs)]
        above = min(len(self._entries) + 1, height if height < 16 else height // 2)
        return [
            status,
            *padded(self._table(width, above), above),
            *self._plot(width, height - above),
        ]

    def _status(self) -> Line:
        jobs = sum(len(each.jobs) for each in self._entries)
        is_guess = not any(row.goal for each in self._entries[:50] for row in each.jobs)
        goal = f"{self._goal}{' (a guess)' * is_guess}" if self._goal else ""
        notes = [note for note in self._notes if not note.startswith("ranked by")]
        values = "values where it was best" if self._query.best and goal else "last values"
        parts = (count(jobs, "job"), goal, values, *notes) if self._entries else self._notes
        return joined(([(part, "muted")] for part in parts if part), " · ")

    def _table(self, width: int, height: int) -> list[Line]:
        rows = max(1, height - 1)
        self.first = max(0, min(self.first, self._at), self._at - rows + 1)
        return table_lines(
            self._entries[self.first : self.first + rows],
            self._columns,
            width,
            chosen=self._columns.index(self._column) if self._column else 0,
            arrows={self._order[0]: " ▲▼"[1 + self._order[1]]} if self._order else {},
            at=self._at - self.first,
            marks=self._marks,
        )

    def _plot(self, width: int, height: int) -> list[Line]:
        column = self._column if self._column and self._column.kind == "metric" else None
        if not (column := column or self._goal_column()) or height < 6:
            return []
        name, shown = column.name.removeprefix("last "), len(self._plotted)
        wanted = sum(bool(row.started) for row in self._wanted())
        which = f"{'marked' if self._marks else 'top'} {shown}"
        notes = [f"{which} of {wanted:,}" if wanted > shown else "", "log" * self._log_scale]
        title = joined([[(name, "bold")], *([(note, "muted")] for note in notes if note)], " · ")
        size = width, height - 1
        return [title, *chart(self._plotted, self._curves, name, size, self._log_scale)]

    def key_hints(self) -> Line:
        return hints(
            ("←→", "column"),
            ("s", "sort"),
            ("b", "last" if self._query.best else "best"),
            ("m", "jobs" if self._query.mean else "mean"),
            ("Space", "mark"),
            ("d", "diff"),
            ("Enter", "go to"),
            ("q", "back"),
            *[("L", "log scale")] * (self.app.size.width > 100),
        )

    # Keys

    def step(self, distance: int) -> None:
        self._at = max(0, min(self._at + distance, len(self._entries) - 1))
        self.draw()

    def next_column(self, distance: int = 1) -> None:
        if self._column:
            place = self._columns.index(self._column) + distance
            self._column = self._columns[max(0, min(place, len(self._columns) - 1))]
            self.draw()

    def previous_column(self) -> None:
        self.next_column(-1)

    def sort(self) -> None:
        if column := self._column:
            metric = column._replace(name=column.name.removeprefix("last "))
            usual = tabulate.descends(metric, self._goal)
            self._order = column, usual != (self._order == (column, usual))
            self._arrange()

    def mark(self) -> None:
        if self._entries:
            self._marks ^= {key := entry_key(self._entries[self._at])}
            self._arrange(key)
            self.step(1)

    def switch_best(self) -> None:
        self._read(self._query._replace(best=not self._query.best))

    def switch_mean(self) -> None:
        self._read(self._query._replace(mean=not self._query.mean))

    def switch_scale(self) -> None:
        self._log_scale = not self._log_scale
        self.draw()

    def compare(self) -> None:
        """Compare the two marked jobs, or else the marked or top one with that at the cursor."""
        here = self._entries[self._at].jobs[:1] if self._entries else ()
        rows = self._wanted() if self._marks else self._wanted()[:1]
        if len(rows) == 1:
            rows += [row for row in here if row.key != rows[0].key]
        if len(rows) != 2:
            self.warn("Mark two jobs, or move down to compare one with the top one.")
        else:
            self._compare(*rows)

    async def choose(self) -> None:
        if self._entries and (jobs := self._entries[self._at].jobs):
            await self.answer(jobs[0])


def _with_last(found: Results, query: Query) -> tuple[list[Entry], list[Column]]:
    """Put the goal's last value beside its best, and leave out facts that all lines share."""
    entries, columns = found.entries, found.columns
    for fact in (Column("name", "fact"), Column("state", "fact")):
        alike = len(set(tabulate.cells(entries, fact))) == 1 if fact in columns[1:] else False
        columns = [each for each in columns if each != fact or not alike]
    lead = next((each for each in columns if each.kind == "metric"), None)
    if lead and found.goal and query.best and not query.groups:
        last, place = Column(f"last {lead.name}", "metric"), columns.index(lead) + 1
        columns = [*columns[:place], last, *columns[place:]]
        ends = (each.jobs[0].metrics for each in entries)
        values = (metrics.get(find_name(lead.name, metrics) or "") for metrics in ends)
        entries = [
            each if value is None else each._replace(metrics={**each.metrics, last.name: value})
            for each, value in zip(entries, values, strict=True)
        ]
    return entries, columns
