"""Folding lines into loops and the latest metrics."""

from jobterm.core.logs.layout import Layout, laid_out, metric_values
from jobterm.core.logs.lines import readable, split
from jobterm.core.logs.loops import Loops
from jobterm.core.logs.patterns import custom_metrics, custom_progress
from jobterm.core.logs.summary import MAX_FEED, Patterns

MAX_METRICS = 64
# Familiar names keep some room, however many settings a job prints first.
_MAX_UNFAMILIAR = 40


def read_lines(
    lines: list[bytes], loops: Loops | None, metrics: dict[str, float] | None, patterns: Patterns
) -> set[str]:
    """Update whichever of `loops` and `metrics` is given. Returns the metrics that were found."""
    seen = set()
    for line, layout in laid_out(readable(lines)):
        if loops is not None:
            read_counters(line, layout, loops, patterns)
        if metrics is not None and (layout.metrics or patterns.metrics):
            for name, value, known in read_metrics(line, layout, patterns):
                if name in metrics or has_room(len(metrics), known):
                    metrics[name] = value
                    seen.add(name)
    return seen


def last_metrics(data: bytes, patterns: Patterns, *, torn: bool) -> dict[str, float]:
    """Find each metric's last value in the end of a log. If `torn`, it begins in mid-line."""
    metrics: dict[str, float] = {}
    pending = b""
    for at in range(0, len(data), MAX_FEED):
        lines, pending = split(pending, data[at : at + MAX_FEED])
        read_lines(lines[torn and at == 0 :], None, metrics, patterns)
    read_lines([pending], None, metrics, patterns)
    return metrics


def read_counters(line: str, layout: Layout, loops: Loops, patterns: Patterns) -> None:
    if not patterns.progress:
        loops.read(line, layout)
    elif found := custom_progress(patterns.progress, line):
        loops.read_custom(*found)


def read_metrics(line: str, layout: Layout, patterns: Patterns) -> list[tuple[str, float, bool]]:
    if patterns.metrics:
        return custom_metrics(patterns.metrics, line)
    return metric_values(line, layout)


def has_room(count: int, known: bool) -> bool:
    return count < (MAX_METRICS if known else _MAX_UNFAMILIAR)
