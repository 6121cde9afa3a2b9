"""The main screen: its panes, which one is active, and where each one stands."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.geometry import Region
from textual.screen import Screen
from textual.widget import Widget

from jobterm.core.job import BACKENDS, Site
from jobterm.tui import chrome
from jobterm.tui.action_table import CLUSTER_PANES
from jobterm.tui.cursor import Cursor
from jobterm.tui.draw import Line, Span, count
from jobterm.tui.footer import footer
from jobterm.tui.inspector import Inspector
from jobterm.tui.layout import Place, Wish, arrange, shows_all_tabs, spread_tabs
from jobterm.tui.listing import HISTORY, QUEUE, RUNNING, Shelf
from jobterm.tui.scene import Scene
from jobterm.tui.widgets.gpus import GpuPane
from jobterm.tui.widgets.job_table import JobTable
from jobterm.tui.widgets.lines import Lines
from jobterm.tui.widgets.pane import Pane

if TYPE_CHECKING:
    from jobterm.tui.app import Console

_PANE_ACTIONS: dict[Shelf, str] = {
    RUNNING: "running_pane",
    QUEUE: "queue_pane",
    HISTORY: "history_pane",
}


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
                self._add_cluster(news.site)
        self.gpus.update(scene)
        if scene.shelves is not before.shelves or self.cursor.wanted:
            self.cursor.update(scene.shelves)
        self.activate(self.cursor.table if isinstance(self.active, JobTable) else self.active)

    def _add_cluster(self, site: Site) -> None:
        """A pane's place, and so its key, must not depend on which scheduler answered first."""
        self.tables[site] = JobTable(site, self._marks, self._table_title)
        self.mount(self.tables[site], before=self._header)  # under the news
        sites = [shelf for shelf in self.tables if isinstance(shelf, Site)]
        remotes = [*self.console.feed.remotes, *(each.remote for each in sites)]
        sites.sort(key=lambda each: (remotes.index(each.remote), BACKENDS.index(each.backend)))
        last: list[Shelf] = [*sites, HISTORY]
        for shelf in last:
            self.tables[shelf] = self.tables.pop(shelf)

    def activate(self, pane: Pane) -> None:
        if isinstance(pane, JobTable):
            self.cursor.select(pane)
        elif pane in self.inspector.panes:
            self.inspector.choose(self.inspector.panes.index(pane))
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
        self.inspector.show_all(shows_all_tabs(area) and not (self.zoomed or self.scene.is_empty))
        self.gpus.show_detail(self.zoomed and self.gpus.active)
        self.inspector.point_at(self.cursor, self.scene)
        self.tick()
        self._footer.show_buttons(footer(self, width))
        notice = chrome.notice(*self.notice, self.console.keymap, width)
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

    def _gpus_title(self) -> Line:
        key = self.console.keymap.first_key("gpus_pane")
        notes = [(self.gpus.note, "muted")] if self.gpus.note else []
        return chrome.pane_title(key, "GPUs", self.gpus.active, notes)

    def _table_title(self, table: JobTable) -> Line:
        action = _PANE_ACTIONS.get(table.shelf)
        action = action or CLUSTER_PANES[min(self.clusters.index(table), len(CLUSTER_PANES) - 1)]
        key, name = self.console.keymap.first_key(action), self._titles.get(table.shelf)
        notes = self._table_notes(table)
        return chrome.pane_title(key, name or str(table.shelf), table.active, notes)

    def _table_notes(self, table: JobTable) -> Iterator[Span]:
        shelf, counts, feed = table.shelf, table.listing.counts, self.console.feed
        news = next((news for news in self.scene.sites if news.site == shelf), None)
        if news and news.problem:
            yield f"! {news.problem}", "bad"
        if counts:
            jobs = count(sum(counts.values()), "job")
            yield (
                f"latest {jobs}" if shelf == HISTORY and self.scene.more_history else jobs,
                "muted",
            )
        elif self.scene.loaded and (not news or news.seen):
            yield "no match" if feed.filter else "empty", "muted"
        if failed := counts.get("failed", 0) + counts.get("lost", 0):
            yield f"{failed:,} failed", "bad"
        if sorting := feed.sortings.get(shelf):
            yield f"sorted: {sorting.name}", "muted"


def _place(widget: Widget, region: Region | None) -> None:
    widget.display = bool(region and region.area)
    if region:
        widget.styles.offset = region.offset
        widget.styles.width, widget.styles.height = region.size
