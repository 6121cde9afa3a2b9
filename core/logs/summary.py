"""What a log says so far, kept up to date from its new bytes in bounded memory.

Listings import this for the record alone, so the parsers are imported where they are used.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from jobterm.core.spec import Patterns

TAIL_BYTES = 32_768
MAX_FEED = 8 * TAIL_BYTES
_LAST_LINE_WIDTH = 300
_SETTLE_SECONDS = 30
_SILENT_SECONDS = 600


class LogSummary(NamedTuple):
    offset: int = 0  # the next byte to read
    progress: float | None = None
    position: str = ""  # "152/200", or "epoch 3" where the log gives no total
    remaining: float | None = None  # seconds, as of `changed_at`
    finished: bool = False
    metrics: dict[str, float] = {}  # noqa: RUF012 (never changed in place)
    last_line: str = ""
    changed_at: float | None = None
    changes: int = 0  # how many reads found something new
    longest_silence: float = 0.0  # between two of them
    stale: Sequence[str] = ()  # metrics last seen before a part that was skipped
    skipped: bool = False  # whether the last read skipped a part
    dropped: Sequence[str] = ()  # the user's patterns that took too long
    state: dict[str, Any] = {}  # noqa: RUF012 (what `feed` needs to go on)


def feed(
    summary: LogSummary,
    data: bytes,
    start: int,
    *,
    now: float,
    started: float | None = None,
    patterns: Patterns = Patterns(),  # noqa: B008 (immutable)
) -> LogSummary:
    """Fold in the bytes that begin at file offset `start`.

    A `start` past `summary.offset` skips a gap; one before it means the file was truncated.
    """
    if start < summary.offset:
        summary = LogSummary()
    if not data:
        return summary
    if len(data) > MAX_FEED:
        data, start = data[-MAX_FEED:], start + len(data) - MAX_FEED
    read = _with_lines(summary, data, start > summary.offset, patterns)
    silence = 0.0 if summary.changed_at is None else now - summary.changed_at
    return _with_progress(read, now, started, patterns)._replace(
        offset=start + len(data),
        changed_at=now,
        changes=summary.changes + 1,
        skipped=start > summary.offset,
        dropped=_dropped(patterns),
        longest_silence=max(summary.longest_silence, silence),
    )


def _dropped(patterns: Patterns) -> Sequence[str]:
    from jobterm.core.logs.patterns import timed_pattern

    given = filter(None, (patterns.progress, *patterns.metrics))
    return tuple(regex for regex in given if timed_pattern(regex).dropped)


def has_finished(summary: LogSummary, now: float) -> bool:
    """Tell whether the work is surely over. A bare bar may be one of many, so must stay full."""
    state = summary.state
    if share := state.get("last_round"):
        return _has_outlasted(share, summary, now)
    if not summary.finished:
        return False
    return bool(state["labelled"] or now - state["marks"][-1][0] >= _SETTLE_SECONDS)


def _has_outlasted(share: float, summary: LogSummary, now: float) -> bool:
    """Tell whether a last epoch that never said so must be over, by how long the others took."""
    marks = summary.state["marks"]
    if len(marks) < 3:
        return now - (summary.changed_at or now) >= _SILENT_SECONDS
    (since, origin), (at, fraction) = marks[1:]
    return bool(now - at >= _SETTLE_SECONDS + 1.5 * share * (at - since) / (fraction - origin))


def to_json(summary: LogSummary) -> dict[str, Any]:
    state = summary.state and {**summary.state, "metrics": _spelled(summary.state["metrics"])}
    return {**summary._asdict(), "metrics": _spelled(summary.metrics), "state": state}


def from_json(data: dict[str, Any]) -> LogSummary:
    summary = LogSummary(**{name: data[name] for name in LogSummary._fields if name in data})
    state = summary.state and {**summary.state, "metrics": _numbers(summary.state["metrics"])}
    stale, dropped = tuple(summary.stale), tuple(summary.dropped)
    return summary._replace(
        metrics=_numbers(summary.metrics), stale=stale, dropped=dropped, state=state
    )


def _spelled(metrics: dict[str, float]) -> dict[str, float | str]:
    """Spell out NaN and infinity, which JSON lacks."""
    return {name: value if math.isfinite(value) else str(value) for name, value in metrics.items()}


def _numbers(metrics: dict[str, Any]) -> dict[str, float]:
    return {name: float(value) for name, value in metrics.items()}


def _with_lines(summary: LogSummary, data: bytes, gap: bool, patterns: Patterns) -> LogSummary:
    """Read the whole lines for good, and keep the unfinished one for the next call."""
    from jobterm.core.logs.lines import split
    from jobterm.core.logs.reader import LogReader, keep_latest

    state = summary.state
    reader, metrics = LogReader(patterns, state), dict(state.get("metrics", {}))
    if gap:
        reader.skip_ahead()
    # The line that a gap cut has lost its beginning: it is shown, but not read.
    torn = gap or state.get("torn", False)
    head = b"" if gap else state.get("pending", "").encode("latin-1")
    lines, pending = split(head, data)
    last_line = _last_line(lines) or state.get("last_line", "")
    if torn and (b"\n" in data or b"\r" in data):
        torn, lines = False, lines[bool(head or data[0] not in b"\r\n") :]
    unsure = tuple(metrics) if gap else summary.stale
    seen = keep_latest(metrics, reader.read(lines))
    summary = summary._replace(stale=tuple(name for name in unsure if name not in seen))
    state = {
        **state,
        **reader.saved(),
        "metrics": metrics,
        "pending": pending.decode("latin-1"),
        "torn": torn,
        "missed_start": state.get("missed_start", False) or (gap and not state.get("key")),
        "last_line": last_line,
    }
    return summary._replace(state=state, last_line=_last_line([pending]) or last_line)


def _with_progress(
    summary: LogSummary, now: float, started: float | None, patterns: Patterns
) -> LogSummary:
    """Work out the progress, with the unfinished line: a bar's latest state is always one."""
    from jobterm.core.logs.progress import marked, read_progress, remaining
    from jobterm.core.logs.reader import LogReader, keep_latest

    state = summary.state
    reader, metrics = LogReader(patterns, state), dict(state["metrics"])
    if state["pending"] and not state["torn"]:
        pending = state["pending"].encode("latin-1")
        # `20/20` may be the start of `20/200`.
        reader.read([pending.rstrip(b"0123456789,")])
        keep_latest(metrics, LogReader(patterns, state).read([pending]))
    reading = read_progress(reader.loops)
    marks = state.get("marks", []) if reading.key == state.get("key") else []
    if reading.fraction is not None:
        marks = marked(marks, reading.fraction, now)
    loop = {"key": reading.key, "labelled": reading.labelled, "last_round": reading.last_round}
    return summary._replace(
        progress=reading.fraction,
        position=reading.position,
        remaining=remaining(reading, marks, now, None if state["missed_start"] else started),
        finished=reading.fraction == 1,
        metrics=metrics,
        state={**state, **loop, "marks": marks},
    )


def _last_line(lines: list[bytes]) -> str:
    from jobterm.core.text import shortened, visible_line

    shown = next(filter(None, map(visible_line, reversed(lines))), "")
    return shortened(shown.strip().replace("\t", " "), _LAST_LINE_WIDTH)
