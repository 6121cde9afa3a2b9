"""Moving jobs in the queue."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from jobterm.actions import move
from jobterm.actions.move import Where
from jobterm.core.job import WAITING
from jobterm.core.rows import Row
from jobterm.tui.actions.common import chosen, named, outcome, simple_change, worker_for
from jobterm.tui.app import Console
from jobterm.tui.base_app import Refused
from jobterm.tui.model.changes import Change, Outcome
from jobterm.tui.model.listing import QUEUE, Group, Item, rows_of, with_moved
from jobterm.tui.widgets.job_table import JobTable

_SAID = {"top": "to the top", "bottom": "to the bottom", "before": "up", "after": "down"}


def _move(where: Where, console: Console) -> None:
    screen = console.main_screen
    rows = chosen(console, WAITING, whole_sweep=screen.cursor.table.pane_id != QUEUE)
    job_lists = {screen.cursor.job_lists.locations[row.key][0] for row in rows}
    if len(job_lists) > 1:
        raise Refused("The marked jobs wait in different queues. Move those of one at a time.")
    table = screen.tables[job_lists.pop()]
    if table.pane_id in console.feed.sortings:
        raise Refused(
            f"This pane is sorted. {console.keymap.label('sort')} shows the queue's order."
        )
    start = partial(_start_move, console, table, rows, where)
    if table.pane_id == QUEUE:
        start()
    else:  # A scheduler may take seconds, or refuse, so its pane shows only what it has done.
        console.changes.when_shown(worker_for(rows), start)


def _start_move(console: Console, table: JobTable, rows: Sequence[Row], where: Where) -> None:
    screen, context, keys = console.main_screen, console.context, {row.key for row in rows}
    down, stepwise = where in ("after", "bottom"), where in ("before", "after")
    anchor = _passed(table, keys, down, stepwise)

    def work() -> Outcome:
        console.input_priority.wait_for_paint()
        done, old_orders = move.move(context, rows, where, anchor if stepwise else None)
        restore = partial(move.restore_order, context, old_orders)
        undo = simple_change("Moving {} back", "Moved {} back.", rows, restore)
        return outcome(f"Moved {{}} {_SAID[where]}.", done, undo if old_orders else None)

    if ahead := table.pane_id == QUEUE:
        screen.show(
            screen.view_model._replace(
                job_lists=with_moved(screen.cursor.job_lists, keys, anchor, down)
            )
        )
        screen.cursor.moved()
    worker = "" if ahead else worker_for(rows)
    console.change(Change(f"Moving {named(rows)}", worker, work, shown_ahead=ahead))


def _passed(table: JobTable, keys: set[str], down: bool, stepwise: bool) -> Row:
    """Find the last job that the move passes. A folded sweep is passed whole."""
    find = _next_line if stepwise else _farthest_line
    if not (passed := find(table, keys, down)):
        raise Refused(f"That is the {'bottom' if down else 'top'} of the queue already.")
    return passed[-1 if down else 0]


def _next_line(table: JobTable, keys: set[str], down: bool) -> list[Row]:
    """Find the first line beyond a moved job that holds none of the moved ones."""
    items = table.items if down else table.items[::-1]
    if table.current and keys == {row.key for row in rows_of(table.current)}:
        items = items[table.at if down else len(items) - 1 - table.at :]  # spares a long walk
    is_beyond = False
    for waiting in _waiting_by_line(table, items):
        if any(row.key in keys for row in waiting):
            is_beyond = True
        elif is_beyond:
            return waiting
    return []


def _farthest_line(table: JobTable, keys: set[str], down: bool) -> list[Row]:
    """Find the other jobs of the line nearest that end, unless the moved ones are all beyond it."""
    left = set(keys)
    for waiting in _waiting_by_line(table, table.items[::-1] if down else table.items):
        if others := [row for row in waiting if row.key not in keys]:
            return others
        left.difference_update(row.key for row in waiting)
        if not left:
            break
    return []


def _waiting_by_line(table: JobTable, items: Iterable[Item]) -> Iterator[list[Row]]:
    for item in items:
        is_heading = isinstance(item, Group) and table.is_unfolded(item)
        if not is_heading and (waiting := [row for row in rows_of(item) if row.state in WAITING]):
            yield waiting


move_up, move_down = partial(_move, "before"), partial(_move, "after")
move_top, move_bottom = partial(_move, "top"), partial(_move, "bottom")
