"""A list of jobs on the Line API. Drawing and moving cost the same for ten rows as for 10,000."""

from collections.abc import Callable
from itertools import zip_longest
from operator import ne
from typing import TYPE_CHECKING

from rich.segment import Segment
from textual import events

from jobterm.core import clock
from jobterm.core.rows import Row
from jobterm.core.units import short_duration
from jobterm.tui.model.listing import (
    HISTORY,
    RUNNING,
    Group,
    Item,
    JobLists,
    Listing,
    PaneId,
    bare_id,
    first_row,
)
from jobterm.tui.render import job_row
from jobterm.tui.render.text import Line, fit, width_of
from jobterm.tui.widgets.pane import Pane

if TYPE_CHECKING:
    from jobterm.tui.render.job_columns import Column

_OPEN_UP_TO = 8
"""Running points are shown one by one while they are few."""
_NAMES_MEASURED = 100


class JobTable(Pane):
    scopes = Pane.scopes | {"list", "job"}

    def __init__(
        self, pane_id: PaneId, marks: set[str], heading: Callable[["JobTable"], Line]
    ) -> None:
        super().__init__(lambda: [(heading(self), None)])
        self.pane_id = pane_id
        self.listing = Listing()
        self._job_lists = JobLists()
        self.items: list[Item] = []
        self.at = 0
        self.selected = False
        """Its cursor is the job that keys act on, though the log may be the active pane."""
        self.browsed = False
        """The user has left its first line. Until then, History stays at its newest."""
        self._marks, self._heading = marks, heading
        self._keys: list[str] = []
        self._first = 0
        self._drawn: object = None
        self._unfolded: dict[str, bool] = {}
        self._group_marks: dict[str, str] = {}
        self._columns: list[Column] = []
        self._own_label_width = 0

    @property
    def has_columns(self) -> bool:
        return not isinstance(self.pane_id, str)

    @property
    def lines_wanted(self) -> int:
        return len(self.items) + bool(self.has_columns and self.items)

    @property
    def _top(self) -> int:
        """Count the lines that the headings take. In a very low pane they give way to the jobs."""
        return int(self.has_columns and self.inner_height > min(len(self.items), 2) > 0)

    @property
    def _height(self) -> int:
        return self.inner_height - self._top

    @property
    def current(self) -> Item | None:
        item = self.items[self.at] if self.items else None
        return self.latest(item) if isinstance(item, Row) else item

    def latest(self, row: Row) -> Row:
        return self._job_lists.rows.get(row.key, row)

    def show(self, job_lists: JobLists) -> None:
        before, frame = self._visible(), self._frame_facts()
        same_places, self._job_lists = job_lists.listings is self._job_lists.listings, job_lists
        if not same_places:
            self._list(job_lists.listings.get(self.pane_id, Listing()))
        if frame != self._frame_facts():
            self.refresh()
            return
        changed = [y for y, pair in enumerate(zip_longest(before, self._visible())) if ne(*pair)]
        self._refresh_lines(changed)

    def _refresh_lines(self, lines: list[int]) -> None:
        for y in (*(self._top + y for y in lines), self._status_line) if lines else ():
            self.refresh_body_line(y)

    def _list(self, listing: Listing) -> None:
        """Take a new listing. The cursor keeps its job and, where it can, its line on screen."""
        key, line = self._keys[self.at] if self._keys else "", self.at - self._first
        self.listing = listing
        self.items, self._keys = list(listing.items), list(listing.keys)
        for place, group in reversed(listing.groups):
            if self.is_unfolded(group):
                self.items[place + 1 : place + 1] = group.points
                self._keys[place + 1 : place + 1] = group.point_keys
        self.at = self._keys.index(key) if key in self._keys else self.at
        self.at = max(0, min(self.at, len(self.items) - 1))
        self._first = self.at - line if self._first else 0
        if self.pane_id == HISTORY and not (self.selected or self.browsed):
            self.at = self._first = 0
        self._scroll_to_cursor()
        self._group_marks.clear()
        if self.has_columns:
            self._measure()

    def _measure(self) -> None:
        from jobterm.tui.render.job_columns import filled_columns, measured

        self._columns = filled_columns(list(measured(self.listing)), clock.now())
        names = (self._label(index) for index in range(min(len(self.items), _NAMES_MEASURED)))
        self._own_label_width = max(map(width_of, names), default=0)

    def tick(self) -> None:
        """Repaint if the title or a running job's clock reads differently."""
        shown = self.items[self._first : self._first + self._height]
        clocks = [
            short_duration(clock.now() - row.started)
            for row in (self.latest(item) for item in shown if isinstance(item, Row))
            if row.started and not row.ended and (row.remaining is None or self.has_columns)
        ]
        if (drawn := (self._heading(self), clocks)) != self._drawn:
            self._drawn = drawn
            self.refresh()

    def _visible(self) -> list[object]:
        """Return what each line in view is drawn from, to tell which ones changed."""
        shown = self.items[self._first : self._first + self._height]
        return [
            (
                (item.key, item.counts, item.points[0], item.points[-1], item.best)
                if isinstance(item, Group)
                else (self.latest(item), self._job_lists.locations.get(item.key)),
                index == self.at,
            )
            for index, item in enumerate(shown, self._first)
        ]

    def _frame_facts(self) -> object:
        widths = self._job_lists.id_width, self.listing.ref_width, self._job_lists.label_width
        return (
            self._first,
            len(self.items),
            self.listing.counts,
            widths,
            self._columns,
            self._own_label_width,
            self._job_lists.several_projects,
        )

    @property
    def _status_line(self) -> int:
        return -1 if self.joined_below else self.inner_height

    def go_to(self, key: str) -> bool:
        if found := key in self._keys:
            self.step(self._keys.index(key) - self.at)
        return found

    def step(self, distance: int) -> None:
        before, first = self.at, self._first
        self.at = max(0, min(self.at + distance, len(self.items) - 1))
        self._scroll_to_cursor()
        if first != self._first:
            self.refresh()
        elif before != self.at:
            self._refresh_lines([before - first, self.at - first])

    def wheel(self, distance: int) -> None:
        self.step(distance)
        self.post_message(self.Touched(self))

    def click_line(self, y: int, event: events.Click) -> None:
        if self._first <= (index := self._first + y - self._top) < len(self.items):
            self.step(index - self.at)

    def resized(self) -> None:
        self._first = 0 if self.at < self._height else self._first
        self._scroll_to_cursor()

    def _scroll_to_cursor(self) -> None:
        height = max(self._height, 1)
        margin = min(2, (height - 1) // 2)
        first = max(min(self._first, self.at - margin), self.at + margin - height + 1)
        self._first = max(0, min(first, len(self.items) - height))

    def is_unfolded(self, group: Group) -> bool:
        few_running = self.pane_id == RUNNING and len(group.points) <= _OPEN_UP_TO
        return self._unfolded.get(group.key.rpartition("#")[0], few_running)

    def set_unfolded(self, key: str, unfolded: bool) -> None:
        """Fold or unfold a sweep, with all its pieces if it was split in the queue."""
        self._unfolded[key.rpartition("#")[0]] = unfolded
        self._list(self.listing)
        self.refresh()

    def group_over(self, index: int) -> Group | None:
        """Find the unfolded group that the item at `index` is a point of."""
        if len(self.items) == len(self.listing.items):  # None is unfolded.
            return None
        shift = 0
        for place, group in self.listing.groups:
            if place + shift >= index:
                break
            if self.is_unfolded(group):
                shift += len(group.points)
                if index <= place + shift:
                    return group
        return None

    def marks_changed(self) -> None:
        self._group_marks.clear()
        self.refresh()

    def status(self) -> Line:
        overflows = len(self.items) > self._height
        return [(f"{self.at + 1:,} of {len(self.items):,}", "muted")] if overflows else []

    def extent(self) -> tuple[float, float]:
        total = max(len(self.items), 1)
        return self._first / total, (self._first + self._height) / total

    def body_line(self, y: int) -> list[Segment]:
        if y < self._top:
            return self.paint.segments(self._headings(), self.inner_width)
        index = self._first + y - self._top
        if index >= len(self.items):
            return []
        chosen = index == self.at and self.selected
        line = [("▌" if chosen else " ", "accent" if self.active else "muted"), *self._line(index)]
        return self.paint.segments(line, self.inner_width, "on-cursor" if chosen else "")

    def _widths(self) -> tuple[int, int, int]:
        """Share out a line between the id, the name and the rest."""
        id_width = max(self._job_lists.id_width, self.listing.ref_width)
        room = self.inner_width - 7 - id_width
        wanted = self._own_label_width if self.has_columns else self._job_lists.label_width
        label_width = max(8, min(wanted, room * (30 if self.has_columns else 38) // 100))
        return id_width, label_width, room - label_width - 1

    def _headings(self) -> Line:
        from jobterm.tui.render.job_columns import fitting, headings

        id_width, label_width, room = self._widths()
        right = headings(fitting(self._columns, room))
        left = f"{'ID':>{id_width + 4}} {'NAME':{label_width}}  {'STATE':{room - width_of(right)}}"
        return [(left, "muted"), *right]

    def _label(self, index: int) -> Line:
        if isinstance(item := self.items[index], Group):
            return [(item.name, "bold"), (f" ×{len(item.members):,}", "muted")]
        group = self.group_over(index)
        return job_row.label(item, group.name if group else None)

    def _rest(self, item: Item, room: int) -> Line:
        now, with_project, right = clock.now(), self._job_lists.several_projects, Line()
        if self.has_columns:
            from jobterm.tui.render.job_columns import cells, fitting

            right = cells(item, fitting(self._columns, room), now)
            room -= width_of(right)
        if isinstance(item, Group):
            return [*job_row.group_status(item, room, with_project), *right]
        if self.has_columns:
            return [*job_row.bare_status(item, room), *right]
        return job_row.status(item, room, now, with_project)

    def _line(self, index: int) -> Line:
        item, name = self.items[index], self._label(index)
        id_width, label_width, room = self._widths()
        row = self.latest(first_row(item))
        if isinstance(item, Group):
            symbol, role = "▾" if self.is_unfolded(item) else "▸", "accent"
            number = job_row.array_id(row) if not row.id else row.ref if item.leader else ""
            mark = self._group_mark(item)
        else:
            symbol, role = job_row.LOOKS[row.state]
            item, number, mark = row, bare_id(row), "*" if row.key in self._marks else " "
        if self.listing.ref_width and not row.id:
            number = f"{row.backend}:{number}"
        if mark != " ":
            name = [(text, f"{roles} mark") for text, roles in name]
        return [
            (mark, "mark bold"),
            (f"{symbol} ", role),
            *fit([(number, "muted")], id_width, right=True),
            (" ", ""),
            *fit(name, label_width),
            ("  ", ""),
            *self._rest(item, room),
        ]

    def _group_mark(self, group: Group) -> str:
        if group.key not in self._group_marks:
            marked = len(self._marks.intersection(group.point_keys)) if self._marks else 0
            whole = marked == len(group.points)
            self._group_marks[group.key] = "*" if whole else "+" if marked else " "
        return self._group_marks[group.key]
