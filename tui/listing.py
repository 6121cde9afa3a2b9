"""Sorts rows into panes and folds sweeps. Its cost grows with the rows, so it runs in a lane."""

import math
from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from rich.cells import cell_len

from jobterm.core.job import ACTIVE, ENDED, STATES, Site
from jobterm.core.rows import Row

Shelf = str | Site
"""Which pane: one of the three names below, or a scheduler's site."""
RUNNING, QUEUE, HISTORY = "Running", "Queue", "History"

_ORDERS: dict[str, Callable[[Row], Any]] = {
    "newest": lambda row: -(row.ended or row.created),
    "oldest": lambda row: row.ended or row.created,
    "name": lambda row: row.label.lower(),
    "state": lambda row: STATES.index(row.state),
    "longest": lambda row: (row.started - (row.ended or 1e12)) if row.started else 0,
}
ORDERS = tuple(_ORDERS)


class Group(NamedTuple):
    """A sweep or an array, as one row."""

    key: str
    points: Sequence[Row]
    """Those in this pane, which it unfolds to."""
    point_keys: list[str]
    members: Sequence[Row]
    """All of them, in whichever pane."""
    counts: Mapping[str, int]


Item = Row | Group


class Listing(NamedTuple):
    items: Sequence[Item] = ()
    keys: Sequence[str] = ()
    groups: Sequence[tuple[int, Group]] = ()
    """Each with its place among the items."""
    counts: Mapping[str, int] = {}


class Shelves(NamedTuple):
    listings: Mapping[Shelf, Listing] = {}
    rows: Mapping[str, Row] = {}
    """Newer than the listings' own rows in what is read from logs."""
    homes: Mapping[str, tuple[Shelf, str]] = {}
    """For each row's key: its pane, and the key of the group that folds it, if any."""
    id_width: int = 0
    label_width: int = 0


def shelve(rows: Sequence[Row], orders: Mapping[Shelf, str]) -> Shelves:
    """Waiting rows must come in queue order."""
    sweeps: dict[str, list[Row]] = defaultdict(list)
    names = [row.group for row in rows]
    for name, row in zip(names, rows, strict=True):
        sweeps[name].append(row)
    live = {name for name, row in zip(names, rows, strict=True) if row.state not in ENDED}
    shelved: dict[Shelf, list[Row]] = defaultdict(list)
    for name, row in zip(names, rows, strict=True):
        shelved[_shelf(row, name in live)].append(row)
    homes: dict[str, tuple[Shelf, str]] = {}
    listings = {
        shelf: _listing(shelf, _sorted(shelf, own, orders.get(shelf, "")), sweeps, homes)
        for shelf, own in shelved.items()
    }
    sample = [row for own in shelved.values() for row in (*own[:30], *own[-100:])]
    return Shelves(
        listings,
        {row.key: row for row in rows},
        homes,
        max((len(shown_id(row)) for row in sample), default=0),
        max((_label_width(row, len(sweeps[row.group])) for row in sample), default=0),
    )


def with_moved(shelves: Shelves, keys: set[str], anchor: Row, after: bool) -> Shelves:
    """The same shelves, with these rows of the Queue beside the anchor."""
    queue, homes = shelves.listings[QUEUE], shelves.homes
    line, past = (homes[key][1] or key for key in (next(iter(keys)), anchor.key))
    groups = {group.key: group for _, group in queue.groups}
    is_whole = keys == set(groups[line].point_keys if line in groups else [line])
    at_its_end = past not in groups or groups[past].point_keys[-after] == anchor.key
    if is_whole and at_its_end:
        queue = _with_line_moved(queue, line, past, after)
    else:
        rows = [row for item in queue.items for row in rows_of(item)]
        ids = set(map(int, keys))
        moved, rest = [r for r in rows if r.id in ids], [r for r in rows if r.id not in ids]
        at = [row.id for row in rest].index(anchor.id) + after
        whole = (group for _, group in queue.groups if len(group.members) > len(group.points))
        sweeps, homes = {group.points[0].group: group.members for group in whole}, dict(homes)
        queue = _listing(QUEUE, [*rest[:at], *moved, *rest[at:]], sweeps, homes)
    return shelves._replace(listings={**shelves.listings, QUEUE: queue}, homes=homes)


def _with_line_moved(listing: Listing, key: str, anchor: str, after: bool) -> Listing:
    """The usual move, at a cost that hardly grows with the queue."""
    items, keys = list(listing.items), list(listing.keys)
    source = keys.index(key)
    item = items.pop(source)
    del keys[source]
    target = keys.index(anchor) + after
    items.insert(target, item)
    keys.insert(target, key)
    rest = ((at - (at > source), group) for at, group in listing.groups if at != source)
    groups = [(at + (at >= target), group) for at, group in rest]
    if isinstance(item, Group):
        insort(groups, (target, item), key=lambda entry: entry[0])
    return listing._replace(items=items, keys=keys, groups=groups)


def _label_width(row: Row, siblings: int) -> int:
    return max(cell_len(row.label[:80]), cell_len(f"{row.name[:80]} ×{siblings:,}"))


def _shelf(row: Row, group_is_live: bool) -> Shelf:
    if group_is_live and (site := row.site).scheduled:
        return site
    if row.state in ENDED:
        return HISTORY
    return RUNNING if row.state in ACTIVE else QUEUE


def _sorted(shelf: Shelf, rows: list[Row], order: str) -> list[Row]:
    if order in _ORDERS:
        return sorted(rows, key=_ORDERS[order])
    if order:
        sign, metric = (1 if order.startswith("lowest ") else -1), order.partition(" ")[2]
        values = (sign * row.metrics.get(metric, math.nan) for row in rows)
        ranks = [math.inf if math.isnan(value) else value for value in values]
        return [rows[index] for index in sorted(range(len(rows)), key=ranks.__getitem__)]
    if shelf == HISTORY:
        return sorted(rows, key=lambda row: (-(row.ended or row.created), -row.id))
    return sorted(rows, key=lambda row: (row.state not in ACTIVE) + (row.state in ENDED))


def _runs(shelf: Shelf, rows: list[Row]) -> list[tuple[str, list[Row]]]:
    # The queue shows the true order, so a point that was moved away leaves its sweep's row.
    if shelf == QUEUE:
        return [(name, list(run)) for name, run in groupby(rows, lambda row: row.group)]
    gathered = defaultdict(list)
    for row in rows:
        gathered[row.group].append(row)
    return list(gathered.items())


def _listing(
    shelf: Shelf,
    rows: list[Row],
    sweeps: Mapping[str, Sequence[Row]],
    homes: dict[str, tuple[Shelf, str]],
) -> Listing:
    runs = _runs(shelf, rows)
    pieces, seen = Counter(name for name, _ in runs), Counter[str]()
    items: list[Item] = []
    keys, groups, alone = [], [], (shelf, "")
    for name, points in runs:
        if len(points) == 1:
            items.append(points[0])
            keys.append(points[0].key)
            homes[keys[-1]] = alone
            continue
        seen[name] += 1
        whole = pieces[name] == 1 and name in sweeps
        members: Sequence[Row] = sweeps[name] if whole else points
        counts = Counter[str](row.state for row in members)
        group = Group(f"{name}#{seen[name]}", points, [row.key for row in points], members, counts)
        groups.append((len(items), group))
        items.append(group)
        keys.append(group.key)
        homes.update(dict.fromkeys(group.point_keys, (shelf, group.key)))
    return Listing(items, keys, groups, Counter[str]([row.state for row in rows]))


def shown_id(row: Row) -> str:
    return str(row.id) if row.id else row.scheduler_id


def first_row(item: Item) -> Row:
    """The job whose log and details stand for the item."""
    return item.points[0] if isinstance(item, Group) else item


def rows_of(item: Item) -> Sequence[Row]:
    return item.points if isinstance(item, Group) else [item]
