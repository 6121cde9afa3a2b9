"""Reading curves from a log, whose steps may be missing or may start again in each epoch."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from jobterm.core.logs.lines import MAX_LINE, split
from jobterm.core.logs.reader import LogReader, Report
from jobterm.core.metrics.track import Reading, Track
from jobterm.core.spans import Chunk
from jobterm.core.spec import Patterns

_PIECE = 8192  # parsed in about a millisecond
_MOST_SEEN = 128


@dataclass
class StepAxis:
    """Gives a log's reports steps that never fall within an attempt.

    A step is the log's own, added up where it starts again. Failing that it is the epoch, and
    failing that a count of reports.
    """

    now: float = 0
    offset: float = 0
    counts: str = ""  # "step" or "epoch", once the log has named one
    first_epoch: float | None = None
    latest: list[float] = field(default_factory=list)  # epoch and position, as the log had them
    resumed: bool = False  # a new attempt has yet to say where it is
    # By metric: its last step, and the position and epoch that the log had then.
    seen: dict[str, list[float]] = field(default_factory=dict)

    def place(self, report: Report) -> float:
        before = self.seen.get(report.values[0][0])
        position = report.epoch if report.step is None else report.step
        epoch = report.epoch or 0
        if position is None:
            self.now += not self.counts and (not self.now or bool(before and before[0] == self.now))
            position = before[1] if before else 0
        else:
            self._advance(report, position, epoch)
        for name, _, _ in report.values[:_MOST_SEEN]:
            if name in self.seen or len(self.seen) < _MOST_SEEN:
                self.seen[name] = [self.now, position, epoch]
        return self.now

    def _advance(self, report: Report, position: float, epoch: float) -> None:
        counts = "epoch" if report.step is None else "step"
        if self.first_epoch is None:
            self.first_epoch = report.epoch
        if self.resumed and self.counts and [epoch, position] <= self.latest:
            self._go_back(epoch)
        elif not self.counts:
            self.now, self.seen = 0, {}
        elif counts != self.counts:
            self.seen = {}
        elif before := self.seen.get(report.values[0][0]):
            stands = before[0] >= max(self.now, self.offset + position) and epoch != before[2]
            if stands or position < before[1]:
                self.offset = self.now + (not position and (stands or counts == "epoch"))
        self.counts, self.latest, self.resumed = counts, [epoch, position], False
        self.now = max(self.now, self.offset + position)

    def _go_back(self, epoch: float) -> None:
        """Go back to the epoch that a new attempt starts from."""
        first = self.first_epoch or 0
        passed = self.latest[0] - first
        per_epoch = self.offset / passed if passed > 0 and self.counts == "step" else 0
        self.now, self.offset, self.seen = 0, round(per_epoch * max(0, epoch - first)), {}


def begin_attempt(track: Track, *, new_file: bool) -> None:
    track.state = {"axis": {**track.state.get("axis", {}), "resumed": True}}
    track.offset, track.closed = 0 if new_file else track.offset, False


def decode(patterns: Patterns, track: Track, chunk: Chunk, final: bool) -> Iterator[Reading]:
    state = track.state
    if chunk.start < track.offset:  # it was started over
        begin_attempt(track, new_file=True)
        state = track.state
    reader, axis = LogReader(patterns, state.get("reader")), StepAxis(**state.get("axis", {}))
    if chunk.start > track.offset:
        reader.skip_ahead()
        track.stale, track.skipped, state["torn"] = list(track.curves), True, True
        state.pop("skip_to", None)
    data, pending = _whole_lines(track, chunk, final), b""
    repeats: dict[str, float] = state.setdefault("repeats", {})
    for at in range(0, len(data), _PIECE):
        lines, pending = split(pending, data[at : at + _PIECE])
        for report in reader.read(lines):
            for name in report.withdrawn:
                track.curves.pop(name, None)
            if report.values:
                yield _reading(track, axis, report, repeats)
        yield Reading(axis.now, ())  # so that a caller can pause in a log that has no metric
    state |= {"reader": reader.saved(), "axis": vars(axis)}


def _whole_lines(track: Track, chunk: Chunk, final: bool) -> bytes:
    """Take the chunk's finished lines. The last is read again next time, unless it is too long."""
    data = chunk.data.replace(b"\r", b"\n")
    end = data.rfind(b"\n") + 1
    cut = len(data) - end > MAX_LINE or (final and chunk.start + len(data) >= chunk.size)
    track.offset = chunk.start + (len(data) if cut else end)
    lines = data + b"\n" if cut else data[:end]
    if lines:
        if track.state.get("torn"):
            lines = lines.partition(b"\n")[2]
        track.state["torn"] = cut and end < len(data)
    return lines


def _reading(track: Track, axis: StepAxis, report: Report, repeats: dict[str, float]) -> Reading:
    counted, is_first = not axis.counts, axis.resumed or report.values[0][0] not in axis.seen
    step = axis.place(report)
    if counted and axis.counts:  # what came before the first step is not after it
        for curve in track.curves.values():
            for at in range(len(curve)):
                curve.steps[at] = min(curve.steps[at], step)
        is_first = False
    values = [(name, value) for name, value, _ in report.values]
    if report.on_bar and report.epoch is not None:
        _drop_repeats(track, values, step, report.epoch, repeats)
    return Reading(step, values, report.on_bar or (is_first and bool(axis.counts)))


def _drop_repeats(
    track: Track,
    values: list[tuple[str, float]],
    step: float,
    epoch: float,
    repeats: dict[str, float],
) -> None:
    """Keep one point for an epoch through which a bar only shows the last epoch's value."""
    for name, value in values:
        if curve := track.curves.get(name):
            if repeats.pop(name, None) == epoch and len(curve) > 1:
                curve.cut(len(curve) - 1)
            if curve.values[-1] == value and curve.steps[-1] < step:
                repeats[name] = epoch
