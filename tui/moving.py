"""What the Queue looks like after a move, so that it shows before the store is told."""

from bisect import insort

from jobterm.core.rows import Row
from jobterm.tui.listing import QUEUE, Group, Listing, Shelves, listing_of, rows_of


def with_moved(shelves: Shelves, keys: set[str], anchor: Row, after: bool) -> Shelves:
    """The same shelves, with these rows of the Queue beside the anchor."""
    queue = shelves.listings[QUEUE]
    line, passed = (shelves.homes[key][1] or key for key in (next(iter(keys)), anchor.key))
    groups = {group.key: group for _, group in queue.groups}
    is_whole_line = keys == set(groups[line].point_keys if line in groups else [line])
    far_end = groups[passed].point_keys[-1 if after else 0] if passed in groups else passed
    if is_whole_line and far_end == anchor.key:
        queue = _with_line_moved(queue, line, passed, after)
        return shelves._replace(listings={**shelves.listings, QUEUE: queue})
    return _with_rows_moved(shelves, keys, anchor, after)


def _with_rows_moved(shelves: Shelves, keys: set[str], anchor: Row, after: bool) -> Shelves:
    """Sweeps may split or join, so the Queue is listed anew."""
    queue, ids = shelves.listings[QUEUE], set(map(int, keys))
    rows = [row for item in queue.items for row in rows_of(item)]
    moved = [row for row in rows if row.id in ids]
    rest = [row for row in rows if row.id not in ids]
    at = [row.id for row in rest].index(anchor.id) + after
    begun = (group for _, group in queue.groups if len(group.members) > len(group.points))
    sweeps, homes = {group.points[0].group: group.members for group in begun}, dict(shelves.homes)
    queue = listing_of(QUEUE, [*rest[:at], *moved, *rest[at:]], sweeps, homes)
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
