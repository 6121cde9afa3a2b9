"""What the Log, Details and Plots tabs read. Every call may block, on the disk or on SSH."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from jobterm.actions.view.logs import LogFile, log_files
from jobterm.core.job import Job
from jobterm.core.rows import Row
from jobterm.core.spans import Chunk, Span
from jobterm.runner.context import Context
from jobterm.tui.workers import InputPriority

if TYPE_CHECKING:
    from jobterm.actions.view.curves import Curves
    from jobterm.actions.view.details import Details


class LogSource(NamedTuple):
    context: Context
    log: LogFile

    def read(self, offset: int, limit: int, tail: bool = False) -> Chunk | None:
        if not self.log.path:
            return None
        spans = [Span(path, offset, limit, tail) for path in (*self.log.moved_to, self.log.path)]
        return next(filter(None, self.context.backend(self.log.site).read_log(spans)), None)


class Sources:
    def __init__(self, context: Context, input_priority: InputPriority) -> None:
        self._context, self._input_priority = context, input_priority

    def log(self, log: LogFile) -> LogSource:
        return LogSource(self._context, log)

    def job(self, row: Row) -> Job:
        from jobterm.actions.lookup import job_of

        return job_of(self._context, row)

    def batch(self, row: Row) -> list[Row]:
        from jobterm.actions.view.job_view import JobView

        job_view, ids = JobView(self._context), self._context.store.batch_of(row.id)
        job_view.load(ids)
        job_view.refresh()
        return [found for job_id in ids if (found := job_view.rows.get(str(job_id)))]

    def details(self, row: Row) -> "Details":
        from jobterm.actions.view.details import details

        return details(self._context, row)

    def logs(self, row: Row) -> list[LogFile]:
        return log_files(self.job(row))

    def curves(self, rows: Sequence[Row]) -> dict[str, "Curves"]:
        """Read on in the jobs' metrics for a moment, giving way to keys."""
        from jobterm.actions.view.curves import curves

        return curves(self._context, rows, rounds=4, pause=self._input_priority.wait_for_paint)
