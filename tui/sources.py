"""What the Log, Details and Plots tabs read. Every call may block, on the disk or on SSH."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from jobterm.actions.context import Context
from jobterm.actions.logs import LogFile, log_files
from jobterm.core.job import Job, Site
from jobterm.core.rows import Row
from jobterm.core.spans import Chunk, Span

if TYPE_CHECKING:
    from jobterm.actions.details import Details
    from jobterm.core.logs.series import Point, SeriesCollector

_PLOTTED_HERE, _PLOTTED_REMOTELY = 4 << 20, 1 << 20
_CURVES_KEPT = 32


class Curves(NamedTuple):
    series: Mapping[str, Sequence["Point"]]
    partial: bool = False
    """The start of the log was passed over."""


class LogSource(NamedTuple):
    context: Context
    log: LogFile

    def read(self, offset: int, limit: int, tail: bool = False) -> Chunk | None:
        if not self.log.path:
            return None
        spans = [Span(path, offset, limit, tail) for path in (*self.log.moved_to, self.log.path)]
        return next(filter(None, self.context.backend(self.log.site).read_log(spans)), None)


class Sources:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._collectors: dict[object, tuple[SeriesCollector, bool]] = {}

    def log(self, log: LogFile) -> LogSource:
        return LogSource(self._context, log)

    def job(self, row: Row) -> Job:
        from jobterm.actions.lookup import job_of

        return job_of(self._context, row)

    def batch(self, row: Row) -> list[Row]:
        from jobterm.actions.board import Board

        board, ids = Board(self._context), self._context.store.batch_of(row.id)
        board.load(ids)
        board.refresh()
        return [found for job_id in ids if (found := board.rows.get(str(job_id)))]

    def details(self, row: Row) -> "Details":
        from jobterm.actions.details import details

        return details(self._context, row)

    def logs(self, row: Row) -> list[LogFile]:
        return log_files(self.job(row))

    def curves(self, rows: Sequence[Row]) -> dict[str, Curves]:
        """Reads on from where it stopped, with one call for each site."""
        from jobterm.actions.readings import logs_of

        series: dict[str, dict[str, Sequence[Point]]] = {row.key: {} for row in rows}
        cut = set()
        for site in dict.fromkeys(row.site for row in rows):
            logs = [(row, path) for row in rows if row.site == site for path in logs_of(row)]
            for (row, _), (collector, partial) in zip(logs, self._read_on(site, logs), strict=True):
                series[row.key] = {**collector.series(), **series[row.key]}
                cut |= {row.key} if partial else set()
        return {key: Curves(found, key in cut) for key, found in series.items()}

    def _read_on(
        self, site: Site, logs: Sequence[tuple[Row, str]]
    ) -> list[tuple["SeriesCollector", bool]]:
        from jobterm.actions.readings import patterns_of
        from jobterm.core.logs.series import SeriesCollector

        # Taken out while in use, so that two lanes never feed the same one.
        keys = [(row.key, row.attempt, path) for row, path in logs]
        known = [
            self._collectors.pop(key, (SeriesCollector(patterns_of(row)), False))
            for key, (row, _) in zip(keys, logs, strict=True)
        ]
        limit = _PLOTTED_REMOTELY if site.remote else _PLOTTED_HERE
        spans = [Span(k[2], c.offset, limit, True) for k, (c, _) in zip(keys, known, strict=True)]
        for at, chunk in enumerate(self._context.backend(site).read_log(spans) if spans else ()):
            collector, partial = known[at]
            if chunk:
                known[at] = (
                    collector,
                    chunk.start > collector.offset or (partial and chunk.start > 0),
                )
                collector.feed(chunk.data, chunk.start)
        kept = [*self._collectors.copy().items(), *zip(keys, known, strict=True)]
        self._collectors = dict(kept[-_CURVES_KEPT:])
        return known
