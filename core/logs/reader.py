"""Folding lines into loops and the latest metrics."""

from jobterm.core.logs.layout import Layout, laid_out, metric_values
from jobterm.core.logs.lines import readable
from jobterm.core.logs.loops import Loops
from jobterm.core.logs.patterns import custom_metrics, custom_progress
from jobterm.core.spec import Patterns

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
