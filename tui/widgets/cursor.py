"""Which jobs a key acts on. The cursor belongs to a job, not to a line of the screen."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from jobterm.core import clock
from jobterm.core.rows import Row, without_parts
from jobterm.tui.action_table import STALLED
from jobterm.tui.model.listing import (
    HISTORY,
    Group,
    Item,
    JobLists,
    PaneId,
    acted_on,
    first_row,
    is_stalled,
)
from jobterm.tui.widgets.job_table import JobTable

_REACTION = 0.6
"""Seconds in which a key was more likely meant for the row that has just gone."""


class Cursor:
    def __init__(self, tables: Mapping[PaneId, JobTable], marks: set[str]) -> None:
        self.tables, self.marks = tables, marks
        self.table = next(iter(tables.values()))
        self.table.selected = True
        self.job_lists = JobLists()
        self.touched = False
        """Until the first key, the cursor goes where there is most to see."""
        self.wanted = ""
        """A job to go to once it shows."""
        self.let_go: set[str] = set()
        """Jobs not to follow into History, as the user has just cancelled them."""
        self.marks_version = 0
        self._slid_at = -_REACTION
        self._marked_states: Counter[str] = Counter()

    @property
    def item(self) -> Item | None:
        return self.table.current

    @property
    def row(self) -> Row | None:
        return first_row(self.item) if self.item else None

    @property
    def settled(self) -> bool:
        """Whether a key is surely meant for the job that is now under the cursor."""
        return bool(self.marks) or clock.monotonic() - self._slid_at >= _REACTION

    def moved(self) -> None:
        """Note that the user has put the cursor where it is."""
        self._slid_at, self.wanted = -_REACTION, ""
        self.table.browsed = self.table.at > 0

    def select(self, table: JobTable) -> None:
        if table is not self.table:
            self.table.selected, table.selected = False, True
            self.table.refresh()
            self.table = table
            table.refresh()

    def targets(self, *, whole_sweep: bool = True) -> Sequence[Row]:
        """List the marked jobs in listing order, or else those of the row under the cursor."""
        if self.marks:
            rows = self.job_lists.rows
            return without_parts([row for key, row in rows.items() if key in self.marks])
        if isinstance(item := self.item and acted_on(self.item), Group):
            return item.members if whole_sweep else item.points
        return [item] if item else []

    def states(self) -> Collection[str]:
        """Return the targets' states, at a cost that does not grow with their number."""
        if self.marks:
            return self._marked_states
        if isinstance(item := self.item and acted_on(self.item), Group):
            return [*item.counts, STALLED] if item.has_stalled else item.counts
        return _states_of(item) if item else ()

    def set_marks(self, keys: Iterable[str], marked: bool) -> None:
        changed = set(keys) - self.marks if marked else self.marks.intersection(keys)
        self.marks ^= changed
        self.marks_version += 1
        states = self._count_states(changed)
        self._marked_states = (
            self._marked_states + states if marked else self._marked_states - states
        )
        for table in self.tables.values():
            table.marks_changed()

    def update(self, job_lists: JobLists) -> None:
        """Show new lists, and follow the job under the cursor to wherever it went."""
        before, self.job_lists = self.item, job_lists
        # A marked job that the filter hides must not be acted on unseen.
        self.marks &= {key for key in self.marks if key in job_lists.rows}
        self._marked_states = self._count_states(self.marks)
        for table in self.tables.values():
            table.show(job_lists)
        if self.wanted and self._go_to(self.wanted, unfold=False):
            self.moved()
        elif not self._holds(before) and not self._follow(before):
            if not self.touched and not self.item:
                self.select(next((t for t in self.tables.values() if t.items), self.table))
            if before:
                self._slid_at = clock.monotonic()

    def show(self, key: str) -> None:
        if self._go_to(key, unfold=True):
            self.moved()

    def _count_states(self, keys: Iterable[str]) -> Counter[str]:
        return Counter(state for key in keys for state in _states_of(self.job_lists.rows[key]))

    def _holds(self, before: Item | None) -> bool:
        return bool(before and self.item and self.item.key == before.key)

    def _follow(self, before: Item | None) -> bool:
        if not before:
            return False
        key = first_row(before).key
        pane_id = self.job_lists.locations.get(key, ("", ""))[0]
        if pane_id == HISTORY and self.table.pane_id != HISTORY:
            others_live = len(self.job_lists.listings) > 1
            if key in self.let_go or (others_live and not self.touched):
                self.let_go.clear()
                return False
        return self._go_to(key, unfold=not isinstance(before, Group))

    def _go_to(self, key: str, unfold: bool) -> bool:
        pane_id, group = self.job_lists.locations.get(key, ("", ""))
        if pane_id not in self.tables:
            return False
        table = self.tables[pane_id]
        self.select(table)
        leads = (each.leader for _, each in table.listing.groups if each.key == group)
        if group and unfold and key not in (row.key for row in leads if row):
            table.set_unfolded(group, True)
        return table.go_to(key) or table.go_to(group)


def _states_of(row: Row) -> tuple[str, ...]:
    return (row.state, STALLED) if is_stalled(row) else (row.state,)
