"""The runner's thread for metrics: it follows jobs here, completes ended ones, and searches."""

import threading
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from jobterm.core import clock
from jobterm.core.errors import JobtermError
from jobterm.core.job import ENDED, Job
from jobterm.core.policy.order import Order
from jobterm.core.rows import Row
from jobterm.core.store.table import Table
from jobterm.runner.context import Context
from jobterm.runner.wakeup import Wakeup

if TYPE_CHECKING:
    from jobterm.runner.metrics.sampler import Sampler
    from jobterm.runner.sweeps.search import Searches

_EVERY, _LONGEST_REST = 0.9, 15.0
_ROUNDS = 8  # before the other jobs have their turn
_STRIDE = 1 << 19


class MetricsFollower:
    def __init__(self, context: Context, table: Table, wakeup: Wakeup) -> None:
        self._context, self._table, self._wakeup = context, table, wakeup
        self._thread: threading.Thread | None = None
        self._due = clock.monotonic() + _EVERY
        self._order: Order | None = None
        self._unfinished: set[int] = set()  # ended, with a part of their output unread
        self._tried: set[tuple[int, int]] = set()
        self._searched: list[Row] = []  # the points of sweeps that are drawn or pruned
        self._to_draw: list[Row] = []
        self._searches: Searches | None = None
        self._sampler: Sampler | None = None

    @property
    def busy(self) -> bool:
        return bool(self._unfinished or self._to_draw)

    def follow(self, order: Order, running: Collection[Job]) -> None:
        """Start a turn of reading, if one is due and the last is over."""
        if order is not self._order:
            self._order, own = order, self._context.machine_id
            rows = (row for row in self._table.rows.values() if row.stale_metrics is not None)
            new = {(r.id, r.attempt) for r in rows if r.state in ENDED and r.machine == own}
            self._unfinished.update(job_id for job_id, _ in new - self._tried)
            self._tried = new
            self._note_searches(order)
        prunes = any(row.prune for row in order.active)
        is_due = (running or self._unfinished or prunes) and clock.monotonic() >= self._due
        if not (is_due or self._to_draw):
            return
        if self._thread is None or not self._thread.is_alive():
            work = (list(running), list(self._unfinished), self._searched, self._to_draw)
            self._thread = threading.Thread(target=self._read, args=work, daemon=True)
            self._thread.start()

    def _note_searches(self, order: Order) -> None:
        leads = (*order.active, *(alike[0] for alike in order.alike))
        groups = {row.group for row in leads if row.prune or row.undrawn}
        self._searched = [r for r in order.jobs.values() if r.group in groups] if groups else []
        self._to_draw = []
        if groups:
            from jobterm.runner.sweeps.search import Searches, due_for_drawing

            self._searches = self._searches or Searches(self._context)
            self._to_draw = due_for_drawing(order, self._context.machine_id)

    def _read(
        self, running: Sequence[Job], ended: Sequence[int], rows: list[Row], to_draw: list[Row]
    ) -> None:
        from jobterm.runner.metrics.histories import Histories, by_site
        from jobterm.runner.metrics.sampler import Sampler

        self._sampler = self._sampler or Sampler()
        self._sampler.sample(running)
        began, behind, going_on = clock.monotonic(), False, set[int]()
        with suppress(JobtermError):  # whoever asks for their results reads on
            for jobs in by_site([*running, *self._context.jobs(ended)]):
                with suppress(JobtermError):
                    histories = Histories(self._context, jobs, stride=_STRIDE)
                    behind |= histories.read_on(_ROUNDS)
                    histories.save()
                    if histories.stop_failing():
                        self._wakeup.ring()
                    done = histories.complete_ended()
                    going_on.update(job.id for job in done if job.stale_metrics is not None)
        self._unfinished.difference_update(set(ended) - going_on)
        now = clock.monotonic()
        with suppress(JobtermError):
            if self._searches and self._searches.tend(rows, to_draw):
                self._wakeup.ring()
        # A flood of output must leave most of the processor to the jobs.
        self._due = now + max(_EVERY, min(_LONGEST_REST, (now - began) * (2 if behind else 20)))
