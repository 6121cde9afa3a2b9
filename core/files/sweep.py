"""Sweeps and parameters. A sweep is counted before it is expanded."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import product
from math import prod
from typing import Any, NamedTuple

from jobterm.core.errors import BadInput
from jobterm.core.files import values
from jobterm.core.placeholders import NAME, RESERVED, variable

MAX_JOBS = 100_000
MAX_PARAMETERS = 1000
Point = dict[str, str]
# Lists what a glob matches on a machine, from a folder there.
FileFinder = Callable[[str, str, str], Sequence[str]]


class Padded:
    """A range written with leading zeros."""

    def __init__(self, numbers: range, width: int) -> None:
        self._numbers, self._width = numbers, width

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[str]:
        return (str(number).zfill(self._width) for number in self._numbers)


Run = list[str] | range | Padded  # a range is not spelled out until needed
Axis = Sequence[Run]


class Sweep(NamedTuple):
    """Each listed point, crossed with every combination of the axes."""

    points: Sequence[Point] = ({},)
    axes: Mapping[str, Axis] = {}

    @property
    def size(self) -> int:
        return len(self.points) * prod(sum(map(len, axis)) for axis in self.axes.values())

    @property
    def names(self) -> list[str]:
        return [*self.points[0], *self.axes]

    @property
    def longest(self) -> dict[str, int]:
        """Measure the length of each parameter's longest value. A range's are short."""
        spelled = {name: [point[name] for point in self.points] for name in self.points[0]}
        for name, axis in self.axes.items():
            spelled[name] = [value for run in axis if isinstance(run, list) for value in run]
        return {name: max(map(len, values), default=1) for name, values in spelled.items()}

    def with_axis(self, name: str, axis: Axis) -> "Sweep":
        points = self.points
        if name in points[0]:
            rest = (tuple(pair for pair in point.items() if pair[0] != name) for point in points)
            points = [dict(pairs) for pairs in dict.fromkeys(rest)]
        return Sweep(points, {**self.axes, name: axis})

    def expand(self) -> list[Point]:
        axes = [[str(value) for run in axis for value in run] for axis in self.axes.values()]
        for name, axis in zip(self.axes, axes, strict=True):
            if len(set(axis)) < len(axis):
                raise BadInput(f"the axis '{name}' has a value twice, which would run it twice")
        grid = [dict(zip(self.axes, each, strict=True)) for each in product(*axes)]
        return [point | cell for point in self.points for cell in grid]


class Step(NamedTuple):
    """One `[[job]]` of a launch, with its sweep and the steps that it waits for."""

    number: int
    keys: dict[str, Any]
    sweep: Sweep
    after_steps: tuple[int, ...]
    after_ids: tuple[int, ...]
    written: Mapping[str, Any] = {}  # those of its keys that are not from the config
    each_steps: tuple[int, ...] = ()
    ended_steps: tuple[int, ...] = ()
    given: tuple[str, ...] = ()  # axes from a sheet or another step, which it need not use
    samples: int = 0
    space: Mapping[str, tuple[str, ...]] = {}  # what a search draws from


def parse_sweep(value: Any) -> Sweep:
    if isinstance(value, list):
        return Sweep(points=_points(value))
    grid = values.flattened(values.table(value, '{ seed = "1..5" }'))
    check_names(grid)
    return Sweep(axes={name: _axis(name, each) for name, each in grid.items()})


def _points(tables: list[Any]) -> list[Point]:
    points = [parse_params(table) for table in tables]
    if not points:
        raise BadInput("the list of points is empty, so nothing would run")
    for number, point in enumerate(points):
        if odd := point.keys() ^ points[0].keys():
            raise BadInput(f"points 0 and {number} differ in '{min(odd)}': give all the same names")
    return points


def _axis(name: str, value: Any) -> Axis:
    axis = [_run(name, each) for each in values.texts(value)]
    if not axis:
        raise BadInput(f"the axis '{name}' is empty, so nothing would run: give it a value")
    return axis


def _run(name: str, value: str) -> Run:
    ends = re.fullmatch(r"(-?[0-9]{1,15}) ?\.\. ?(-?[0-9]{1,15})", value)
    if not ends:
        if len(value) < 100 and re.fullmatch(r"[-+.\deE]*\d\.{2,3}[-+\d][-+.\deE]*", value):
            raise BadInput(f'the range "{value}" needs two whole numbers; or list the values')
        return [value]
    run = range(int(ends[1]), int(ends[2]) + 1)
    if not run:
        raise BadInput(f"the axis '{name}' is empty: write \"{ends[2]}..{ends[1]}\"")
    return Padded(run, len(ends[1])) if re.match("0[0-9]", ends[1]) else run


def parse_params(value: Any) -> Point:
    flat = values.flattened(values.table(value, "{ epochs = 200 }"))
    check_names(flat)
    return {name: values.scalar(each) for name, each in flat.items()}


def check_names(names: Collection[str]) -> None:
    if len(names) > MAX_PARAMETERS:
        raise BadInput(f"the limit is {MAX_PARAMETERS:,} parameters: keep the rest in a file")
    taken = {variable(name): name for name in RESERVED}
    for name in names:
        if not re.fullmatch(NAME, name):
            raise BadInput(f"'{name}' cannot name a parameter: use letters, digits, _ and .")
        other = taken.setdefault(variable(name), name)
        if other in RESERVED:
            raise BadInput(f"{{{other}}} is reserved: call the parameter '{name}' something else")
        if other != name:
            raise BadInput(f"'{name}' and '{other}' would share {variable(name)}: rename one")
