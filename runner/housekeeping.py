"""What the runner does off the path from one job's end to the next one's start."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from jobterm.backends.project.root import is_work_tree
from jobterm.core import clock
from jobterm.core.errors import JobtermError
from jobterm.core.job import Job
from jobterm.core.policy.order import Order
from jobterm.core.store.table import Table
from jobterm.runner.context import Context
from jobterm.runner.wakeup import Wakeup

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

    from jobterm.backends.project.provenance import Provenance
    from jobterm.runner.notify import Notifier

_EVERY = 0.9
_CODE_SEEN_LASTS = 2.0


class Housekeeping:
    def __init__(self, context: Context, table: Table, wakeup: Wakeup) -> None:
        self._context, self._table, self._wakeup = context, table, wakeup
        self._worker: ThreadPoolExecutor | None = None
        self._notifier: Notifier | None = None
        self._pending: list[Future[None]] = []
        self._done_for: Order | None = None
        self._damaged: set[int] = set()
        self._done_at = self._rechecked = 0.0
        self._code: tuple[str, float, Provenance | None] = ("", 0.0, None)

    @property
    def is_quiet(self) -> bool:
        self._pending = [each for each in self._pending if not each.done()]
        return not self._pending and (self._notifier is None or self._notifier.is_quiet)

    def finish_short_ones(self) -> None:
        for each in self._pending:
            with suppress(TimeoutError):
                each.exception(timeout=_EVERY)

    def do(self, order: Order, *, urgent: bool) -> None:
        """Announce what has ended, and only then let finished batches go."""
        if order is self._done_for or not (urgent or clock.monotonic() - self._done_at > _EVERY):
            return
        table, own = self._table, self._context.machine_id
        if any(row.notify for row in table.rows.values()):
            from jobterm.runner.notify import Notifier, claim_notices

            self._notifier = self._notifier or Notifier(self._context, self._wakeup.ring)
            claimed = []
            try:
                for notice in claim_notices(self._context, table.rows, order):
                    claimed.append(notice)
            finally:  # what has been marked is sent, even if the next mark cannot be written
                self._notifier.send(claimed)
        others = {row.batch_id for row in table.rows.values() if row.notify and row.machine != own}
        if finished := [batch for batch in table.finished_batches() if batch.start not in others]:
            table.retire(finished)
        self._done_for, self._done_at = order, clock.monotonic()

    def recheck_damaged(self) -> set[int]:
        """Read damaged jobs again, and return those that were mended or deleted by hand."""
        # The table may have read one again by itself, as a job that another waits for.
        before = self._damaged | self._table.damaged.keys()
        if before and clock.monotonic() - self._rechecked >= _EVERY:
            self._rechecked = clock.monotonic()
            self._table.load(set(self._table.damaged))
        self._damaged = set(self._table.damaged)
        return before - self._damaged

    def record_code(self, job: Job) -> None:
        """Save the commit and diff of a job that is not frozen, as they are when it starts."""
        if not job.place.frozen and is_work_tree(job.place.project):
            self._later(partial(self._write_provenance, job))

    def _write_provenance(self, job: Job) -> None:
        from jobterm.backends.project.provenance import describe_code

        project, seen, code = self._code
        recent = job.created < seen and job.attempt.number == 1
        if project != job.place.project or not recent or clock.now() - seen > _CODE_SEEN_LASTS:
            self._code = (job.place.project, clock.now(), code := describe_code(job.place.project))
        if code is None:
            return
        if code.commit != job.place.commit:  # the launch noted one too, which mostly spares this
            with suppress(JobtermError):
                self._context.store.update([job.id], partial(_at_commit, code.commit))
        for name, content in (("commit", f"{code.commit}\n".encode()), ("diff", code.diff)):
            with suppress(OSError):
                path = f"{job.run_dir}/git.{name}"
                if content:
                    with open(path, "wb") as file:
                        file.write(content)
                else:
                    os.unlink(path)

    def _later(self, work: Callable[[], None]) -> None:
        from concurrent.futures import ThreadPoolExecutor

        self._worker = self._worker or ThreadPoolExecutor(1, "housekeeping")
        future = self._worker.submit(work)
        future.add_done_callback(lambda _: self._wakeup.ring())
        self._pending.append(future)


def _at_commit(commit: str, job: Job) -> Job:
    return job._replace(place=job.place._replace(commit=commit))
