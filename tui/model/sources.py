"""What the Log, Details and Plots tabs read. Every call may block, on the disk or on SSH."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from jobterm.actions.view.logs import LogFile, log_files
from jobterm.core.job import Job, Site
from jobterm.core.rows import Row
from jobterm.core.spans import Chunk, Span
from jobterm.runner.context import Context
from jobterm.tui.workers import InputPriority

if TYPE_CHECKING:
    from jobterm.actions.view.details import Details
    from jobterm.core.logs.series import Point

_PLOTTED_HERE, _PLOTTED_REMOTELY = 4 << 20, 1 << 20
_CURVES_KEPT = 32
_PIECE = 8192
"""Bytes of a log that are parsed in about a millisecond."""


class Curves(NamedTuple):
    series: Mapping[str, Sequence["Point"]]
    partial: bool = False
    """The start of the log was passed over."""


class _PlottedLog:
    def __init__(self, row: Row, path: str) -> None:
        from jobterm.core.logs.series import SeriesCollector
        from jobterm.runner.log_tracker import patterns_of

        self.key, self.path = (row.key, row.attempt, path), path
        self.collector = SeriesCollector(patterns_of(row))
        self.partial = False

    def take(self, chunk: Chunk, input_priority: InputPriority) -> None:
        self.partial = chunk.start > self.collector.offset or (self.partial and chunk.start > 0)
        # An empty chunk counts too, as it may tell of a truncation.
        for at in range(0, len(chunk.data) or 1, _PIECE):
            input_priority.wait_for_paint()
            self.collector.feed(chunk.data[at : at + _PIECE], chunk.start + at)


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
        self._plotted: dict[tuple[str, int, str], _PlottedLog] = {}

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

    def curves(self, rows: Sequence[Row]) -> dict[str, Curves]:
        """Read each job's metrics on from where it stopped, with one call for each site."""
        from jobterm.runner.log_tracker import logs_of

        logs = {row.key: [self._take_out(row, path) for path in logs_of(row)] for row in rows}
        for site in dict.fromkeys(row.site for row in rows):
            self._read_on(site, [log for row in rows if row.site == site for log in logs[row.key]])
        found = {key: _curves(own) for key, own in logs.items()}
        kept = self._plotted | {log.key: log for own in logs.values() for log in own}
        self._plotted = dict(list(kept.items())[-_CURVES_KEPT:])
        return found

    def _take_out(self, row: Row, path: str) -> _PlottedLog:
        """Take a log out of the cache, so that two workers never feed the same one."""
        new = _PlottedLog(row, path)
        return self._plotted.pop(new.key, new)

    def _read_on(self, site: Site, logs: Sequence[_PlottedLog]) -> None:
        limit = _PLOTTED_REMOTELY if site.remote else _PLOTTED_HERE
        spans = [Span(log.path, log.collector.offset, limit, tail=True) for log in logs]
        chunks = self._context.backend(site).read_log(spans) if spans else []
        for log, chunk in zip(logs, chunks, strict=True):
            if chunk:
                log.take(chunk, self._input_priority)


def _curves(logs: Sequence[_PlottedLog]) -> Curves:
    """Merge the series of a job's logs. A metric that several have comes from the first."""
    series: dict[str, Sequence[Point]] = {}
    for log in logs:
        series = {**log.collector.series(), **series}
    return Curves(series, any(log.partial for log in logs))
