"""Reading a log line by line, for its loops and for each metric with its step."""

from typing import Any, NamedTuple

from jobterm.core.logs.layout import Layout, laid_out, spelled
from jobterm.core.logs.lines import readable
from jobterm.core.logs.loops import Loops, count_at
from jobterm.core.logs.patterns import custom_metrics, custom_progress
from jobterm.core.logs.phases import Phases
from jobterm.core.logs.settings import Candidate, SettingsFilter
from jobterm.core.logs.tables import Tables
from jobterm.core.spec import Patterns

MAX_METRICS = 64
# Losses and scores keep some room, however many other values a job prints first.
_MAX_UNFAMILIAR = 40


class Report(NamedTuple):
    """The metrics of one line, and where the run was then."""

    values: list[tuple[str, float, bool]]  # name, value, and whether it is a loss or score
    step: float | None  # the last step that the log named. It may start again in each epoch.
    epoch: float | None
    on_bar: bool  # a bar repeats its last values each time that it is drawn
    withdrawn: tuple[str, ...] = ()  # names of earlier reports that have proved to be settings


class LogReader:
    """Takes a log's lines in order. What it must remember of them is `saved` as JSON."""

    def __init__(self, patterns: Patterns, saved: dict[str, Any] | None = None) -> None:
        saved = saved or {}
        self._patterns = patterns
        self.loops = Loops(saved.get("loops"))
        self._step: float | None = saved.get("step")
        self._tables = Tables(saved.get("tables"))
        self._phases = Phases(saved.get("phases"))
        self._settings = SettingsFilter(saved.get("settings"))
        self._wrapped: str = saved.get("wrapped", "")  # the name that the last line ended with

    def saved(self) -> dict[str, Any]:
        return {
            "loops": self.loops.saved(),
            "step": self._step,
            "tables": self._tables.open,
            "phases": self._phases.saved(),
            "settings": self._settings.saved(),
            "wrapped": self._wrapped,
        }

    def skip_ahead(self) -> None:
        """Note that a part of the log was skipped."""
        self.loops.skip_ahead()
        self._step, self._tables, self._phases, self._wrapped = None, Tables(), Phases(), ""

    def read(self, lines: list[bytes]) -> list[Report]:
        reports = []
        patterns, loops = self._patterns, self.loops
        for line, layout in laid_out(readable(lines)):
            if not patterns.progress:
                loops.read(line, layout)
            elif found := custom_progress(patterns.progress, line):
                loops.read_custom(*found)
            if layout.step:
                self._step = count_at(line, layout.step)
            if patterns.metrics:
                values, withdrawn = custom_metrics(patterns.metrics, line), tuple[str, ...]()
            else:
                values, withdrawn = self._metrics(line, layout)
            if values or withdrawn:
                reports.append(Report(values, self._step, loops.epoch, layout.on_bar, withdrawn))
        return reports

    def _metrics(
        self, line: str, layout: Layout
    ) -> tuple[list[tuple[str, float, bool]], tuple[str, ...]]:
        settings = self._settings
        if self._wrapped and layout.wrapped_value:
            line, layout = next(laid_out([f"{' ' * 20}{self._wrapped}: {line.lstrip()}"]))
            settings.in_report = True
        self._wrapped = line[slice(*layout.wrapped_name)] if layout.wrapped_name else ""
        found, counted = self._candidates(line, layout)
        found = self._phases.apply(found, line, layout)
        if layout.assignment:
            found = settings.without_initial_zero(found)
        if layout.setting is None:
            settings.in_a_row = 0
        else:
            settings.in_a_row += layout.setting
        withdrawn: tuple[str, ...] = ()
        if not settings.begun and (counted or settings.repeats_score(found)):
            withdrawn = settings.begin()
        if not found:
            settings.in_report = counted or layout.heading is not None
            return [], withdrawn
        kept = settings.keep(found, counted)
        if scattered := settings.withdraw_scattered():
            kept, withdrawn = (
                [each for each in kept if each[0] not in scattered],
                withdrawn + scattered,
            )
        return [(name, _number(text), score) for name, text, score, _ in kept], withdrawn

    def _candidates(self, line: str, layout: Layout) -> tuple[list[Candidate], bool]:
        """List what may be a line's metrics, and say whether it names a step or an epoch."""
        tables = self._tables
        if layout.header:
            tables.begin(line, layout.header)
        elif tables.open:
            if layout.row and (cells := tables.read(line, layout.row)):
                if cells.step:
                    self._step = _number(cells.step)
                if cells.epoch:
                    self.loops.read_open_epoch(_number(cells.epoch), layout)
                if cells.epochs and not (layout.counters or self._patterns.progress):
                    self.loops.read_epoch_cell(line, *cells.epochs)
                found = [(spelled("", cell[0]), *cell[1:]) for cell in cells.values]
                return found, layout.counted or bool(cells.step or cells.epoch or cells.epochs)
            if not layout.on_bar:
                tables.pass_line()
        found = [
            (spelled(prefix, line[name[0] : name[1]]), line[value[0] : value[1]], score, trust)
            for prefix, name, value, score, trust, _ in layout.metrics
        ]
        if layout.running and self._phases.continues_batch(found, layout):
            means = (line[slice(*(each.mean or each.value))] for each in layout.metrics)
            found = [(each[0], mean, *each[2:]) for each, mean in zip(found, means, strict=True)]
        return found, layout.counted


def _number(text: str) -> float:
    if "," in text:
        # No thousands begin with 0, so that comma is a decimal one.
        decimal = text.lstrip("+-").startswith("0,") and "." not in text
        text = text.replace(",", "." if decimal else "", 1).replace(",", "")
    return float(text)


def keep_latest(metrics: dict[str, float], reports: list[Report]) -> set[str]:
    """Put each metric's latest value in `metrics`, room allowing. Returns the names put there."""
    seen = set()
    for report in reports:
        for name in report.withdrawn:
            metrics.pop(name, None)
        for name, value, known in report.values:
            if name in metrics or has_room(len(metrics), known):
                metrics[name] = value
                seen.add(name)
    return seen


def has_room(count: int, known: bool) -> bool:
    return count < (MAX_METRICS if known else _MAX_UNFAMILIAR)
