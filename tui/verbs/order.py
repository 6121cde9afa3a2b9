"""Moving jobs in the queue."""

import time
from functools import partial

from jobterm.actions import reorder
from jobterm.actions.reorder import Where
from jobterm.core.job import WAITING
from jobterm.core.rows import Row
from jobterm.tui.app import Console
from jobterm.tui.changes import Change, Outcome
from jobterm.tui.listing import QUEUE, Group, rows_of, with_moved
from jobterm.tui.shell import Refused
from jobterm.tui.verbs.acting import chosen, lane_of, named, outcome, simple_change
from jobterm.tui.widgets.job_table import JobTable

_PAINTING = 0.03
"""Seconds that the screen has to itself, to show the move before the store is told."""
_SAID = {"top": "to the top", "bottom": "to the bottom", "before": "up", "after": "down"}


def _move(where: Where, console: Console) -> None:
    desk, context, pressed = console.desk, console.context, time.monotonic()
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
    down, stepwise = where in ("after", "bottom"), where in ("before", "after")
    anchor = _passed(table, keys, down, stepwise)

    def work() -> Outcome:
        time.sleep(max(0, pressed + _PAINTING - time.monotonic()))
        done, old_ranks = reorder.move(context, rows, where, anchor if stepwise else None)
        restore = partial(reorder.restore_order, context, old_ranks)
        undo = simple_change("Moving {} back", "Moved {} back.", rows, restore)
        return outcome(f"Moved {{}} {_SAID[where]}.", done, undo if old_ranks else None)

    if ahead := table.shelf == QUEUE:
        desk.show(desk.scene._replace(shelves=with_moved(desk.cursor.shelves, keys, anchor, down)))
        desk.cursor.moved()
    lane = "" if ahead else lane_of(rows)
    console.change(Change(f"Moving {named(rows)}", lane, work, shown_ahead=ahead))


def _passed(table: JobTable, keys: set[str], down: bool, stepwise: bool) -> Row:
    """The last job that the move passes. A folded sweep is passed whole."""
    lines = table.items if down == stepwise else table.items[::-1]
    if stepwise and table.current and keys == {row.key for row in rows_of(table.current)}:
        lines = lines[table.at if down else len(lines) - 1 - table.at :]
    reached = not stepwise
    for item in lines:
        if isinstance(item, Group) and table.is_unfolded(item):
            continue
        waiting = [row for row in rows_of(item) if row.state in WAITING]
        others = [row for row in waiting if row.key not in keys]
        if reached and others and (not stepwise or len(others) == len(waiting)):
            return others[-1 if down else 0]
        reached = reached or len(others) < len(waiting)
        if not stepwise and len(others) < len(waiting) and len(keys) == 1:
            break
    raise Refused(f"That is the {'bottom' if down else 'top'} of the queue already.")


move_up, move_down = partial(_move, "before"), partial(_move, "after")
move_top, move_bottom = partial(_move, "top"), partial(_move, "bottom")
