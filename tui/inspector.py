"""The Log, Details and Plots tabs. Only the one in view reads anything."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice

from jobterm.core.job import ENDED, WAITING
from jobterm.core.rows import Row
from jobterm.tui import chrome
from jobterm.tui.cursor import Cursor
from jobterm.tui.listing import Group, shown_id
from jobterm.tui.log.reader import Log
from jobterm.tui.log.view import LogView
from jobterm.tui.scene import Scene
from jobterm.tui.shell import Refused, Shell
from jobterm.tui.sources import LogFile, Sources
from jobterm.tui.widgets.details import DetailsPane
from jobterm.tui.widgets.lines import Button
from jobterm.tui.widgets.pane import Pane
from jobterm.tui.widgets.plots import MOST_CURVES, PlotsPane

_TABS = ("Log", "Details", "Plots")


class Inspector:
    def __init__(self, shell: Shell, sources: Sources, activate: Callable[[Pane], None]) -> None:
        self.log = LogView(shell, self._tabs)
        self.details = DetailsPane(sources, self._tabs)
        self.plots = PlotsPane(sources, self._tabs)
        self.panes: list[Pane] = [self.log, self.details, self.plots]
        self.tab = 0
        self._shell, self._sources, self._activate = shell, sources, activate
        self._row: Row | None = None
        self._other_file: LogFile | None = None
        self._title = ""
        self._plotted: tuple[object, Sequence[Row]] = (None, ())

    @property
    def pane(self) -> Pane:
        return self.panes[self.tab]

    @property
    def log_path(self) -> str:
        return self._other_file.path if self._other_file else self._row.log if self._row else ""

    def choose(self, pane: Pane) -> None:
        self.tab = self.panes.index(pane)
        self._activate(pane)

    def tick(self) -> None:
        if self.pane is self.log and self.log.display:
            self.log.tick()
        elif self.pane is self.plots and self.plots.display:
            self.plots.tick()

    def point_at(self, cursor: Cursor, scene: Scene) -> None:
        before, row = self._row, cursor.row
        self._row = row
        if not (before and row and (before.key, before.attempt) == (row.key, row.attempt)):
            self._other_file = self.log.selection = None
        title = f"{shown_id(row)} {row.label}" if row else ""
        if self.pane is self.log:
            if (new_here := scene.loaded and not scene.rows) != bool(self.log.welcome):
                self.log.welcome = chrome.welcome(self._shell.keymap) if new_here else []
                self.log.refresh()
            self.log.reader.open(self._log_of(row) if row else None)
        elif self.pane is self.details:
            self.details.point_at(cursor.item)
            title = ""
        else:
            self.plots.point_at(self._to_plot(cursor))
            title = ""
        if title != self._title:
            self._title = title
            self.pane.refresh()

    def offer_logs(self) -> None:
        from jobterm.tui.dialogs.picker import Choice, Picker

        if not (row := self._row):
            raise Refused("There is no job under the cursor.")

        def show(file: LogFile) -> None:
            if self._row and self._row.key == row.key:
                self._other_file, self.log.selection = file, None
                self.choose(self.log)

        def offer(files: Sequence[LogFile]) -> object:
            if len(files) < 2:
                raise Refused(
                    f"Job {shown_id(row)} has no other attempt, rank, stderr or watched file."
                )
            choices = [Choice(file, [(file.label, "")], detail=file.path) for file in files]
            first = next((at for at, file in enumerate(files) if file.path == self.log_path), 0)
            return self._shell.push_screen(Picker("Which log", choices, show, first=first))

        self._shell.background(f"details {row.remote}", partial(self._sources.logs, row), offer)

    def _log_of(self, row: Row) -> Log:
        label = f"attempt {row.attempt}" if row.attempt > 1 else ""
        if row.state in WAITING:
            absent = f"Not started: {row.reason or row.state}."
        elif row.state in ENDED:
            absent = f"There is no log{f' at {row.log}' if row.started and row.log else ''}. {row.reason}"
        else:
            absent = "There is no log yet."
        if row.state in WAITING and row.attempt > 1:
            absent += f"\n\n{self._shell.keymap.label('switch_log')} shows earlier attempts' logs."
        # Until it starts, the file at a waiting job's path is an earlier run's.
        path = "" if row.state in WAITING and not self._other_file else self.log_path
        interval = (2.0 if row.remote else 0.25) * (8 if row.state in ENDED or not path else 1)
        label = self._other_file.label if self._other_file else label
        source = self._sources.log(row, path)
        return Log((row.key, row.attempt, path), source, row.remote, interval, absent, label)

    def _to_plot(self, cursor: Cursor) -> Sequence[Row]:
        version = (id(cursor.shelves), cursor.item and cursor.item.key, cursor.marks_version)
        if version != self._plotted[0]:
            rows = (
                cursor.targets() if cursor.marks or isinstance(cursor.item, Group) else [cursor.row]
            )
            started = (row for row in rows if row and row.started)
            self._plotted = (version, list(islice(started, MOST_CURVES)))
        return self._plotted[1]

    def _tabs(self) -> list[Button]:
        buttons: list[Button] = []
        for pane, name in zip(self.panes, _TABS, strict=True):
            role = "muted" if pane is not self.pane else "accent bold" if pane.active else "bold"
            tab = [(" ", ""), (name, f"{role} underline" if pane is self.pane else role), (" ", "")]
            buttons.append((tab, partial(self.choose, pane)))
        return [*buttons, ([(f"· {self._title} " if self._title else "", "muted")], None)]
