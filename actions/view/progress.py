"""Running jobs' rows with their progress. Logs here are read; a remote's come from its poll."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from jobterm.core import clock
from jobterm.core.errors import JobtermError
from jobterm.core.job import Site
from jobterm.core.policy.gpus import intrusion
from jobterm.core.rows import Row
from jobterm.core.spans import read_span
from jobterm.core.store.rowcache import signature
from jobterm.runner.context import Context
from jobterm.runner.log_tracker import LogTracker, overlaid
from jobterm.runner.metrics.summaries import history_path, read_summary, with_summary
from jobterm.runner.sites.status import SiteStatus, read_status, status_version

_CLOCK_STEP = 2  # seconds; time left counts down in these, so that idle rows stay the same


class RunningLogs:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._sites: dict[Site, tuple[object, SiteStatus, LogTracker]] = {}
        self._summaries: dict[int, tuple[str, Mapping[str, Any]]] = {}

    def rows(self, active: Sequence[Row]) -> dict[str, Row]:
        by_site: dict[Site, list[Row]] = {}
        for row in active:
            by_site.setdefault(row.site, []).append(row)
        found = {}
        for site, rows in by_site.items():
            status, tracker = self._latest(site)
            now = clock.now() // _CLOCK_STEP * _CLOCK_STEP + _CLOCK_STEP
            if not site.remote:
                tracker.take(rows, map(read_span, tracker.spans(rows)))
                tracker.prune()
            elif status.seen:
                now = min(now, status.seen)  # a cut connection is not a silent log
            for row in rows:
                shown = overlaid(row, tracker, now, self._idle_for(row, status))
                if joined := self._intrusion(row, status):
                    shown = shown._replace(warnings=(*shown.warnings, joined))
                found[row.key] = with_summary(shown, self._summary(row))
        self._summaries = {row.id: self._summaries[row.id] for row in active}
        return found

    def _summary(self, row: Row) -> Mapping[str, Any]:
        """Read what the job's history says, if that has changed."""
        path = version = ""
        with suppress(OSError, JobtermError):
            version = signature(path := history_path(self._context, row.id))
        if row.id not in self._summaries or self._summaries[row.id][0] != version:
            self._summaries[row.id] = version, read_summary(path) if version else {}
        return self._summaries[row.id][1]

    def _latest(self, site: Site) -> tuple[SiteStatus, LogTracker]:
        version, known = status_version(self._context, site), self._sites.get(site)
        if known is None or known[0] != version:
            kept = known[2] if known and not site.remote else None
            tracker = kept or LogTracker(self._context, site)
            known = self._sites[site] = (version, read_status(self._context, site), tracker)
        return known[1], known[2]

    def _intrusion(self, row: Row, status: SiteStatus) -> str:
        own = row.machine == self._context.machine_id
        return intrusion(row, status.machine) if own and status.machine else ""

    def _idle_for(self, row: Row, status: SiteStatus) -> float:
        if not (row.gpu_ids and status.seen) or row.machine != self._context.machine_id:
            return 0
        since = min(status.idle_since.get(str(number), status.seen) for number in row.gpu_ids)
        return status.seen - max(since, row.started or 0)
