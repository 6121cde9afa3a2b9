"""Folding, marking and sorting."""

from functools import partial

from jobterm.tui.app import Console
from jobterm.tui.base_app import Refused
from jobterm.tui.model.listing import QUEUE, RUNNING, Group, rows_of, sortings


def open_row(console: Console) -> None:
    screen = console.main_screen
    item, table = screen.cursor.item, screen.cursor.table
    if isinstance(item, Group):
        table.set_unfolded(item.key, not table.is_unfolded(item))
    elif item:
        screen.activate(screen.inspector.details)
    else:
        raise Refused("There is no job here.")


def fold(console: Console) -> None:
    table = console.cursor.table
    group = table.current if isinstance(table.current, Group) else table.group_over(table.at)
    if group:
        table.go_to(group.key)
        table.set_unfolded(group.key, False)


def unfold(console: Console) -> None:
    table = console.cursor.table
    if isinstance(table.current, Group):
        table.set_unfolded(table.current.key, True)


def mark(console: Console) -> None:
    cursor = console.cursor
    if not (item := cursor.item):
        raise Refused("There is no job here to mark.")
    console.require_settled()
    keys = item.point_keys if isinstance(item, Group) else [item.key]
    cursor.set_marks(keys, not cursor.marks.issuperset(keys))
    unfolded = isinstance(item, Group) and cursor.table.is_unfolded(item)
    cursor.table.step(1 + (len(keys) if unfolded else 0))


def mark_all(console: Console) -> None:
    cursor = console.cursor
    keys = [
        key
        for key, (pane_id, _) in cursor.job_lists.locations.items()
        if pane_id == cursor.table.pane_id
    ]
    if not keys:
        raise Refused("There is no job here to mark.")
    cursor.set_marks(keys, not cursor.marks.issuperset(keys))


def sort(console: Console) -> object:
    from jobterm.tui.screens.picker import Choice, Picker

    table = console.cursor.table
    if table.pane_id in (RUNNING, QUEUE):
        raise Refused(
            f"{table.pane_id} shows the true order. History and cluster panes can be sorted."
        )
    rows = (row for item in table.listing.items[:200] for row in rows_of(item)[:20])
    metrics = dict.fromkeys(name for row in rows for name in table.latest(row).metrics)
    offered = {"the usual order": None} | {each.name: each for each in sortings(metrics)}
    choices = [Choice(sorting, [(name, "")]) for name, sorting in offered.items()]
    now = console.feed.sortings.get(table.pane_id)
    first = list(offered).index(now.name) if now and now.name in offered else 0
    then = partial(console.feed.set_sorting, table.pane_id)
    return console.push_screen(Picker("Sort by", choices, then, first=first))
