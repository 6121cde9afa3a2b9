"""Which jobs a scheduler can be given now. It cannot wait for a job that is somewhere else."""

from collections import Counter
from collections.abc import Iterator, Mapping

from jobterm.core.graph import Edges, takes_turns
from jobterm.core.job import ADOPTED, LIVE, Site, missing_features
from jobterm.core.policy.order import Order
from jobterm.core.rows import Row


def freed(order: Order, site: Site) -> list[Row]:
    """List the jobs that the scheduler dropped behind a failure which no longer holds them back."""
    return [
        row
        for row in order.waiting
        if row.holder == "dependency"
        and row.site == site
        and row.id not in order.stuck
        and row.machine != ADOPTED
    ]


def ready_to_submit(
    rows: Mapping[int, Row], order: Order, site: Site, *, in_turn: bool = False
) -> list[Row]:
    """List the jobs to hand over. `in_turn` is for a scheduler that keeps no order."""
    ready = [
        row
        for row in order.waiting
        if row.site == site
        and row.machine != ADOPTED
        and not (row.scheduler_id or row.stopping or row.undrawn or row.holder == "dependency")
        and not missing_features(row.needs)
        and (row.submit_attempted or not (row.id in order.stuck or order.unreadable_before(row)))
    ]
    packed = _packs_in_their_turn(ready, order)
    ready = [row for row in ready if not row.is_packed]
    if in_turn:
        return [*packed, *_in_their_turn(ready, order)]
    # A point that has left its pool still shares `max_parallel` with those that have not.
    live = (*order.active, *order.waiting) if any(row.max_parallel for row in ready) else ()
    capped = {row.group for row in live if row.pool and row.max_parallel}
    if pooled := [row for row in ready if row.pool or (capped and row.group in capped)]:
        late = {row.id for row in pooled} - {row.id for row in _in_their_turn(pooled, order)}
        ready = [row for row in ready if row.id not in late]
    new = [row for row in ready if not (row.submit_attempted or row.pool)]
    there = {row.id for row in ready}
    absent = (
        row.id
        for row in (rows.values() if new else ())
        if row.state in LIVE
        and (
            row.pool  # it may yet leave
            or row.is_packed
            or (
                row.id not in there
                and not (row.site == site and row.scheduler_id and row.holder != "dependency")
            )
        )
    )

    def awaited(edges: Edges) -> list[int]:
        return edges.succeed + [each for each in edges.end if each not in order.stuck]

    kept = {row.id for row in new if order.results_awaited(row)}
    kept |= {row.id for row in order.downstream([*absent, *kept], new, awaited)}
    return packed + [row for row in ready if row.id not in kept]


def _packs_in_their_turn(ready: list[Row], order: Order) -> list[Row]:
    """Pick the packed points that may start now, and whose sweep has no workers queued already."""
    if not (packed := [row for row in ready if row.is_packed]):
        return []
    live = (*order.active, *order.waiting)
    busy = {row.group for row in live if row.scheduler_id and row.holder != "dependency"}
    free = (row for row in packed if row.state == "queued" and row.group not in busy)
    return [row for row in packed if row.submit_attempted] or [
        row for row in free if not order.obstacle(row)
    ]


def _in_their_turn(ready: list[Row], order: Order) -> Iterator[Row]:
    """Pick those that may start now. A held one stays, to take no place under `max_parallel`."""
    queued = (row for row in order.waiting if row.submit_attempted and row.holder != "dependency")
    given = [*order.active, *queued]
    places = Counter(row.group for row in given)
    # A step that the scheduler has may start at any moment, so it keeps the turn from any other.
    turns = {row.batch_id: row.step for row in given if takes_turns(row)}
    for row in ready:
        full = row.max_parallel and places[row.group] >= row.max_parallel
        free = row.state == "queued" and turns.get(row.batch_id, row.step) == row.step
        if row.submit_attempted:
            yield row
        elif free and not full and not order.obstacle(row):
            places[row.group] += 1
            yield row
