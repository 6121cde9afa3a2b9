"""Moving jobs in the queue."""

from collections.abc import Sequence
from functools import partial

from jobterm.actions import reorder
from jobterm.actions.reorder import Where
from jobterm.core.job import WAITING
from jobterm.core.rows import Row
from jobterm.tui.app import Console
from jobterm.tui.changes import Change, Outcome
from jobterm.tui.listing import QUEUE, Group, Item, rows_of, with_queue
from jobterm.tui.shell import Refused
from jobterm.tui.verbs.acting import chosen, lane_of, named, outcome, simple_change
from jobterm.tui.widgets.job_table import JobTable

_SAID = {"top": "to the top", "bottom": "to the bottom", "before": "up", "after": "down"}


def _move(where: Where, console: Console) -> None:
    desk, context = console.desk, console.context
    rows = chosen(console, WAITING, whole_sweep=desk.cursor.table.shelf != QUEUE)
    keys = {row.key for row in rows}
    shelves = {desk.cursor.shelves.homes[key][0] for key in keys}
    if len(shelves) > 1:
        raise Refused("The marked jobs wait in different queues. Move those of one at a time.")
    table = desk.tables[shelves.pop()]
    if table.shelf in console.feed.orders:
        raise Refused(
            f"This pane is sorted. {console.keymap.label('sort')} shows the queue's order."
        )
    anchor = _neighbour(table, keys, where == "after") if where in ("before", "after") else None

    def work() -> Outcome:
        done, old_ranks = reorder.move(context, rows, where, anchor)
        restore = partial(reorder.restore_order, context, old_ranks)
        undo = simple_change("Moving {} back", "Moved {} back.", rows, restore)
        return outcome(f"Moved {{}} {_SAID[where]}.", done, undo if old_ranks else None)

    if ahead := table.shelf == QUEUE:
        queue = _reordered(table.listing.items, keys, where, anchor)
        desk.show(desk.scene._replace(shelves=with_queue(desk.cursor.shelves, queue)))
        desk.cursor.moved()
    lane = "" if ahead else lane_of(rows)
    console.change(Change(f"Moving {named(rows)}", lane, work, shown_ahead=ahead))


def _neighbour(table: JobTable, keys: set[str], down: bool) -> Row:
    """The far end of the next line in that direction, so that a folded sweep is passed whole."""
    found = False
    for item in table.items if down else reversed(table.items):
        if isinstance(item, Group) and table.is_unfolded(item):
            continue
        if item.key in keys or (isinstance(item, Group) and not keys.isdisjoint(item.point_keys)):
            found = True
        elif found and (waiting := [row for row in rows_of(item) if row.state in WAITING]):
            return waiting[-1 if down else 0]
    raise Refused(f"That is the {'bottom' if down else 'top'} of the queue already.")


def _reordered(items: Sequence[Item], keys: set[str], where: Where, by: Row | None) -> list[Row]:
    rows = [row for item in items for row in rows_of(item)]
    ids = set(map(int, keys))
    moved, rest = [r for r in rows if r.id in ids], [r for r in rows if r.id not in ids]
    at = 0 if where == "top" else len(rest)
    if by:
        at = next(n for n, row in enumerate(rest) if row.id == by.id) + (where == "after")
    return [*rest[:at], *moved, *rest[at:]]


move_up, move_down = partial(_move, "before"), partial(_move, "after")
move_top, move_bottom = partial(_move, "top"), partial(_move, "bottom")
