"""Folding, marking and sorting."""

from functools import partial

from jobterm.tui.app import Console
from jobterm.tui.listing import ORDERS, QUEUE, RUNNING, Group, rows_of
from jobterm.tui.shell import Refused


def open_row(console: Console) -> None:
    desk = console.desk
    item, table = desk.cursor.item, desk.cursor.table
    if isinstance(item, Group):
        table.set_unfolded(item.key, not table.is_unfolded(item))
    elif item:
        desk.activate(desk.inspector.details)
    else:
        raise Refused("There is no job here.")


def fold(console: Console) -> None:
    table = console.desk.cursor.table
    group = table.current if isinstance(table.current, Group) else table.group_over(table.at)
    if group:
        table.go_to(group.key)
        table.set_unfolded(group.key, False)


def unfold(console: Console) -> None:
    table = console.desk.cursor.table
    if isinstance(table.current, Group):
        table.set_unfolded(table.current.key, True)


def mark(console: Console) -> None:
    cursor = console.desk.cursor
    if not (item := cursor.item):
        raise Refused("There is no job here to mark.")
    console.require_settled()
    keys = item.point_keys if isinstance(item, Group) else [item.key]
    cursor.set_marks(keys, not cursor.marks.issuperset(keys))
    unfolded = isinstance(item, Group) and cursor.table.is_unfolded(item)
    cursor.table.step(1 + (len(keys) if unfolded else 0))


def mark_all(console: Console) -> None:
    cursor = console.desk.cursor
    keys = [key for key, (shelf, _) in cursor.shelves.homes.items() if shelf == cursor.table.shelf]
    if not keys:
        raise Refused("There is no job here to mark.")
    cursor.set_marks(keys, not cursor.marks.issuperset(keys))


def sort(console: Console) -> object:
    from jobterm.tui.dialogs.picker import Choice, Picker

    table = console.desk.cursor.table
    if table.shelf in (RUNNING, QUEUE):
        raise Refused(
            f"{table.shelf} shows the true order. History and cluster panes can be sorted."
        )
    rows = (row for item in table.listing.items[:200] for row in rows_of(item)[:20])
    metrics = dict.fromkeys(name for row in rows for name in table.latest(row).metrics)
    by_metric = (f"{end} {name}" for name in metrics for end in ("lowest", "highest"))
    orders = ["", *ORDERS, *by_metric]
    choices = [Choice(order, [(order or "the usual order", "")]) for order in orders]
    now = console.feed.orders.get(table.shelf, "")
    first = orders.index(now) if now in orders else 0
    then = partial(console.feed.set_order, table.shelf)
    return console.push_screen(Picker("Sort by", choices, then, first=first))
