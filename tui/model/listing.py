"""Sorts jobs into panes and folds sweeps, and works out what the Queue looks like after a move."""

import math
from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain, groupby
from typing import Any, NamedTuple

from rich.cells import cell_len

from jobterm.core import clock
from jobterm.core.job import ACTIVE, ADOPTED, ENDED, STATES, SUCCEEDED, Site
from jobterm.core.metrics.goal import Best, best_of, ranked
from jobterm.core.rows import Row

PaneId = str | Site
"""Which pane: one of the three names below, or a scheduler's site."""
RUNNING, QUEUE, HISTORY = "Running", "Queue", "History"


class Sorting(NamedTuple):
    name: str
    key: Callable[[Row], Any]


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
    best: Best | None = None
    """It has one once all of it has ended, or all along if it has a `goal`."""
    best_point: Row | None = None
    took: float | None = None
    """From its first start to its last end, once all of it has ended."""
    leader: Row | None = None
    """The first point, if it has submitted the others. It then stands for them."""


Item = Row | Group


def _name_of(members: Sequence[Row]) -> str:
    """Name a group, whose points may have been renamed, or be named after their parameters."""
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


class JobLists(NamedTuple):
    listings: Mapping[PaneId, Listing] = {}
    rows: Mapping[str, Row] = {}
    """Newer than the listings' own rows in what is read from logs."""
    locations: Mapping[str, tuple[PaneId, str]] = {}
    """For each row's key: its pane, and the key of the group that folds it, if any."""
    id_width: int = 0
    label_width: int = 0
    several_projects: bool = False


def sort_into_panes(rows: Sequence[Row], sortings: Mapping[PaneId, Sorting]) -> JobLists:
    """List each pane's jobs. Waiting ones must come in queue order.

    Its cost grows with the rows, so the feed's thread runs it.
    """
    sweeps: dict[str, list[Row]] = defaultdict(list)
    names = [row.group for row in rows]
    for name, row in zip(names, rows, strict=True):
        sweeps[name].append(row)
    live = {name for name, row in zip(names, rows, strict=True) if row.state not in ENDED}
    by_pane: dict[PaneId, list[Row]] = defaultdict(list)
    for name, row in zip(names, rows, strict=True):
        by_pane[_pane_of(row, name in live)].append(row)
    locations: dict[str, tuple[PaneId, str]] = {}
    listings = {
        pane_id: listing_of(
            pane_id, _sorted(pane_id, own, sortings.get(pane_id)), sweeps, locations
        )
        for pane_id, own in by_pane.items()
    }
    sample = [row for own in by_pane.values() for row in (*own[:30], *own[-100:])]
    return JobLists(
        listings,
        {row.key: row for row in rows},
        locations,
        max((len(bare_id(row)) for row in sample), default=0),
        max((_label_width(row, len(sweeps[row.group])) for row in sample), default=0),
        len({row.project for row in rows if row.id}) > 1,
    )


def _label_width(row: Row, siblings: int) -> int:
    return max(cell_len(row.label[:80]), cell_len(f"{row.name[:80]} ×{siblings:,}"))


def _pane_of(row: Row, group_is_live: bool) -> PaneId:
    if group_is_live and not row.pool and (site := row.site).scheduled:
        return site
    if row.state in ENDED:
        return HISTORY
    return RUNNING if row.state in ACTIVE else QUEUE


def _sorted(pane_id: PaneId, rows: list[Row], sorting: Sorting | None) -> list[Row]:
    if sorting:
        return sorted(rows, key=sorting.key)
    if pane_id == HISTORY:
        return sorted(rows, key=lambda row: (-(row.ended or row.created), -row.id))
    return sorted(rows, key=lambda row: (row.state not in ACTIVE) + (row.state in ENDED))


def _runs(pane_id: PaneId, rows: list[Row]) -> list[tuple[str, list[Row]]]:
    # The queue shows the true order, so a point that was moved away leaves its sweep's row.
    if pane_id == QUEUE:
        return [(name, list(run)) for name, run in groupby(rows, lambda row: row.group)]
    gathered = defaultdict(list)
    for row in rows:
        gathered[row.group].append(row)
    return list(gathered.items())


def listing_of(
    pane_id: PaneId,
    rows: list[Row],
    sweeps: Mapping[str, Sequence[Row]],
    locations: dict[str, tuple[PaneId, str]],
) -> Listing:
    """Fold one pane's rows into items, and note in `locations` where each went."""
    runs = _runs(pane_id, rows)
    pieces, seen = Counter(name for name, _ in runs), Counter[str]()
    items: list[Item] = []
    keys, groups, alone = [], [], (pane_id, "")
    for name, points in runs:
        if len(points) == 1:
            items.append(points[0])
            keys.append(points[0].key)
            locations[keys[-1]] = alone
            continue
        seen[name] += 1
        whole = pieces[name] == 1 and name in sweeps
        members: Sequence[Row] = sweeps[name] if whole else points
        leader = _leader_of(points)
        if leader:
            members = [row for row in points if row is not leader]
            points = [leader, *members]
        counts = Counter[str](row.state for row in members)
        stalled = "held" in counts and any(map(is_stalled, members))
        point_keys = [row.key for row in points]
        group = Group(
            f"{name}#{seen[name]}", _name_of(members), points, point_keys, members, counts, stalled
        )
        if leader:
            group = group._replace(name=leader.name, leader=leader)
        elif pane_id == HISTORY and counts.keys() <= set(ENDED):
            group = _with_time(_with_best(group, sweeps))
        elif pane_id != QUEUE and members[0].goal:
            group = _with_best(group, sweeps)
        groups.append((len(items), group))
        items.append(group)
        keys.append(group.key)
        locations.update(dict.fromkeys(group.point_keys, (pane_id, group.key)))
    foreign = [row for row in rows if not row.id]
    mixed = pane_id == HISTORY or len(foreign) < len(rows)
    ref_width = max((len(row.ref) for row in foreign), default=0) if mixed else 0
    return Listing(items, keys, groups, Counter[str]([row.state for row in rows]), ref_width)


def _leader_of(points: Sequence[Row]) -> Row | None:
    if not (points[0].part_of or points[-1].part_of or points[1].part_of):
        return None
    leaders = [row for row in points if not row.part_of]
    return leaders[0] if len(leaders) == 1 else None


def _with_best(group: Group, sweeps: Mapping[str, Sequence[Row]]) -> Group:
    if point := best_point(group.members, chain.from_iterable(sweeps.values())):
        return group._replace(best=best_of(point), best_point=point)
    return group


def best_point(members: Sequence[Row], known: Iterable[Row] = ()) -> Row | None:
    """Find a sweep's best job. A skipped point counts by its latest run among `known`."""
    skipped = {row.identity for row in members if row.state == "skipped"} - {""}
    ran = (r for r in (known if skipped else ()) if r.identity in skipped and r.metrics)
    latest = {
        r.identity: r for r in sorted(ran, key=lambda r: r.ended or 0) if r.state in SUCCEEDED
    }
    scored = [*(row for row in members if row.metrics), *latest.values()]
    return ranked(scored)[0] if scored else None


def _with_time(group: Group) -> Group:
    starts = [row.started for row in group.members if row.started]
    took = max(row.ended or 0 for row in group.members) - min(starts) if starts else None
    return group._replace(took=took and max(took, 0))


def values_of(points: Iterable[Row]) -> dict[str, list[str]]:
    """Collect each parameter's different values, in the points' order."""
    values: dict[str, dict[str, None]] = {}
    for point in points:
        for name, value in point.params.items():
            values.setdefault(name, {})[value] = None
    return {name: list(seen) for name, seen in values.items()}


def is_stalled(row: Row) -> bool:
    """Tell whether its scheduler holds the job, or it is behind a failure. Resuming frees it."""
    return row.holder in ("scheduler", "dependency")


def is_adoptable(row: Row) -> bool:
    """Tell whether another machine's jobterm has the job: it launched it, or took it over."""
    return row.machine == ADOPTED if row.id else bool(row.machine_name)


def bare_id(row: Row) -> str:
    return str(row.id) if row.id else row.scheduler_id


def first_row(item: Item) -> Row:
    """Return the job whose log and details stand for the item."""
    return item.points[0] if isinstance(item, Group) else item


def acted_on(item: Item) -> Item:
    """Return what an order on the item goes to."""
    return item.leader or item if isinstance(item, Group) else item


def rows_of(item: Item) -> Sequence[Row]:
    return item.points if isinstance(item, Group) else [item]


def with_moved(job_lists: JobLists, keys: set[str], anchor: Row, after: bool) -> JobLists:
    """Put these rows of the Queue beside the anchor, to show a move before the store is told."""
    queue = job_lists.listings[QUEUE]
    line, passed = (job_lists.locations[key][1] or key for key in (next(iter(keys)), anchor.key))
    groups = {group.key: group for _, group in queue.groups}
    is_whole_line = keys == set(groups[line].point_keys if line in groups else [line])
    far_end = groups[passed].point_keys[-1 if after else 0] if passed in groups else passed
    if is_whole_line and far_end == anchor.key:
        queue = _with_line_moved(queue, line, passed, after)
        return job_lists._replace(listings={**job_lists.listings, QUEUE: queue})
    return _with_rows_moved(job_lists, keys, anchor, after)


def _with_rows_moved(job_lists: JobLists, keys: set[str], anchor: Row, after: bool) -> JobLists:
    """Move rows by listing the Queue anew, since sweeps may split or join."""
    queue, ids = job_lists.listings[QUEUE], set(map(int, keys))
    rows = [row for item in queue.items for row in rows_of(item)]
    moved = [row for row in rows if row.id in ids]
    rest = [row for row in rows if row.id not in ids]
    at = [row.id for row in rest].index(anchor.id) + after
    begun = (group for _, group in queue.groups if len(group.members) > len(group.points))
    sweeps, locations = (
        {group.points[0].group: group.members for group in begun},
        dict(job_lists.locations),
    )
    queue = listing_of(QUEUE, [*rest[:at], *moved, *rest[at:]], sweeps, locations)
    return job_lists._replace(listings={**job_lists.listings, QUEUE: queue}, locations=locations)


def _with_line_moved(listing: Listing, key: str, anchor: str, after: bool) -> Listing:
    """Move one whole line past another, at a cost that hardly grows with the queue."""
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


def sortings(metrics: Iterable[str]) -> list[Sorting]:
    return [
        Sorting("newest", lambda row: -(row.ended or row.created)),
        Sorting("oldest", lambda row: row.ended or row.created),
        Sorting("name", lambda row: row.label.lower()),
        Sorting("state", lambda row: STATES.index(row.state)),
        Sorting("longest", lambda row: -row.run_time(clock.now())),
        *(
            Sorting(f"{end} {metric}", partial(_by_metric, metric, sign))
            for metric in metrics
            for end, sign in (("lowest", 1), ("highest", -1))
        ),
    ]


def _by_metric(metric: str, sign: int, row: Row) -> float:
    """Rank a job by a metric. Those without a value come last, either way."""
    value = row.metrics.get(metric, math.nan)
    return math.inf if math.isnan(value) else sign * value
