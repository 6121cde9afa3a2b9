"""Whose turn it is: dependencies, sequences and `on_failure`."""

from collections.abc import Iterable, Mapping
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import NamedTuple

from jobterm.core.job import ACTIVE, LIVE, SUCCEEDED, UNSUCCESSFUL, WAITING, missing_features
from jobterm.core.rows import Row

StepKey = tuple[int, int]  # batch id, step number
_ENDINGS = {"failed": "failed", "cancelled": "was cancelled", "lost": "was lost"}
# Queues run to thousands, so these pick fields by position and without calling Python.
_NEEDS = Row._fields[Row._fields.index("in_sequence") : Row._fields.index("time")]
_ASKED = itemgetter(*map(Row._fields.index, ("state", "remote", "backend", "machine", *_NEEDS)))


class Obstacle(NamedTuple):
    reason: str
    failure: int = 0  # the job that must be resumed before this one can run


def in_queue_order(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=attrgetter("queue_order", "id"))


def _alike_in(waiting: Iterable[Row]) -> list[list[Row]]:
    """Neighbours in the queue that ask for the same and wait for the same."""
    found = []
    for _, group in groupby(waiting, _ASKED):
        rows = list(group)
        if _minds_its_batch(rows[0]):
            found += [list(step) for _, step in groupby(rows, attrgetter("batch_id", "step"))]
        else:
            found.append(rows)
    return found


def _needs_a_success(row: Row) -> bool:
    return bool(row.after_steps or row.after_ids or row.stop_on_failure)


def _minds_its_batch(row: Row) -> bool:
    ordered = row.in_sequence or row.behind_ids or _needs_a_success(row)
    return bool(ordered or row.conditions or row.max_parallel)


def _named(row: Row) -> str:
    return f"{row.id} {row.name}"


class Order:
    """`rows` holds whole batches and the jobs that they wait for.

    Given the `last` order, a long queue is not sorted again when only running jobs have changed.
    """

    def __init__(
        self, rows: Mapping[int, Row], damaged: Iterable[int] = (), last: "Order | None" = None
    ) -> None:
        self._rows = rows
        self._damaged = frozenset(damaged)
        self._failed: dict[StepKey, Row] = {}
        self._first_failed: dict[int, Row] = {}
        self._unfinished: dict[StepKey, Row] = {}
        self._turn: dict[int, Row] = {}  # by batch: a job of the step whose turn it is
        self._stuck_steps: dict[StepKey, Obstacle] = {}
        self.stuck: dict[int, Obstacle] = {}  # waiting jobs behind a failure
        self.active: list[Row] = []
        waiting: list[Row] = []
        for row in rows.values():
            if row.state in WAITING:
                waiting.append(row)
            elif row.state in ACTIVE:
                self.active.append(row)
            elif row.state in UNSUCCESSFUL:
                self._note_failure(row)
        self._unsorted = waiting
        same = last if last and last._unsorted == waiting else None
        self.waiting: list[Row] = same.waiting if same else in_queue_order(waiting)
        self.alike: list[list[Row]] = same.alike if same else _alike_in(self.waiting)
        self._find_stuck()
        self._find_turns()

    def _note_failure(self, row: Row) -> None:
        self._failed.setdefault((row.batch_id, row.step), row)
        first = self._first_failed.get(row.batch_id)
        if row.state != "cancelled" and (first is None or row.step < first.step):
            self._first_failed[row.batch_id] = row

    def _find_stuck(self) -> None:
        if not self._failed:
            return
        open_rows = [row for alike in self.alike if _needs_a_success(alike[0]) for row in alike]
        while True:
            known = len(self.stuck)
            for row in open_rows:
                if row.id not in self.stuck and (failure := self._failure_before(row)):
                    self.stuck[row.id] = failure
                    self._stuck_steps.setdefault((row.batch_id, row.step), failure)
            if len(self.stuck) == known:
                return
            open_rows.reverse()  # a chain may run either way through the queue

    def _failure_before(self, row: Row) -> Obstacle | None:
        for job_id in row.after_ids:
            other = self._rows.get(job_id)
            if other and other.state in UNSUCCESSFUL:
                return _behind(other)
            if job_id in self.stuck:
                return self.stuck[job_id]
        for step in row.after_steps:
            if failed := self._failed.get((row.batch_id, step)):
                return _behind(failed)
            if stuck := self._stuck_steps.get((row.batch_id, step)):
                return stuck
        first = self._first_failed.get(row.batch_id)
        if row.stop_on_failure and first and first.step < row.step:
            reason = f"the batch stopped when {_named(first)} {_ENDINGS[first.state]}"
            return Obstacle(f"{reason}; resume that, or release this", first.id)
        return None

    def _find_turns(self) -> None:
        firsts = [alike[0] for alike in self.alike]
        if any(row.after_steps for row in firsts):
            live = reversed(self.active + self.waiting)
            self._unfinished = {(row.batch_id, row.step): row for row in live}
        hopefuls = [row for row in (*self.active, *firsts) if row.in_sequence]
        # Only an edit makes a job wait for a newer one, and only that can close a circle.
        tangled = any(other > row.id for row in firsts for other in row.after_ids)
        while True:
            self._turn = {}
            for row in hopefuls:
                if row.batch_id not in self._turn and self._may_take_turn(row):
                    self._turn[row.batch_id] = row
            circling = next(
                filter(self._awaits_itself, self._turn.values() if tangled else ()), None
            )
            if circling is None:
                return
            hopefuls.remove(circling)

    def _may_take_turn(self, row: Row) -> bool:
        """One that was moved before a job that it needs must not block that job."""
        if row.state in ACTIVE:
            return True
        needed = [self._unfinished.get((row.batch_id, step)) for step in row.after_steps]
        needed += [self._rows.get(job_id) for job_id in row.after_ids]
        return row.id not in self.stuck and not any(
            other and other.batch_id == row.batch_id and other.state in LIVE for other in needed
        )

    def _awaits_itself(self, row: Row) -> bool:
        """Through other batches and their turns. Such a job gives up its own turn."""
        reached, todo = set[int](), [row]
        while todo:
            last = todo.pop()
            ahead = self.predecessors(last) if last.state in WAITING else []
            todo += [other for other in ahead if other.id not in reached]
            reached.update(other.id for other in ahead)
        return row.id in reached

    def obstacle(self, row: Row) -> Obstacle | None:
        """Why this waiting job's turn has not come."""
        if row.id in self.stuck:
            return self.stuck[row.id]
        if row.needs and (missing := missing_features(row.needs)):
            return Obstacle(missing)
        if unreadable := self.unreadable_before(row):
            return Obstacle(f"after {unreadable}, whose file cannot be read; see `jobterm doctor`")
        for other in self.predecessors(row):
            held = ", which is held" if other.state == "held" else ""
            name = other.name if other.batch_id == row.batch_id else _named(other)
            return Obstacle(f"after {name}{held}")
        return None

    def predecessors(self, row: Row) -> list[Row]:
        """A live job for each thing that must end before this one starts."""
        if not (row.in_sequence or row.after_steps or row.after_ids or row.behind_ids):
            return []
        found = [self._unfinished.get((row.batch_id, step)) for step in row.after_steps]
        found += [self._rows.get(job_id) for job_id in row.after_ids]
        found += [self._rows.get(job_id) for job_id in row.behind_ids if job_id not in self.stuck]
        turn = self._turn.get(row.batch_id) if row.in_sequence else None
        if turn and turn.step != row.step:
            found.append(turn)
        return [other for other in found if other and other.state not in SUCCEEDED + UNSUCCESSFUL]

    def unreadable_before(self, row: Row) -> int:
        """A job that this one may need to have succeeded, and of which nothing is known."""
        for job_id in self._damaged:
            if job_id in row.after_ids:
                return job_id
            if (row.after_steps or row.stop_on_failure) and row.batch_id <= job_id < row.id:
                return job_id
            before = self._rows.get(job_id - 1)
            needs_later = any(step > row.step for step in row.after_steps)
            if needs_later and before and before.batch_id == row.batch_id:
                return job_id
        return 0


def _behind(failed: Row) -> Obstacle:
    reason = f"after {_named(failed)}, which {_ENDINGS[failed.state]}; resume that to free this"
    return Obstacle(reason, failed.id)
