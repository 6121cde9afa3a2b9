"""What the logs say of jobs that were launched by other means."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from jobterm.core import clock
from jobterm.core.errors import ActionFailed
from jobterm.core.job import ACTIVE, ENDED, Site
from jobterm.core.rows import Row
from jobterm.runner.context import Context
from jobterm.runner.log_tracker import LogTracker, failures_among, final_fields, overlaid
from jobterm.runner.sites.status import site_key

_ENDINGS_A_POLL = 20  # a long history is caught up with over several


class ForeignLogs:
    """An ended job's log is read once, newest first, and what it said is kept."""

    def __init__(
        self, context: Context, site: Site, rows: Sequence[Row], most: int = _ENDINGS_A_POLL
    ) -> None:
        self._cache, self._key, self._rows = context.cache, site_key(context, site), rows
        self._saved: dict[str, Any] = self._cache.get("endings", self._key) or {}
        ended = [row for row in rows if row.state in ENDED and row.started and row.log]
        self._endings = {name: self._saved[name] for name in self._saved.keys() & map(_name, ended)}
        unread = [row for row in ended if _name(row) not in self._endings]
        self._unread = sorted(unread, key=lambda row: -(row.ended or 0))[:most]
        self.due = [*(row for row in rows if row.state in ACTIVE), *self._unread]

    def rows(self, tracker: LogTracker) -> list[Row]:
        """Once `readings` has read those that are `due`."""
        for row in self._unread:
            summary, reason = tracker.of(row), tracker.reasons.get(row.key, row.reason)
            self._endings[_name(row)] = {"reason": reason, **final_fields(summary)}
        now = clock.now()
        return [
            overlaid(row, tracker, now) if row.state in ACTIVE else self._with_ending(row)
            for row in self._rows
        ]

    def _with_ending(self, row: Row) -> Row:
        ending = self._endings.get(_name(row)) if row.ended else None
        return row._replace(**ending) if ending else row

    def save(self) -> None:
        if self._endings.keys() != self._saved.keys():
            self._cache.put("endings", self._key, self._endings)


def _name(row: Row) -> str:
    return f"{row.key} {row.state} {row.ended}"


def with_logs(context: Context, site: Site, rows: Sequence[Row]) -> list[Row]:
    """Outside a poll, in one call. Logs that cannot be read leave the rows as they are."""
    logs, tracker = ForeignLogs(context, site, rows, len(rows)), LogTracker(context, site)
    with suppress(ActionFailed):
        tracker.read(logs.due, failures_among(logs.due))
        return logs.rows(tracker)
    return list(rows)
