"""Metrics over time, for plots. A point's x counts that metric's reports, from 1."""

import math

from jobterm.core.logs.lines import split
from jobterm.core.logs.reader import LogReader, has_room
from jobterm.core.spec import Patterns

Point = tuple[float, float]
MAX_POINTS = 512
_PIECE = 1 << 18


class _Curve:
    """Keeps every `stride`-th point and the latest, and doubles the stride when it is full."""

    def __init__(self, limit: int) -> None:
        self.limit, self.stride, self.count = limit, 1, 0
        self.kept: list[Point] = []
        self.latest: Point | None = None

    def add(self, value: float) -> None:
        self.count += 1
        if not math.isfinite(value):
            return
        self.latest = (float(self.count), value)
        if (self.count - 1) % self.stride == 0:
            self.kept.append(self.latest)
            if len(self.kept) >= self.limit:
                self.kept, self.stride = self.kept[::2], self.stride * 2

    def points(self) -> list[Point]:
        if self.latest is None or self.kept[-1:] == [self.latest]:
            return list(self.kept)
        return [*self.kept, self.latest]


class SeriesCollector:
    """Feed it a log piece by piece. It holds at most `max_points` of each metric."""

    def __init__(self, patterns: Patterns | None = None, max_points: int = MAX_POINTS) -> None:
        self.patterns, self.max_points = patterns or Patterns(), max_points
        self._reset()

    def _reset(self) -> None:
        self.offset = 0  # the next byte to read
        self._pending, self._torn = b"", False
        self._reader = LogReader(self.patterns)
        self._curves: dict[str, _Curve] = {}
        self._on_bar: dict[str, float] = {}

    def feed(self, data: bytes, start: int | None = None) -> None:
        """Add the bytes at file offset `start`, with gaps and truncation as for a summary."""
        start = self.offset if start is None else start
        if start < self.offset:
            self._reset()
        if start > self.offset:
            self._pending, self._torn = b"", True
        self.offset = start + len(data)
        for at in range(0, len(data), _PIECE):
            self._read(data[at : at + _PIECE])

    def series(self) -> dict[str, list[Point]]:
        return {name: curve.points() for name, curve in self._curves.items() if curve.latest}

    def _read(self, data: bytes) -> None:
        if self._torn:
            _, end, data = data.replace(b"\r", b"\n").partition(b"\n")
            self._torn = not end
        lines, self._pending = split(self._pending, data)
        for report in self._reader.read(lines):
            for name, value, known in report.values:
                self._add(name, value, known, report.on_bar)

    def _add(self, name: str, value: float, known: bool, on_bar: bool) -> None:
        if name not in self._curves:
            if not has_room(len(self._curves), known):
                return
            self._curves[name] = _Curve(self.max_points)
        if on_bar:
            # A bar repeats its last values each time that it is drawn.
            if self._on_bar.get(name) == value:
                return
            self._on_bar[name] = value
        self._curves[name].add(value)
