"""Drawing a sweep's points at random. A point depends on its number alone, so more can follow."""

import math
import re
from collections.abc import Mapping, Sequence
from random import Random
from typing import NamedTuple, TypeVar

from jobterm.core.errors import BadInput, did_you_mean
from jobterm.core.files.sweep import Point, Sweep

T = TypeVar("T")
Space = Mapping[str, tuple[str, ...]]  # by axis: its values, or its one distribution
_DISTRIBUTION = r"(uniform|loguniform|int)\s*\(([^,()]*),([^,()]*)\)"
_MOST_CHOICES = 1_000_000
_TRIES_FOR_EACH = 50


class Distribution(NamedTuple):
    kind: str
    low: float
    high: float

    def spelled(self, value: float) -> str:
        return str(round(value)) if self.kind == "int" else f"{value:.4g}"

    def drawn(self, dice: Random) -> str:
        share = dice.random()
        if self.kind == "loguniform":
            return self.spelled(self.low * (self.high / self.low) ** share)
        if self.kind == "int":
            return self.spelled(self.low + math.floor(share * (self.high - self.low + 1)))
        return self.spelled(self.low + share * (self.high - self.low))


def distribution(values: Sequence[str]) -> Distribution | None:
    """Read an axis that is `uniform(0, 0.5)`, `loguniform(1e-5, 1e-2)` or `int(1, 8)`."""
    if not (found := len(values) == 1 and re.fullmatch(_DISTRIBUTION, values[0])):
        call = len(values) == 1 and re.fullmatch(r"(\w+)\([-+.\de ]+,[-+.\de ]+\)", values[0])
        if call and (hint := did_you_mean(call[1], ("uniform", "loguniform", "int"))):
            raise BadInput(f"'{call[1]}' is no distribution.{hint}")
        return None
    number = int if found[1] == "int" else float
    try:
        low, high = number(found[2]), number(found[3])
    except ValueError:
        raise BadInput(f"{found[0]} needs two {'whole ' * (number is int)}numbers") from None
    if not -math.inf < low < high < math.inf or (found[1] == "loguniform" and low <= 0):
        above = ", and both above 0" * (found[1] == "loguniform")
        raise BadInput(f"{found[0]} needs its lower end first{above}")
    return Distribution(found[1], low, high)


def space_of(sweep: Sweep) -> Space:
    for name, axis in sweep.axes.items():
        if sum(map(len, axis)) > _MOST_CHOICES:
            raise BadInput(
                f"the axis '{name}' is too long to draw from: write it as int(LOW, HIGH)"
            )
    axes = sweep.axes.items()
    return {name: tuple(str(value) for run in axis for value in run) for name, axis in axes}


def drawn(sweep: Sweep, count: int) -> list[Point]:
    """Draw different points. There are fewer than `count` only if the sweep has no more."""
    if not sweep.names:
        raise BadInput('it needs a sweep to draw from, such as { lr = "loguniform(1e-5, 1e-2)" }')
    space = space_of(sweep)
    spread = {name: distribution(values) for name, values in space.items()}
    most = count if any(spread.values()) else min(count, sweep.size)
    points: dict[tuple[str, ...], Point] = {}
    for number in range(most * _TRIES_FOR_EACH):
        point = dict(_chosen(sweep.points, Random(number)))
        for name, values in space.items():
            dice, each = Random(f"{number} {name}"), spread[name]
            point[name] = each.drawn(dice) if each else _chosen(values, dice)
        points.setdefault(tuple(point.values()), point)
        if len(points) == most:
            break
    return list(points.values())


def _chosen(values: Sequence[T], dice: Random) -> T:
    """Choose by `random` alone, which is the one method that no Python release will change."""
    return values[int(dice.random() * len(values))]
