"""The main screen: its panes, which one is active, and where each one stands."""

from collections.abc import Callable, Iterator
from functools import partial

from textual.app import ComposeResult
from textual.geometry import Region
from textual.screen import Screen
from textual.widget import Widget

from jobterm.core.job import WAITING, Site
from jobterm.core.schedulers import BACKENDS
from jobterm.tui.action_table import ACTIONS, CLUSTER_PANES
from jobterm.tui.base_app import BaseApp
from jobterm.tui.model.changes import Changes
from jobterm.tui.model.feed import Feed
from jobterm.tui.model.listing import HISTORY, QUEUE, RUNNING, Group, PaneId, is_adoptable
from jobterm.tui.model.sources import Sources
from jobterm.tui.model.view_model import ViewModel
from jobterm.tui.render import chrome
from jobterm.tui.render.footer import key_hints, mode_badge
from jobterm.tui.render.layout import Place, SizeRequest, arrange, shows_all_tabs, spread_tabs
from jobterm.tui.render.text import Line, Span, count, width_of
from jobterm.tui.widgets.cursor import Cursor
from jobterm.tui.widgets.gpus import GpuPane
from jobterm.tui.widgets.inspector import Inspector
from jobterm.tui.widgets.job_table import JobTable
from jobterm.tui.widgets.lines import Button, Lines
from jobterm.tui.widgets.pane import Pane

_PANE_ACTIONS: dict[PaneId, str] = {
    RUNNING: "running_pane",
    QUEUE: "queue_pane",
    HISTORY: "history_pane",
}


class MainScreen(Screen[None], inherit_bindings=False):
    DEFAULT_CSS = "MainScreen { overflow: hidden hidden; & > Widget { position: absolute; } }"

    def __init__(
        self,
        app: BaseApp,
        sources: Sources,
        feed: Feed,
        changes: Changes,
        press: Callable[[str], object],
    ) -> None:
        """`press` runs an action by name, for a click."""
        super().__init__()
        self._base_app, self._feed, self._changes, self._press = app, feed, changes, press
        self.view_model = ViewModel()
        self._marks: set[str] = set()
        self.tables: dict[PaneId, JobTable] = {
            pane_id: JobTable(pane_id, self._marks, self._table_title) for pane_id in _PANE_ACTIONS
        }
        self.cursor = Cursor(self.tables, self._marks)
        self.gpus = GpuPane(lambda: [(self._gpus_title(), None)])
        self.inspector = Inspector(app, sources, self.activate)
        self.active: Pane = self.cursor.table
        self.active.active = True
        self.zoomed = False
        self._header, self._notice, self._footer = (Lines(base="on-surface") for _ in range(3))
        self.notice = ("", "")
        self._titles: dict[PaneId, str] = {}
        self._places: dict[Widget, Region | None] = {}

    @property
    def panes(self) -> list[Pane]:
        return [self.gpus, *self.tables.values(), *self.inspector.shown]

    @property
    def clusters(self) -> list[JobTable]:
        return [table for pane_id, table in self.tables.items() if isinstance(pane_id, Site)]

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
            self._press("open_row")

    def show(self, model: ViewModel) -> None:
        before, self.view_model = self.view_model, model
        self._titles.update((info.site, info.title) for info in model.sites)
        for info in model.sites:
            if info.site.scheduled and not info.only_in_pools and info.site not in self.tables:
                self._add_cluster(info.site)
        self.gpus.update(model)
        if model.job_lists is not before.job_lists or self.cursor.wanted:
            self.cursor.update(model.job_lists)
        self.activate(self.cursor.table if isinstance(self.active, JobTable) else self.active)

    def _add_cluster(self, site: Site) -> None:
        """Add a scheduler's pane, in a place that does not depend on which one answered first."""
        self.tables[site] = JobTable(site, self._marks, self._table_title)
        self.mount(self.tables[site], before=self._header)  # under the notice
        sites = [pane_id for pane_id in self.tables if isinstance(pane_id, Site)]
        remotes = [*self._feed.remotes, *(each.remote for each in sites)]
        sites.sort(
            key=lambda each: (remotes.index(each.remote), list(BACKENDS).index(each.backend))
        )
        last: list[PaneId] = [*sites, HISTORY]
        for pane_id in last:
            self.tables[pane_id] = self.tables.pop(pane_id)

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
        self._header.show([chrome.header(self.view_model, self.app.size.width)])
        for table in self.tables.values():
            table.tick()

    def redraw(self) -> None:
        """Bring everything in line with the cursor and the view model, and paint what changed."""
        width, height = self.app.size
        area = Region(0, 1, width, max(height - 2, 0))
        self.inspector.show_all(
            shows_all_tabs(area) and not (self.zoomed or self.view_model.is_empty)
        )
        self.gpus.show_detail(self.zoomed and self.gpus.active)
        self.inspector.point_at(self.cursor, self.view_model)
        self.tick()
        self._footer.show_buttons(self._footer_buttons(width))
        notice = chrome.notice(*self.notice, self._base_app.keymap, width)
        self._notice.show(notice)
        places: dict[Widget, Region | None] = dict.fromkeys([*self.panes, *self.inspector.panes])
        for pane, place in self._pane_places(area).items():
            places[pane] = place.region
            pane.fit_into(place)
        places[self._header] = Region(0, 0, width, 1)
        places[self._footer] = Region(0, height - 1, width, 1)
        # A notice covers the panes; pushing them up would move rows under the cursor.
        places[self._notice] = Region(0, height - 1 - len(notice), width, len(notice))
        for widget, region in places.items():
            if widget not in self._places or self._places[widget] != region:
                _place(widget, region)
        self._places = places

    def _pane_places(self, area: Region) -> dict[Pane, Place]:
        if self.zoomed:
            return {self.active: Place(area)}
        spare = self._unused_tables()
        requests = [
            SizeRequest(table.lines_wanted, table.selected, table in spare, table.has_columns)
            for table in self.tables.values()
        ]
        gpus = SizeRequest(len(self.gpus.lines), self.gpus.active)
        top, lists, side = arrange(area, gpus, requests, self.active in self.inspector.panes)
        tabs = map(Place, spread_tabs(side.region)) if len(self.inspector.shown) > 1 else [side]
        return dict(zip(self.panes, [top, *lists, *tabs], strict=True))

    def _unused_tables(self) -> list[JobTable]:
        """List this machine's panes while all the work is on clusters."""
        own = [self.tables[RUNNING], self.tables[QUEUE]]
        in_use = self._feed.filter or any(table.items or table.selected for table in own)
        return own if self.clusters and not in_use else []

    def _footer_buttons(self, width: int) -> list[Button]:
        keymap, cursor = self._base_app.keymap, self.cursor
        badge = mode_badge(keymap, len(cursor.marks), self.zoomed, self._feed.filter)
        states, hidden = frozenset(cursor.states()), frozenset(self._not_worth_room())
        hints = key_hints(keymap, self.active.scopes, states, hidden, width - width_of(badge))
        return [(line, partial(self._press, name)) for line, name in [(badge, "back"), *hints]]

    def _not_worth_room(self) -> set[str]:
        """Name the actions that the jobs' states allow, but that the footer leaves out here."""
        cursor, log = self.cursor, self.inspector.log
        item, row, pane_id = cursor.item, cursor.row, cursor.table.pane_id
        is_own, is_packed = row and row.id, row and row.is_packed and row.submit_attempted
        waits = pane_id != RUNNING or cursor.marks
        has_waiting = waits and not set(WAITING).isdisjoint(cursor.states())
        can_go = has_waiting or (row and row.has_checkpoint)
        worth_it = {
            "undo": self._changes.undo_stack,
            "next_match": log.searched_for,
            "switch_log": log.active,
            "full_log": not (self.zoomed and log.active),
            "start_from": row and row.id and (row.step or row.ended),
            "sort": row and pane_id not in (RUNNING, QUEUE),
            "open_row": item and not (isinstance(item, Group) and cursor.table.is_unfolded(item)),
            "pause": (pane_id != QUEUE or cursor.marks) and not is_packed,
            "results": row and row.metrics,
            "zoom": row and not self.zoomed,
            **dict.fromkeys(("mark", "filter", "next_tab"), row),
            "shell": row and row.state not in WAITING and not isinstance(item, Group),
            "adopt": row and is_adoptable(row),
            "cluster": cursor.table.has_columns,
            "clone": is_own or (row and row.command),
            "hold": waits,
            "send": is_own and can_go,
            "edit": waits and not is_packed,
            "move_down": waits and not is_packed and pane_id not in self._feed.sortings,
        }
        if row and is_adoptable(row) and (row.id or not row.site.scheduled):
            worth_it |= {action.name: False for action in ACTIONS if action.changes_jobs}
        return {name for name, worth in worth_it.items() if not worth}

    def _gpus_title(self) -> Line:
        key = self._base_app.keymap.first_key("gpus_pane")
        notes = [(self.gpus.note, "muted")] if self.gpus.note else []
        return chrome.pane_title(key, "GPUs", self.gpus.active, notes)

    def _table_title(self, table: JobTable) -> Line:
        action = _PANE_ACTIONS.get(table.pane_id)
        action = action or CLUSTER_PANES[min(self.clusters.index(table), len(CLUSTER_PANES) - 1)]
        key, name = self._base_app.keymap.first_key(action), self._titles.get(table.pane_id)
        notes = self._table_notes(table)
        return chrome.pane_title(key, name or str(table.pane_id), table.active, notes)

    def _table_notes(self, table: JobTable) -> Iterator[Span]:
        pane_id, counts, feed = table.pane_id, table.listing.counts, self._feed
        info = next((info for info in self.view_model.sites if info.site == pane_id), None)
        if info and info.problem:
            yield f"! {info.problem}", "bad"
        if counts:
            jobs = count(sum(counts.values()), "job")
            yield (
                f"latest {jobs}" if pane_id == HISTORY and self.view_model.more_history else jobs,
                "muted",
            )
        elif self.view_model.loaded and (not info or info.seen):
            yield "no match" if feed.filter else "empty", "muted"
        if failed := counts.get("failed", 0) + counts.get("lost", 0):
            yield f"{failed:,} failed", "bad"
        if sorting := feed.sortings.get(pane_id):
            yield f"sorted: {sorting.name}", "muted"


def _place(widget: Widget, region: Region | None) -> None:
    widget.display = bool(region and region.area)
    if region:
        widget.styles.offset = region.offset
        widget.styles.width, widget.styles.height = region.size
