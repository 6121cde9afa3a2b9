"""Sorts rows into panes and folds sweeps. Its cost grows with the rows, so the feed runs it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from rich.cells import cell_len

from jobterm.core.job import ACTIVE, ENDED, Site
from jobterm.core.rows import Row

if TYPE_CHECKING:
    from jobterm.tui.sorting import Sorting

Shelf = str | Site
"""Which pane: one of the three names below, or a scheduler's site."""
RUNNING, QUEUE, HISTORY = "Running", "Queue", "History"


class Group(NamedTuple):
    """A sweep or an array, as one row."""

    key: str
    name: str
    points: Sequence[Row]
    """Those in this pane, which it unfolds to."""
    point_keys: list[str]
    members: Sequence[Row]
    """All of them, in whichever pane."""
    counts: Mapping[str, int]
    has_stalled: bool


Item = Row | Group


def _name_of(members: Sequence[Row]) -> str:
    """Points can be renamed one by one, or be named after their parameters."""
    first = members[0]
    if all(row.name == first.name for row in members):
        return first.name
    return first.step_name or first.batch or first.name


class Listing(NamedTuple):
    items: Sequence[Item] = ()
    keys: Sequence[str] = ()
    groups: Sequence[tuple[int, Group]] = ()
    """Each with its place among the items."""
    counts: Mapping[str, int] = {}
    ref_width: int = 0
    """If not 0, a scheduler's own ids are spelled `slurm:261`, as they could pass for jobterm's."""


class Shelves(NamedTuple):
    listings: Mapping[Shelf, Listing] = {}
    rows: Mapping[str, Row] = {}
    """Newer than the listings' own rows in what is read from logs."""
    homes: Mapping[str, tuple[Shelf, str]] = {}
    """For each row's key: its pane, and the key of the group that folds it, if any."""
    id_width: int = 0
    label_width: int = 0


def shelve(rows: Sequence[Row], sortings: Mapping[Shelf, "Sorting"]) -> Shelves:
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
        shelf: listing_of(shelf, _sorted(shelf, own, sortings.get(shelf)), sweeps, homes)
        for shelf, own in shelved.items()
    }
    sample = [row for own in shelved.values() for row in (*own[:30], *own[-100:])]
    return Shelves(
        listings,
        {row.key: row for row in rows},
        homes,
        max((len(bare_id(row)) for row in sample), default=0),
        max((_label_width(row, len(sweeps[row.group])) for row in sample), default=0),
    )


def _label_width(row: Row, siblings: int) -> int:
    return max(cell_len(row.label[:80]), cell_len(f"{row.name[:80]} ×{siblings:,}"))


def _shelf(row: Row, group_is_live: bool) -> Shelf:
    if group_is_live and (site := row.site).scheduled:
        return site
    if row.state in ENDED:
        return HISTORY
    return RUNNING if row.state in ACTIVE else QUEUE


def _sorted(shelf: Shelf, rows: list[Row], sorting: "Sorting | None") -> list[Row]:
    if sorting:
        return sorted(rows, key=sorting.key)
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


def listing_of(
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
        stalled = "held" in counts and any(map(is_stalled, members))
        point_keys = [row.key for row in points]
        group = Group(
            f"{name}#{seen[name]}", _name_of(members), points, point_keys, members, counts, stalled
        )
        groups.append((len(items), group))
        items.append(group)
        keys.append(group.key)
        homes.update(dict.fromkeys(group.point_keys, (shelf, group.key)))
    foreign = [row for row in rows if not row.id]
    mixed = shelf == HISTORY or len(foreign) < len(rows)
    ref_width = max((len(row.ref) for row in foreign), default=0) if mixed else 0
    return Listing(items, keys, groups, Counter[str]([row.state for row in rows]), ref_width)


def values_of(points: Iterable[Row]) -> dict[str, list[str]]:
    """Each parameter's different values, in the points' order."""
    values: dict[str, dict[str, None]] = {}
    for point in points:
        for name, value in point.params.items():
            values.setdefault(name, {})[value] = None
    return {name: list(seen) for name, seen in values.items()}


def is_stalled(row: Row) -> bool:
    """Whether its scheduler holds it, or it is behind a failure. Resuming frees it."""
    return row.holder in ("scheduler", "dependency")


def bare_id(row: Row) -> str:
    return str(row.id) if row.id else row.scheduler_id


def first_row(item: Item) -> Row:
    """The job whose log and details stand for the item."""
    return item.points[0] if isinstance(item, Group) else item


def rows_of(item: Item) -> Sequence[Row]:
    return item.points if isinstance(item, Group) else [item]
