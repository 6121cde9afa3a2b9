"""The Plots tab: one metric of the chosen jobs, by step."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from jobterm.core import clock
from jobterm.core.metrics.goal import common_goal, find_name, guess_goal, in_shown_order
from jobterm.core.rows import Row
from jobterm.tui.base_app import app_of
from jobterm.tui.model.sources import Sources
from jobterm.tui.render.job_row import point_name
from jobterm.tui.render.text import Line, joined, wrap
from jobterm.tui.widgets.pane import Heading, Pane, TextPane

if TYPE_CHECKING:
    from jobterm.actions.view.curves import Curves

MOST_CURVES, _MOST_PRUNED = 6, 24
_STACK_HEIGHT = 14
"""A taller pane draws further metrics below the chosen one, each at least this high."""


class PlotsPane(TextPane):
    scopes = Pane.scopes | {"plots", "job"}

    def __init__(self, sources: Sources, heading: Heading) -> None:
        super().__init__(heading)
        self._sources = sources
        self._rows: Sequence[Row] = ()
        self._curves: Mapping[str, Curves] = {}
        self._metric, self._log_scale, self._problem = "", False, ""
        self._chosen_count = 0
        self._next_read: float | None = None

    def point_at(self, rows: Sequence[Row]) -> None:
        """Plot the first few of these jobs, over the pruned ones."""
        before, self._chosen_count = self._rows, len(rows)
        self._rows = with_pruned(rows)
        if _versions(before) != _versions(self._rows):
            self._read()
            self._draw()

    def tick(self) -> None:
        is_due = self._next_read and clock.monotonic() > self._next_read
        if is_due and not app_of(self).input_priority.is_typing:
            self._read()

    def next_metric(self, distance: int) -> None:
        if names := self._names():
            self._metric = names[(self._chosen(names) + distance) % len(names)]
            self._draw()

    def switch_scale(self) -> None:
        self._log_scale = not self._log_scale
        self._draw()

    def resized(self) -> None:
        self._draw()

    def status(self) -> Line:
        names = self._names()
        notes = {
            f"{len(self._rows)} of {self._chosen_count:,}": self._chosen_count > len(self._rows),
            "from the end of a long log": any(each.partial for each in self._curves.values()),
            "log scale": self._log_scale,
            f"metric {self._chosen(names) + 1} of {len(names)}": len(names) > 1,
        }
        return joined(([(note, "muted")] for note, holds in notes.items() if holds), " · ")

    def _names(self) -> list[str]:
        shown = [self._curves[row.key] for row in self._rows if row.key in self._curves]
        names = tuple(dict.fromkeys(name for curves in shown for name in curves.series))
        usage = dict.fromkeys(title for curves in shown for title in curves.usage)
        return [*in_shown_order(names, common_goal(self._rows) or guess_goal(names)), *usage]

    def _chosen(self, names: list[str]) -> int:
        return names.index(self._metric) if self._metric in names else 0

    def _read(self) -> None:
        rows, self._next_read, began = self._rows, None, clock.monotonic()

        def done(curves: "Mapping[str, Curves] | Exception") -> None:
            if _versions(rows) != _versions(self._rows):
                return
            if isinstance(curves, Exception) or any(not row.ended for row in rows):
                # A flood of metrics is read seldom, so that it takes little time from the keys.
                usual = 5 if any(row.remote for row in rows) else 1
                self._next_read = clock.monotonic() + min(
                    max(usual, 10 * (clock.monotonic() - began)), 60
                )
            if not isinstance(curves, Exception) and any(each.behind for each in curves.values()):
                self._next_read = clock.monotonic()
            if isinstance(curves, Exception):
                self._problem = str(curves)
            elif curves == self._curves and not self._problem:
                return
            else:
                self._curves, self._problem = curves, ""
            self._draw()

        worker = f"plots {max((row.remote for row in rows), default='')}"
        work = partial(self._sources.curves, rows)
        app_of(self).serial_workers.submit(worker, work, done, done, latest_only=True)

    def _draw(self) -> None:
        names, width, height = self._names(), self.inner_width - 2, self.inner_height
        if not names:
            waiting = any(row.key not in self._curves for row in self._rows)
            note = "No metrics yet. Log lines such as 'loss=0.31' or 'acc: 91%' are plotted here."
            self.show(wrap(self._problem or ("…" if waiting else note), width, "muted"))
            return
        first = self._chosen(names)
        stacked = (names[first:] + names[:first])[: max(1, min(3, height // _STACK_HEIGHT))]
        lines: list[Line] = []
        for name in stacked:
            each = (height + 1) // len(stacked) - 2
            drawn = chart(self._rows, self._curves, name, (width, each), self._log_scale)
            lines += [[(name, "bold")], *drawn, []]
        self.show(lines[:-1])
        self.refresh()


def with_pruned(rows: Sequence[Row]) -> list[Row]:
    """Choose the jobs to plot: the first few, and then the latest that were pruned."""
    pruned = sorted((r for r in rows[MOST_CURVES:] if r.state == "pruned"), key=lambda r: -r.id)
    return [*rows[:MOST_CURVES], *pruned[:_MOST_PRUNED]]


def chart(
    rows: Sequence[Row],
    curves: Mapping[str, "Curves"],
    name: str,
    size: tuple[int, int],
    log_scale: bool,
) -> list[Line]:
    """Plot one metric of the jobs that `with_pruned` chose."""
    from jobterm.tui.render.plot import Curve, plot

    named, pruned = [], []
    for at, row in enumerate(rows):
        if (own := curves.get(row.key)) and (series := {**own.series, **own.usage}):
            points = series.get(find_name(name, series) or name, ())
            if row.state == "pruned" and len(rows) > MOST_CURVES and at:
                pruned.append(points)
            else:
                named.append(Curve(_legend(row), points))
    return plot(named, *size, log_scale, pruned)


def _legend(row: Row) -> str:
    return f"{row.ref} {point_name(row)}{' (pruned)' * (row.state == 'pruned')}"


def _versions(rows: Sequence[Row]) -> list[tuple[str, int, str]]:
    return [(row.key, row.attempt, row.state) for row in rows]
