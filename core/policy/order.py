"""The queue as the plan reads it: in order, in groups that are alike, and with why each waits."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import groupby
from operator import attrgetter, itemgetter

from jobterm.core.graph import Graph, Obstacle, has_edges, in_queue_order, named
from jobterm.core.job import missing_features
from jobterm.core.rows import Row

# Queues run to thousands, so these pick fields by position and without calling Python.
_NEEDS = Row._fields[Row._fields.index("queue_order") + 1 : Row._fields.index("time")]
_ASKED = itemgetter(*map(Row._fields.index, ("state", "remote", "backend", "machine", *_NEEDS)))


class Order(Graph[Row]):
    """The graph of the stored jobs, in which `alike` jobs also ask for the same.

    Given the `last` order, a long queue is not sorted again when its first jobs have started,
    or only running ones have changed.
    """

    def __init__(
        self, rows: Mapping[int, Row], damaged: Iterable[int] = (), last: "Order | None" = None
    ) -> None:
        self._damaged = frozenset(damaged)
        self._arranged: tuple[list[Row], list[Row], list[list[Row]]] = (
            last._arranged if last else ([], [], [])
        )
        super().__init__(rows)

    def _arrange(self, waiting: list[Row]) -> tuple[list[Row], list[list[Row]]]:
        before, queue, alike = self._arranged
        gone = len(before) - len(waiting)
        if (
            gone > 0
            and len(alike[0]) > gone
            and before[:gone] == queue[:gone]
            and before[gone:] == waiting
        ):
            self._arranged = waiting, queue[gone:], [alike[0][gone:], *alike[1:]]
        elif waiting != before:
            queue = in_queue_order(waiting)
            self._arranged = waiting, queue, _alike_in(queue)
        return self._arranged[1:]

    def obstacle(self, row: Row) -> Obstacle | None:
        """Say why this waiting job's turn has not come."""
        if row.id in self.stuck:
            return self.stuck[row.id]
        if row.needs and (missing := missing_features(row.needs)):
            return Obstacle(missing)
        if unreadable := self.unreadable_before(row):
            return Obstacle(f"after {unreadable}, whose file cannot be read; see `jobterm doctor`")
        for other in self.predecessors(row):
            held = ", which is held" if other.state == "held" else ""
            name = other.name if other.batch_id == row.batch_id else named(other)
            return Obstacle(f"after {name}{held}")
        if late := self.results_awaited(row):
            return Obstacle(f"waiting for the results of {named(late)} to come from {late.remote}")
        return Obstacle("its values are drawn when its turn comes") if row.undrawn else None

    @cached_property
    def results_due(self) -> dict[int, Row]:
        """Find, by id, the ended jobs whose results have yet to come home."""
        return {row.id: row for row in self.jobs.values() if row.results_due}

    def results_awaited(self, row: Row) -> Row | None:
        """Find a job that this one follows, and whose results cannot be passed on yet."""
        due = self.results_due if row.shares_files else {}
        return next((due[each] for each in self.follows(row) if each in due), None) if due else None

    def unreadable_before(self, row: Row) -> int:
        """Find a job that this one may need to have succeeded, and of which nothing is known."""
        for job_id in self._damaged:
            if self.may_need(row, job_id):
                return job_id
        return 0


def _alike_in(queue: Iterable[Row]) -> list[list[Row]]:
    """Group the neighbours that ask for the same and wait for the same."""
    found = []
    for _, group in groupby(queue, _ASKED):
        rows = list(group)
        if has_edges(rows[0]) or rows[0].conditions or rows[0].max_parallel or rows[0].undrawn:
            found += [list(step) for _, step in groupby(rows, attrgetter("batch_id", "step"))]
        else:
            found.append(rows)
    return found
