"""One metric's values by step, in bounded memory."""

from array import array
from bisect import bisect_left, bisect_right
from itertools import pairwise
from math import isfinite

Point = tuple[float, float]  # step, value
MOST_POINTS = 10_000
_STRETCHES = MOST_POINTS // 10


class Curve:
    """Points in order of step. Several may share one."""

    def __init__(self) -> None:
        self.steps, self.values = array("d"), array("d")

    def __len__(self) -> int:
        return len(self.steps)

    def points(self) -> list[Point]:
        return list(zip(self.steps, self.values, strict=True))

    def add(self, step: float, value: float, *, replace: bool) -> None:
        """Add a point. An earlier step than the last means that the run went back to there."""
        steps = self.steps
        if steps and step <= steps[-1] and (replace or step < steps[-1]):
            self.cut(bisect_left(steps, step))
        steps.append(step)
        self.values.append(value)

    def cut(self, length: int) -> None:
        del self.steps[length:], self.values[length:]

    def at(self, step: float) -> float | None:
        """Return the value at this step, or else the last before it."""
        place = bisect_right(self.steps, step)
        return self.values[place - 1] if place else None

    def best(self, *, maximize: bool) -> Point | None:
        """Return the first point with the best finite value."""
        value = (max if maximize else min)(filter(isfinite, self.values), default=None)
        return None if value is None else (self.steps[self.values.index(value)], value)

    def overlaid(self, later: "Curve", *, keep_end: bool) -> "Curve":
        """Return this curve with `later` in place of its steps, and with or without the rest."""
        first = bisect_left(self.steps, later.steps[0])
        last = bisect_right(self.steps, later.steps[-1]) if keep_end else len(self)
        joined = Curve()
        joined.steps = self.steps[:first] + later.steps + self.steps[last:]
        joined.values = self.values[:first] + later.values + self.values[last:]
        return joined

    def thin(self, keep_step: float | None) -> None:
        """Keep the ends, the point at `keep_step`, and the lowest and highest of each stretch."""
        steps, values, count = self.steps, self.values, len(self)
        width = (steps[-1] - steps[0]) / _STRETCHES
        cuts = {bisect_left(steps, steps[0] + width * n) for n in range(_STRETCHES)}
        cuts |= {count * n // _STRETCHES for n in range(_STRETCHES + 1)}  # where steps repeat
        kept = {0, count - 1}
        if keep_step is not None:
            kept.add(max(0, bisect_right(steps, keep_step) - 1))
        for start, end in pairwise(sorted(cuts)):
            part = values[start:end]
            finite = list(filter(isfinite, part))
            if len(finite) < len(part):
                kept.add(next(at for at in range(start, end) if not isfinite(values[at])))
            if finite:
                kept.update(start + part.index(pick(finite)) for pick in (min, max))
        order = sorted(kept)
        self.steps = array("d", map(steps.__getitem__, order))
        self.values = array("d", map(values.__getitem__, order))
