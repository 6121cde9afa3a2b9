"""Reading a log line by line, for its loops and for each metric with its step."""

from typing import Any, NamedTuple

from jobterm.core.logs.counters import STEP
from jobterm.core.logs.layout import laid_out, metric_values
from jobterm.core.logs.lines import readable
from jobterm.core.logs.loops import Loops
from jobterm.core.logs.patterns import custom_metrics, custom_progress
from jobterm.core.spec import Patterns

MAX_METRICS = 64
# Familiar names keep some room, however many settings a job prints first.
_MAX_UNFAMILIAR = 40


class Report(NamedTuple):
    """The metrics of one line, and where the run was then."""

    values: list[tuple[str, float, bool]]  # name, value, and whether the name is a familiar one
    step: float | None  # the last step that the log named. It may start again in each epoch.
    epoch: float | None
    on_bar: bool  # a bar repeats its last values each time that it is drawn


class LogReader:
    """Takes a log's lines in order. What it must remember of them is `saved` as JSON."""

    def __init__(self, patterns: Patterns, saved: dict[str, Any] | None = None) -> None:
        saved = saved or {}
        self._patterns = patterns
        self.loops = Loops(saved.get("loops"))
        self._step: float | None = saved.get("step")

    def saved(self) -> dict[str, Any]:
        return {"loops": self.loops.saved(), "step": self._step}

    def skip_ahead(self) -> None:
        """Note that a part of the log was skipped."""
        self.loops.skip_ahead()
        self._step = None

    def read(self, lines: list[bytes]) -> list[Report]:
        reports = []
        patterns, loops = self._patterns, self.loops
        for line, layout in laid_out(readable(lines)):
            if not patterns.progress:
                loops.read(line, layout)
            elif found := custom_progress(patterns.progress, line):
                loops.read_custom(*found)
            for counter in layout.counters:
                if counter.level == STEP:
                    self._step = float(line[slice(*counter.done)].replace(",", ""))
            if patterns.metrics:
                values = custom_metrics(patterns.metrics, line)
            else:
                values = metric_values(line, layout)
            if values:
                on_bar = "%|" in line or any(counter.bar for counter in layout.counters)
                reports.append(Report(values, self._step, loops.epoch, on_bar))
        return reports


def keep_latest(metrics: dict[str, float], reports: list[Report]) -> set[str]:
    """Put each metric's latest value in `metrics`, room allowing. Returns the names put there."""
    seen = set()
    for report in reports:
        for name, value, known in report.values:
            if name in metrics or has_room(len(metrics), known):
                metrics[name] = value
                seen.add(name)
    return seen


def has_room(count: int, known: bool) -> bool:
    return count < (MAX_METRICS if known else _MAX_UNFAMILIAR)
