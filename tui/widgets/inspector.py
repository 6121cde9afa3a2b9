"""The Log, Details and Plots tabs. Only those in view read anything."""

from collections.abc import Callable, Sequence
from functools import partial

from jobterm.actions.view.logs import LogFile, usual_log
from jobterm.core.job import ENDED, WAITING
from jobterm.core.metrics.goal import ranked
from jobterm.core.rows import Row
from jobterm.tui.base_app import BaseApp
from jobterm.tui.model.sources import Sources
from jobterm.tui.model.view_model import ViewModel
from jobterm.tui.render import chrome
from jobterm.tui.widgets.cursor import Cursor
from jobterm.tui.widgets.details import DetailsPane
from jobterm.tui.widgets.lines import Button
from jobterm.tui.widgets.log import LogView
from jobterm.tui.widgets.log_reader import Log
from jobterm.tui.widgets.pane import Pane
from jobterm.tui.widgets.plots import MOST_CURVES, PlotsPane

_TABS = ("Log", "Details", "Plots")


class Inspector:
    def __init__(self, app: BaseApp, sources: Sources, activate: Callable[[Pane], None]) -> None:
        self.log = LogView(app, partial(self._tabs, 0))
        self.details = DetailsPane(sources, partial(self._tabs, 1))
        self.plots = PlotsPane(sources, partial(self._tabs, 2))
        self.panes: list[Pane] = [self.log, self.details, self.plots]
        self.tab = 0
        self._app, self._sources, self._activate = app, sources, activate
        self._row: Row | None = None
        self.other_file: LogFile | None = None
        self._title = ""
        self._all = False
        self._plotted: tuple[object, Sequence[Row]] = (None, ())

    @property
    def pane(self) -> Pane:
        return self.panes[self.tab]

    @property
    def shown(self) -> list[Pane]:
        return self.panes if self._all else [self.pane]

    def choose(self, tab: int) -> None:
        if (tab := tab % len(self.panes)) != self.tab:
            self.pane.refresh()
            self.tab = tab
            self.pane.refresh()

    def show_all(self, every_tab: bool) -> None:
        if every_tab != self._all:
            self._all = every_tab
            self.pane.refresh()

    @property
    def log_path(self) -> str:
        return self.other_file.path if self.other_file else self._row.log if self._row else ""

    def tick(self) -> None:
        for pane in (self.log, self.plots):
            if pane.display:
                pane.tick()

    def point_at(self, cursor: Cursor, model: ViewModel) -> None:
        before, row = self._row, cursor.row
        self._row = row
        if not (before and row and (before.key, before.attempt) == (row.key, row.attempt)):
            self.other_file = self.log.selection = None
        shown = self.shown
        if self.log in shown:
            if model.is_empty != bool(self.log.welcome):
                self.log.welcome = chrome.welcome(self._app.keymap) if model.is_empty else []
                self.log.refresh()
            self.log.reader.open(self._log_of(row) if row else None)
            if (title := f"{row.ref} {row.label}" if row else "") != self._title:
                self._title = title
                self.log.refresh()
        if self.details in shown:
            self.details.point_at(cursor.item)
        if self.plots in shown:
            self.plots.point_at(self._to_plot(cursor))

    def show_file(self, row: Row, file: LogFile) -> None:
        """Show another of the job's logs, if the cursor is still on it."""
        if self._row and self._row.key == row.key:
            self.other_file, self.log.selection = file, None
            self._activate(self.log)

    def _log_of(self, row: Row) -> Log:
        file = self.other_file
        if not file:
            # Until it starts, the file at a job's path is another run's.
            unstarted = row.state in (*WAITING, "cancelled", "skipped") and not row.started
            label = f"attempt {row.attempt}" if row.attempt > 1 else ""
            file = usual_log(row)._replace(label=label, path="" if unstarted else row.log)
        is_still = row.state in ENDED or not file.path
        interval = (2.0 if file.site.remote else 0.25) * (8 if is_still else 1)
        key, source = (row.key, row.attempt, file.site, file.path), self._sources.log(file)
        return Log(key, source, file.site.remote, interval, self._why_no_log(row), file.label)

    def _why_no_log(self, row: Row) -> str:
        if self.other_file and row.state in (*WAITING, *ENDED):
            return f"There is no file at {self.other_file.path}."
        if row.state in ENDED:
            where = f" at {row.log}" if row.started and row.log else ""
            return f"There is no log{where}. {row.reason}"
        if row.state not in WAITING:
            return "There is no log yet."
        why, command = row.reason or row.state, f"\n\n$ {row.command}" if row.command else ""
        if row.attempt <= 1:
            return f"Not started: {why}.{command}"
        key = self._app.keymap.label("switch_log")
        return f"Attempt {row.attempt} has not started: {why}. {key} shows earlier logs.{command}"

    def _to_plot(self, cursor: Cursor) -> Sequence[Row]:
        version = (
            id(cursor.job_lists.listings),
            cursor.item and cursor.item.key,
            cursor.marks_version,
        )
        if version != self._plotted[0]:
            started = [row for row in cursor.targets() if row.started]
            if len(started) > MOST_CURVES:  # those that still run, and then the best
                started = sorted(ranked(started), key=lambda row: row.state in ENDED)
            self._plotted = (version, started)
        return self._plotted[1]

    def _tabs(self, own: int) -> list[Button]:
        key = self._app.keymap.first_key("side_pane")
        buttons: list[Button] = []
        if key and own == self.tab:
            buttons.append(([(f" {key}", "accent bold")], None))
        for index, (pane, name) in enumerate(zip(self.panes, _TABS, strict=True)):
            if index == own:
                role = "accent bold" if pane.active else "bold"
                role += "" if self._all else " underline"
            elif self._all:
                continue
            else:
                role = "muted"
            buttons.append(([(" ", ""), (name, role), (" ", "")], partial(self._activate, pane)))
        title = f"· {self._title} " if self._title and self.panes[own] is self.log else ""
        return [*buttons, ([(title, "muted")], None)]
