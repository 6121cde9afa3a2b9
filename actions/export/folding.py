"""From the parameters of single jobs back to `[params]` and sweeps."""

import re
from collections.abc import Mapping, Sequence
from itertools import product
from math import prod

Point = Mapping[str, str]


def shared_params(steps: Sequence[Sequence[Point]]) -> dict[str, str]:
    """Those that every job has, each with a value that some whole step has."""
    everywhere = set.intersection(*(set(point) for points in steps for point in points))
    shared: dict[str, str] = {}
    for points in steps:
        for name, value in points[0].items():
            if name in everywhere and _is_always(points, name, value):
                shared.setdefault(name, value)
    return shared


def sweep_of(points: Sequence[Point], shared: Point) -> object:
    """A grid if the points are one, and else their list. Empty for a step that needs none."""
    names = [name for name in points[0] if not _is_always(points, name, shared.get(name))]
    listed = [tuple(point[name] for name in names) for point in points]
    axes = {name: list(dict.fromkeys(point[name] for point in points)) for name in names}
    is_grid = prod(map(len, axes.values())) == len(listed) and [*product(*axes.values())] == listed
    # On an axis, a value with two dots may be read as a range.
    if is_grid and not any(".." in value for axis in axes.values() for value in axis):
        return {name: _spelled(axis) for name, axis in axes.items()}
    return [dict(zip(names, values, strict=True)) for values in listed]


def _is_always(points: Sequence[Point], name: str, value: str | None) -> bool:
    return all(point[name] == value for point in points)


def _spelled(axis: list[str]) -> str | list[str]:
    if len(axis) > 2 and re.fullmatch("[0-9]{1,12}", axis[0]):
        run = range(int(axis[0]), int(axis[0]) + len(axis))
        if axis == list(map(str, run)):
            return f"{run[0]}..{run[-1]}"
    return axis
