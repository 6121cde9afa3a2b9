"""Which jobs a scheduler can be given now. It cannot wait for a job that is somewhere else."""

from collections.abc import Mapping

from jobterm.core.job import LIVE, Site, missing_features
from jobterm.core.policy.order import Order
from jobterm.core.rows import Row


def freed(order: Order, site: Site) -> list[Row]:
    """Jobs that the scheduler dropped behind a failure which no longer holds them back."""
    return [
        row
        for row in order.waiting
        if row.holder == "dependency" and row.site == site and row.id not in order.stuck
    ]


def ready_to_submit(rows: Mapping[int, Row], order: Order, site: Site) -> list[Row]:
    ready = [
        row
        for row in order.waiting
        if row.site == site
        and not (row.scheduler_id or row.stopping or row.holder == "dependency")
        and not missing_features(row.needs)
        and (row.submit_attempted or not (row.id in order.stuck or order.unreadable_before(row)))
    ]
    while ready:
        there = {row.id for row in ready}
        absent = _Absent(order)
        for row in rows.values():
            given = row.site == site and row.scheduler_id and row.holder != "dependency"
            if row.state in LIVE and not given and row.id not in there:
                absent.add(row)
        still = [row for row in ready if row.submit_attempted or not absent.holds_up(row)]
        if len(still) == len(ready):
            break
        ready = still
    return ready


class _Absent:
    """Live jobs that the scheduler knows nothing of."""

    def __init__(self, order: Order) -> None:
        self._stuck = order.stuck
        self._ids: set[int] = set()
        self._steps: set[tuple[int, int]] = set()
        self._first_ranks: dict[int, dict[int, float]] = {}  # by batch, then by step

    def add(self, row: Row) -> None:
        self._ids.add(row.id)
        self._steps.add((row.batch_id, row.step))
        if row.id not in self._stuck:
            orders = self._first_ranks.setdefault(row.batch_id, {})
            queue_order = row.queue_order if row.started is None else float("-inf")
            orders[row.step] = min(queue_order, orders.get(row.step, queue_order))

    def holds_up(self, row: Row) -> bool:
        turns = self._first_ranks.get(row.batch_id, {}) if row.in_sequence else {}
        return (
            not self._ids.isdisjoint(row.after_ids)
            or any(each in self._ids and each not in self._stuck for each in row.behind_ids)
            or any((row.batch_id, step) in self._steps for step in row.after_steps)
            or any(
                step != row.step and queue_order < row.queue_order
                for step, queue_order in turns.items()
            )
        )
