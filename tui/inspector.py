"""The Log, Details and Plots tabs. Only those in view read anything."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from jobterm.actions.logs import usual_log
from jobterm.core.job import ENDED, WAITING
from jobterm.core.rows import Row
from jobterm.tui import chrome
from jobterm.tui.cursor import Cursor
from jobterm.tui.listing import Group, shown_id
from jobterm.tui.log.reader import Log
from jobterm.tui.log.view import LogView
from jobterm.tui.scene import Scene
from jobterm.tui.shell import Refused, Shell
from jobterm.tui.sources import Sources
from jobterm.tui.widgets.details import DetailsPane
from jobterm.tui.widgets.lines import Button
from jobterm.tui.widgets.pane import Pane
from jobterm.tui.widgets.plots import MOST_CURVES, PlotsPane

if TYPE_CHECKING:
    from jobterm.actions.logs import LogFile

_TABS = ("Log", "Details", "Plots")


class Inspector:
    def __init__(self, shell: Shell, sources: Sources, activate: Callable[[Pane], None]) -> None:
        self.log = LogView(shell, partial(self._tabs, 0))
        self.details = DetailsPane(sources, partial(self._tabs, 1))
        self.plots = PlotsPane(sources, partial(self._tabs, 2))
        self.panes: list[Pane] = [self.log, self.details, self.plots]
        self.tab = 0
        self._shell, self._sources, self._activate = shell, sources, activate
        self._row: Row | None = None
        self._other_file: LogFile | None = None
        self._title = ""
        self._all = False
        self._plotted: tuple[object, Sequence[Row]] = (None, ())

    @property
    def pane(self) -> Pane:
        return self.panes[self.tab]

    @property
    def shown(self) -> list[Pane]:
        return self.panes if self._all else [self.pane]

    def show_all(self, every_tab: bool) -> None:
        if every_tab != self._all:
            self._all = every_tab
            self.pane.refresh()

    @property
    def log_path(self) -> str:
        return self._other_file.path if self._other_file else self._row.log if self._row else ""

    def tick(self) -> None:
        for pane in (self.log, self.plots):
            if pane.display:
                pane.tick()

    def point_at(self, cursor: Cursor, scene: Scene) -> None:
        before, row = self._row, cursor.row
        self._row = row
        if not (before and row and (before.key, before.attempt) == (row.key, row.attempt)):
            self._other_file = self.log.selection = None
        shown = self.shown
        if self.log in shown:
            if (new_here := scene.loaded and not scene.rows) != bool(self.log.welcome):
                self.log.welcome = chrome.welcome(self._shell.keymap) if new_here else []
                self.log.refresh()
            self.log.reader.open(self._log_of(row) if row else None)
            if (title := f"{shown_id(row)} {row.label}" if row else "") != self._title:
                self._title = title
                self.log.refresh()
        if self.details in shown:
            self.details.point_at(cursor.item)
        if self.plots in shown:
            self.plots.point_at(self._to_plot(cursor))

    def offer_logs(self) -> None:
        from jobterm.tui.dialogs.picker import Choice, Picker

        if not (row := self._row):
            raise Refused("There is no job under the cursor.")

        def show(file: "LogFile") -> None:
            if self._row and self._row.key == row.key:
                self._other_file, self.log.selection = file, None
                self._activate(self.log)

        def offer(files: Sequence["LogFile"]) -> object:
            if len(files) < 2:
                raise Refused(
                    f"Job {shown_id(row)} has no other attempt, rank, stderr or watched file."
                )
            choices = [Choice(file, [(file.label, "")], detail=file.path) for file in files]
            first = next((at for at, file in enumerate(files) if file == self._other_file), 0)
            return self._shell.push_screen(Picker("Which log", choices, show, first=first))

        self._shell.background(f"details {row.remote}", partial(self._sources.logs, row), offer)

    def _log_of(self, row: Row) -> Log:
        label = f"attempt {row.attempt}" if row.attempt > 1 else ""
        if row.state in WAITING:
            which = f"Attempt {row.attempt} has not started" if label else "Not started"
            absent = f"{which}: {row.reason or row.state}."
        elif row.state in ENDED:
            where = f" at {row.log}" if row.started and row.log else ""
            absent = f"There is no log{where}. {row.reason}"
        else:
            absent = "There is no log yet."
        if row.state in WAITING and row.attempt > 1:
            absent += f"\n\n{self._shell.keymap.label('switch_log')} shows earlier attempts' logs."
        # Until it starts, the file at a job's path is another run's.
        unstarted = row.state in (*WAITING, "cancelled", "skipped") and not row.started
        path = "" if unstarted and not self._other_file else self.log_path
        site = self._other_file.site if self._other_file else row.site
        interval = (2.0 if site.remote else 0.25) * (8 if row.state in ENDED or not path else 1)
        label = self._other_file.label if self._other_file else label
        source = self._sources.log((self._other_file or usual_log(row))._replace(path=path))
        return Log((row.key, row.attempt, site, path), source, site.remote, interval, absent, label)

    def _to_plot(self, cursor: Cursor) -> Sequence[Row]:
        version = (
            id(cursor.shelves.listings),
            cursor.item and cursor.item.key,
            cursor.marks_version,
        )
        if version != self._plotted[0]:
            rows = (
                cursor.targets() if cursor.marks or isinstance(cursor.item, Group) else [cursor.row]
            )
            started = (row for row in rows if row and row.started)
            self._plotted = (version, list(islice(started, MOST_CURVES)))
        return self._plotted[1]

    def _tabs(self, own: int) -> list[Button]:
        buttons: list[Button] = []
        for index, (pane, name) in enumerate(zip(self.panes, _TABS, strict=True)):
            role = "muted" if index != own else "accent bold" if pane.active else "bold"
            role += " underline" * (index == own and not self._all)
            if index == own or not self._all:
                tab = [(" ", ""), (name, role), (" ", "")]
                buttons.append((tab, partial(self._activate, pane)))
        title = f"· {self._title} " if self._title and self.panes[own] is self.log else ""
        return [*buttons, ([(title, "muted")], None)]
