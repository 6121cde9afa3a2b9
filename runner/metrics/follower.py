"""The runner's thread for metrics: it follows the jobs here, and completes ended jobs' curves."""

import threading
from collections.abc import Collection, Sequence
from contextlib import suppress

from jobterm.core import clock
from jobterm.core.errors import JobtermError
from jobterm.core.job import ENDED, Job
from jobterm.core.policy.order import Order
from jobterm.core.store.table import Table
from jobterm.runner.context import Context
from jobterm.runner.wakeup import Wakeup

_EVERY = 0.9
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

    @property
    def busy(self) -> bool:
        return bool(self._unfinished)

    def follow(self, order: Order, running: Collection[Job]) -> None:
        """Start a turn of reading, if one is due and the last is over."""
        if order is not self._order:
            self._order, own = order, self._context.machine_id
            rows = (row for row in self._table.rows.values() if row.stale_metrics is not None)
            new = {(r.id, r.attempt) for r in rows if r.state in ENDED and r.machine == own}
            self._unfinished.update(job_id for job_id, _ in new - self._tried)
            self._tried = new
        if not (running or self._unfinished) or clock.monotonic() < self._due:
            return
        if self._thread is None or not self._thread.is_alive():
            work = (list(running), list(self._unfinished))
            self._thread = threading.Thread(target=self._read, args=work, daemon=True)
            self._thread.start()

    def _read(self, running: Sequence[Job], ended: Sequence[int]) -> None:
        from jobterm.runner.metrics.histories import Histories, by_site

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
        # A flood of output must leave most of the processor to the jobs.
        self._due = now + max(_EVERY, (now - began) * (2 if behind else 20))
