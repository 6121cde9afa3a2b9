"""What the logs of a site's running jobs say, read on from wherever any process last stopped."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from jobterm.backends.registry import failure_reader
from jobterm.core import clock
from jobterm.core.errors import ActionFailed
from jobterm.core.job import ACTIVE, ENDED, HERE, Site
from jobterm.core.logs.summary import MAX_FEED, TAIL_BYTES, LogSummary, feed, from_json, to_json
from jobterm.core.reconcile import unexplained_failure
from jobterm.core.rows import Row
from jobterm.core.schedulers import patterns_for
from jobterm.core.spans import Chunk, Span
from jobterm.core.spec import Patterns
from jobterm.runner import problems
from jobterm.runner.context import Context
from jobterm.runner.sites.status import site_key

_BYTES_A_ROUND = 8 << 20
_LEAST_SPAN = 2048
_FILE_TIME_STEP = 0.02
_ENDINGS_A_POLL = 20  # a long history is caught up with over several


class Failure(NamedTuple):
    """A failed job whose log is to say why."""

    key: str
    log: str
    exit_code: int | None
    is_foreign: bool = False


def failures_among(others: Sequence[Row]) -> list[Failure]:
    """Pick the foreign jobs that failed with only an exit code to explain it."""
    return [
        Failure(row.key, next(iter(row.other_logs), row.log), row.exit_code, is_foreign=True)
        for row in others
        if row.state == "failed" and row.reason == unexplained_failure(row.exit_code)
    ]


def logs_of(row: Row) -> list[str]:
    return [path for path in (row.log, *row.other_logs) if path]


def patterns_of(row: Row) -> Patterns:
    progress, *metrics = row.patterns or [""]
    return patterns_for(Patterns(progress or None, tuple(metrics)), row.backend, row.log)


def span_limit(count: int, most: int = TAIL_BYTES) -> int:
    """Return how much to read of each of `count` logs, so that a poll stays a few megabytes."""
    return max(_LEAST_SPAN, min(most, _BYTES_A_ROUND // max(count, 1)))


def is_left_over(row: Row, path: str, chunk: Chunk) -> bool:
    """Whether the file is still an earlier run's: a `watch` file, or a `log` not yet moved."""
    age = (row.started or 0) - chunk.modified
    if path != row.log:
        return age > clock.SLACK
    return row.site == HERE and row.state == "running" and age > _FILE_TIME_STEP


class LogTracker:
    """A summary of each log of a site's running jobs, shared between processes by the cache."""

    def __init__(self, context: Context, site: Site) -> None:
        self.reasons: dict[str, str] = {}  # by row key, for the failures of the last `read`
        self._context, self._site = context, site
        self._cache, self._key = context.cache, site_key(context, site)
        self._summaries: dict[str, LogSummary] = {}
        self._read: set[str] = set()
        self._changed = False
        try:
            saved = self._cache.get("log-summaries", self._key) or {}
            self._summaries = {name: from_json(data) for name, data in saved.items()}
        except (TypeError, ValueError, LookupError, AttributeError):
            self._cache.drop("log-summaries", self._key)

    def read(
        self,
        rows: Sequence[Row],
        failures: Sequence[Failure] = (),
        ending: Collection[str] = (),
        also: Sequence[Span] = (),
    ) -> list[Chunk | None]:
        """Read on in the rows' logs, in one call. More is read for the keys in `ending`.

        Returns the answers to `also`, which share that call.
        """
        spans, limit = self.spans(rows, ending), span_limit(len(failures))
        tails = [Span(each.log, 0, limit, tail=True) for each in failures]
        asked = [*spans, *tails, *also]
        chunks = self._context.backend(self._site).read_log(asked) if asked else []
        self.take(rows, chunks[: len(spans)])
        self.reasons = {}
        for failure, tail in zip(failures, chunks[len(spans) :], strict=False):
            from jobterm.core.logs.advice import for_script
            from jobterm.core.logs.failure import explain_failure

            said = tail.data if tail else b""
            reason = explain_failure(said, failure.exit_code, failure_reader(self._site))
            self.reasons[failure.key] = for_script(reason) if failure.is_foreign else reason
        return chunks[len(spans) + len(tails) :]

    def spans(self, rows: Sequence[Row], ending: Collection[str] = ()) -> list[Span]:
        limits = {False: span_limit(len(rows)), True: span_limit(len(ending), MAX_FEED)}
        return [
            Span(path, self._summary(row, path).offset, limits[row.key in ending], tail=True)
            for row in rows
            for path in logs_of(row)
        ]

    def take(self, rows: Sequence[Row], chunks: Iterable[Chunk | None]) -> bool:
        """Fold in the answers to `spans`. Returns whether anything was new."""
        now, grew = clock.now(), False
        for (row, path), chunk in zip(_each_log(rows), chunks, strict=False):
            before = self._summary(row, path)
            self._read.add(_name(row, path))
            if chunk is None or not (chunk.data or chunk.start < before.offset):
                continue
            if is_left_over(row, path, chunk):
                continue
            # A remote's clock may differ from this one; a local file's time is exact.
            written = now if row.remote else min(now, chunk.modified)
            after = self._summaries[_name(row, path)] = feed(
                before,
                chunk.data,
                chunk.start,
                now=written,
                started=row.started,
                patterns=patterns_of(row),
            )
            for regex in set(after.dropped).difference(before.dropped):
                from jobterm.core.logs.patterns import too_slow

                problems.report(self._context, regex, f"job {row.ref}: {too_slow(regex)}")
            grew = self._changed = True
        return grew

    def of(self, row: Row) -> LogSummary:
        """Merge a job's logs: progress from the first that shows any, and metrics from them all."""
        summaries = [self._summary(row, path) for path in logs_of(row)] or [LogSummary()]
        if len(summaries) == 1:
            return summaries[0]
        lead = next((each for each in summaries if each.progress is not None), summaries[0])
        newest = max(summaries, key=lambda each: each.changed_at or 0)
        metrics = {name: value for each in summaries[::-1] for name, value in each.metrics.items()}
        return lead._replace(
            metrics=metrics,
            stale=[name for each in summaries for name in each.stale],
            skipped=any(each.skipped for each in summaries),
            last_line=newest.last_line,
            changed_at=newest.changed_at,
        )

    def prune(self) -> None:
        """Drop the logs that have not been read since the last pruning."""
        for name in self._summaries.keys() - self._read:
            del self._summaries[name]
            self._changed = True
        self._read = set()

    def save(self) -> None:
        self.prune()
        if self._changed:
            self._changed = False
            saved = {name: to_json(summary) for name, summary in self._summaries.items()}
            self._cache.put("log-summaries", self._key, saved)

    def _summary(self, row: Row, path: str) -> LogSummary:
        return self._summaries.get(_name(row, path)) or LogSummary()


def _each_log(rows: Sequence[Row]) -> Iterable[tuple[Row, str]]:
    return ((row, path) for row in rows for path in logs_of(row))


def _name(row: Row, path: str) -> str:
    return f"{row.key} {row.attempt} {path}"


def final_fields(summary: LogSummary) -> dict[str, Any]:
    """What an ended job or its row keeps of its log. A value that may be outdated is left out."""
    return {
        "progress": summary.progress,
        "metrics": {
            name: each for name, each in summary.metrics.items() if name not in summary.stale
        },
        "stale_metrics": tuple(summary.stale) if summary.stale or summary.skipped else None,
    }


def overlaid(row: Row, tracker: LogTracker, now: float, gpu_idle_for: float = 0) -> Row:
    """Add to a running job's row what its logs say."""
    from jobterm.core.logs.warnings import warnings

    summary = tracker.of(row)
    running, remaining = row.state == "running", summary.remaining
    if remaining is not None and running and summary.changed_at:
        remaining = max(0.0, remaining - (now - summary.changed_at))
    found = warnings(
        summary, now=now, started=row.started, time_limit=row.time, gpu_idle_for=gpu_idle_for
    )
    return row._replace(
        progress=summary.progress,
        metrics=summary.metrics,
        stale_metrics=summary.stale or None,
        position=summary.position,
        remaining=remaining if running else None,
        last_line=summary.last_line,
        warnings=found if running else (),
    )


class ForeignLogs:
    """The logs of jobs launched by other means. An ended job's is read once, newest first."""

    def __init__(
        self, context: Context, site: Site, rows: Sequence[Row], most: int = _ENDINGS_A_POLL
    ) -> None:
        self._cache, self._key, self._rows = context.cache, site_key(context, site), rows
        self._saved: dict[str, Any] = self._cache.get("endings", self._key) or {}
        ended = [row for row in rows if row.state in ENDED and row.started and row.log]
        self._endings = {
            name: self._saved[name] for name in self._saved.keys() & map(_ending_key, ended)
        }
        unread = [row for row in ended if _ending_key(row) not in self._endings]
        self._unread = sorted(unread, key=lambda row: -(row.ended or 0))[:most]
        self.due = [*(row for row in rows if row.state in ACTIVE), *self._unread]

    def rows(self, tracker: LogTracker) -> list[Row]:
        """Return the rows with what their logs say, once `tracker` has read those `due`."""
        for row in self._unread:
            summary, reason = tracker.of(row), tracker.reasons.get(row.key, row.reason)
            self._endings[_ending_key(row)] = {"reason": reason, **final_fields(summary)}
        now = clock.now()
        return [
            overlaid(row, tracker, now) if row.state in ACTIVE else self._with_ending(row)
            for row in self._rows
        ]

    def _with_ending(self, row: Row) -> Row:
        ending = self._endings.get(_ending_key(row)) if row.ended else None
        return row._replace(**ending) if ending else row

    def save(self) -> None:
        if self._endings.keys() != self._saved.keys():
            self._cache.put("endings", self._key, self._endings)


def _ending_key(row: Row) -> str:
    return f"{row.key} {row.state} {row.ended}"


def with_logs(context: Context, site: Site, rows: Sequence[Row]) -> list[Row]:
    """Add to foreign jobs' rows what their logs say, outside a poll and in one call.

    Logs that cannot be read leave the rows as they are.
    """
    logs, tracker = ForeignLogs(context, site, rows, len(rows)), LogTracker(context, site)
    with suppress(ActionFailed):
        tracker.read(logs.due, failures_among(logs.due))
        return logs.rows(tracker)
    return list(rows)
