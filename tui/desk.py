"""The main screen: its panes, which one is active, and where each one stands."""

from functools import partial
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.geometry import Region
from textual.screen import Screen
from textual.widget import Widget

from jobterm.core.job import Site
from jobterm.tui import chrome
from jobterm.tui.cursor import Cursor
from jobterm.tui.draw import Line, count, width_of, wrap
from jobterm.tui.inspector import Inspector
from jobterm.tui.layout import Place, Wish, arrange, shows_all_tabs, spread_tabs
from jobterm.tui.listing import HISTORY, QUEUE, RUNNING, Shelf
from jobterm.tui.scene import Scene
from jobterm.tui.widgets.gpus import GpuPane
from jobterm.tui.widgets.job_table import JobTable
from jobterm.tui.widgets.lines import Button, Lines
from jobterm.tui.widgets.pane import Pane

if TYPE_CHECKING:
    from jobterm.tui.app import Console

_PANE_ACTIONS: dict[Shelf, str] = {
    RUNNING: "running_pane",
    QUEUE: "queue_pane",
    HISTORY: "history_pane",
}
_NOTICE_HEIGHT = 6
_FOR_WAITING = {"hold", "move_down", "move_up", "edit"}


class Desk(Screen[None], inherit_bindings=False):
    DEFAULT_CSS = "Desk { overflow: hidden hidden; & > Widget { position: absolute; } }"

    def __init__(self, console: "Console") -> None:
        super().__init__()
        self.console = console
        self.scene = Scene()
        self._marks: set[str] = set()
        self.tables: dict[Shelf, JobTable] = {
            shelf: JobTable(shelf, self._marks, self._table_title) for shelf in _PANE_ACTIONS
        }
        self.cursor = Cursor(self.tables, self._marks)
        self.gpus = GpuPane(self._gpus_title)
        self.inspector = Inspector(console, console.sources, self.activate)
        self.active: Pane = self.cursor.table
        self.active.active = True
        self.zoomed = False
        self._header, self._notice, self._footer = (Lines(base="on-surface") for _ in range(3))
        self.notice = ("", "")
        self._titles: dict[Shelf, str] = {}
        self._places: dict[Widget, Region | None] = {}

    @property
    def panes(self) -> list[Pane]:
        return [self.gpus, *self.tables.values(), *self.inspector.shown]

    @property
    def clusters(self) -> list[JobTable]:
        return [table for shelf, table in self.tables.items() if isinstance(shelf, Site)]

    def compose(self) -> ComposeResult:
        self.redraw()
        yield from self._places

    def on_resize(self) -> None:
        self.redraw()

    def on_pane_touched(self, event: Pane.Touched) -> None:
        self.cursor.touched = True
        self.activate(event.pane)
        self.cursor.moved()
        if event.twice and isinstance(event.pane, JobTable):
            self.console.press("open_row")

    def show(self, scene: Scene) -> None:
        before, self.scene = self.scene, scene
        self._titles.update((news.site, news.title) for news in scene.sites)
        for news in scene.sites:
            if news.site.scheduled and news.site not in self.tables:
                self.tables[news.site] = JobTable(news.site, self._marks, self._table_title)
                self.tables[HISTORY] = self.tables.pop(HISTORY)
                self.mount(self.tables[news.site], before=self._header)  # under the news
        self.gpus.update(scene)
        if scene.shelves is not before.shelves:
            self.cursor.update(scene.shelves)
        self.activate(self.cursor.table if isinstance(self.active, JobTable) else self.active)

    def activate(self, pane: Pane) -> None:
        if isinstance(pane, JobTable):
            self.cursor.select(pane)
        elif pane in self.inspector.panes:
            self.inspector.tab = self.inspector.panes.index(pane)
        if pane is not self.active:
            self.active.active, pane.active = False, True
            self.active.refresh()
            self.active = pane
            pane.refresh()
        self.redraw()

    def set_notice(self, text: str, role: str = "") -> None:
        self.notice = (text, role)
        self.redraw()

    def tick(self) -> None:
        self._header.show([chrome.header(self.scene, self.app.size.width)])
        for table in self.tables.values():
            table.tick()

    def redraw(self) -> None:
        """Brings everything in line with the cursor and the scene, and paints what changed."""
        width, height = self.app.size
        area = Region(0, 1, width, max(height - 2, 0))
        self.inspector.show_all(shows_all_tabs(area) and not self.zoomed)
        self.inspector.point_at(self.cursor, self.scene)
        self.tick()
        self._footer.show_buttons(self._footer_buttons(width))
        notice = self._notice_lines(width)
        self._notice.show(notice)
        places: dict[Widget, Region | None] = dict.fromkeys([*self.panes, *self.inspector.panes])
        for pane, place in self._pane_places(area).items():
            places[pane] = place.region
            pane.fit_into(place)
        places[self._header] = Region(0, 0, width, 1)
        places[self._footer] = Region(0, height - 1, width, 1)
        # News covers the panes' lower edge; pushing them up would move rows under the cursor.
        places[self._notice] = Region(0, height - 1 - len(notice), width, len(notice))
        for widget, region in places.items():
            if widget not in self._places or self._places[widget] != region:
                _place(widget, region)
        self._places = places

    def _pane_places(self, area: Region) -> dict[Pane, Place]:
        if self.zoomed:
            return {self.active: Place(area)}
        wishes = [Wish(len(table.items), table.selected) for table in self.tables.values()]
        gpus = Wish(len(self.gpus.lines), self.gpus.active)
        top, lists, side = arrange(area, gpus, wishes, self.active in self.inspector.panes)
        tabs = map(Place, spread_tabs(side.region)) if len(self.inspector.shown) > 1 else [side]
        return dict(zip(self.panes, [top, *lists, *tabs], strict=True))

    def _notice_lines(self, width: int) -> list[Line]:
        text, role = self.notice
        lines = wrap(text, width - 4, role) if text else []
        if len(lines) > _NOTICE_HEIGHT:
            more = f"… {self.console.keymap.label('command_log')} shows all of it"
            lines[_NOTICE_HEIGHT - 1 :] = [[(more, "muted")]]
        symbol = {"good": "✓", "warn": "!", "bad": "✗"}.get(role, "…")
        return [
            [(f" {' ' if y else symbol} ", f"{role} bold"), *line] for y, line in enumerate(lines)
        ]

    def _footer_buttons(self, width: int) -> list[Button]:
        console, marks = self.console, len(self._marks)
        modes = [f"{marks:,} marked"] * bool(marks) + ["zoomed"] * self.zoomed
        modes += [f"filter: {console.feed.filter[:24]}"] * bool(console.feed.filter)
        lead: list[Button] = []
        if modes:
            badge = [(f" {', '.join(modes)} ", "mark reverse")]
            back = chrome.key_hint(console.keymap.label("back"), "back")
            lead, width = (
                [(badge + back, partial(console.press, "back"))],
                width - width_of(badge + back),
            )
        hidden = set() if console.undo_stack else {"undo"}
        hidden |= set() if self.cursor.item else {"mark", "filter"}
        hidden |= {"full_log"} if self.zoomed and self.active is self.inspector.log else set()
        row = self.cursor.row
        hidden |= set() if row and row.id and (row.step or row.ended) else {"start_from"}
        hidden |= _FOR_WAITING if self.cursor.table.shelf == RUNNING and not marks else set()
        hints = chrome.footer(
            console.keymap,
            self.active.scopes,
            frozenset(self.cursor.states()),
            frozenset(hidden),
            width,
        )
        return lead + [(line, partial(console.press, action.name)) for line, action in hints]

    def _key_of(self, action: str) -> str:
        return next(iter(self.console.keymap.keys(action)), "")

    def _gpus_title(self) -> Line:
        notes = [[(self.gpus.note, "muted")]]
        return chrome.pane_title(self._key_of("gpus_pane"), "GPUs", self.gpus.active, notes)

    def _table_title(self, table: JobTable) -> Line:
        shelf, counts = table.shelf, table.listing.counts
        news = next((news for news in self.scene.sites if news.site == shelf), None)
        first = self.clusters[:1] == [table]
        action = _PANE_ACTIONS.get(shelf, "first_cluster_pane" if first else "next_cluster_pane")
        waiting = not self.scene.loaded or (news and not news.seen)
        empty = "" if waiting else "no match" if self.console.feed.filter else "empty"
        failed = counts.get("failed", 0) + counts.get("lost", 0)
        order = self.console.feed.orders.get(shelf, "")
        latest = "latest " * (shelf == HISTORY and self.scene.more_history)
        notes: list[Line] = [
            [(f"! {news.problem}" if news and news.problem else "", "bad")],
            [(latest + count(sum(counts.values()), "job") if counts else empty, "muted")],
            [(f"{failed:,} failed" if failed else "", "bad")],
            [(f"sorted: {order}" if order else "", "muted")],
        ]
        name = self._titles.get(shelf, str(shelf))
        return chrome.pane_title(self._key_of(action), name, table.active, notes)


def _place(widget: Widget, region: Region | None) -> None:
    widget.display = bool(region and region.area)
    if region:
        widget.styles.offset = region.offset
        widget.styles.width, widget.styles.height = region.size
