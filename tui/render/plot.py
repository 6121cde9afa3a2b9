"""Curves in braille dots, with axes and a legend."""

import math
from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from plotille import Canvas

from jobterm.tui.render.text import Line, Span, joined, spread, width_of

Point = tuple[float, float]
_BLANK = 0x2800
_LEAST_MARGIN = 6
"""Room for most labels, so that the axes of stacked plots line up."""
_MARKERS = "●▲■◆✚✖"
"""Each curve ends in its own, so that curves can be told apart without colour."""
_CUT, _FAINT = "×", "border"


class Curve(NamedTuple):
    label: str
    points: Sequence[Point]


def plot(
    curves: Sequence[Curve],
    width: int,
    height: int,
    log_scale: bool = False,
    pruned: Sequence[Sequence[Point]] = (),
) -> list[Line]:
    """Draw the curves, over the `pruned` ones, which are faint and have no name."""
    legend = _legend(curves, sum(map(bool, pruned)), width)[: max(1, height // 4)]
    every = (*pruned, *(curve.points for curve in curves))
    scaled = [_drawable(points, log_scale, 4 * width) for points in every]
    rows = height - len(legend) - 2
    if not any(scaled) or rows < 2 or width < 16:
        return legend
    x_low, x_high = _range([x for points in scaled for x, _ in points])
    y_low, y_high = _range([y for points in scaled for _, y in points])
    labels = {
        round((y_high - y) / (y_high - y_low) * (4 * rows - 1)) // 4: _label(y, log_scale)
        for y in _ticks(y_low, y_high, max(2, min(7, rows // 2)))
    }
    for row, beside, y in ((0, 1, y_high), (rows - 1, rows - 2, y_low)):
        if row not in labels and beside not in labels:
            labels[row] = f"{10**y if log_scale else y:.3g}"
    margin = max(_LEAST_MARGIN, *map(len, labels.values()))
    columns = width - margin - 2
    grid = [[(" ", "")] * columns for _ in range(rows)]
    # The pruned ones go at the back, and the first, which is the best, in front.
    numbered = enumerate(scaled, -len(pruned))
    for number, points in sorted(numbered, key=lambda pair: (pair[0] >= 0, -pair[0])):
        unit = [((x - x_low) / (x_high - x_low), (y - y_low) / (y_high - y_low)) for x, y in points]
        _draw(grid, unit, number)
    body = [
        [(labels.get(row, "").rjust(margin), "muted"), (" ┤" if row in labels else " │", "border")]
        + [("".join(c for c, _ in run), role) for role, run in groupby(cells, lambda c: c[1])]
        for row, cells in enumerate(grid)
    ]
    indent = (" " * (margin + 1), "")
    first, last = (f"{x:g}" if abs(x) >= 100 else f"{x:.3g}" for x in (x_low, x_high))
    ends = spread([(f" {first}", "muted")], [(last, "muted")], columns + 1)
    return [*body, [indent, ("└" + "─" * columns, "border")], [indent, *ends], *legend]


def _ticks(low: float, high: float, most: int) -> list[float]:
    """Choose round values within the range, or else its ends."""
    least = (high - low) / most
    if least < max(abs(low), abs(high), 1e-290) * 1e-9:
        return [low, high]
    unit = 10.0 ** math.floor(math.log10(least))
    step = next(unit * factor for factor in (1, 2, 2.5, 5, 10, 20) if unit * factor >= least)
    ticks = [step * n for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
    return ticks if len(ticks) > 1 else [low, high]


def _label(y: float, log_scale: bool) -> str:
    return f"{10**y:.3g}" if log_scale else f"{y:.5g}"


def _drawable(points: Sequence[Point], log_scale: bool, most: int) -> list[Point]:
    kept = [(x, y) for x, y in points if abs(x) < 1e300 and abs(y) < 1e300]
    if log_scale:
        kept = [(x, math.log10(y)) for x, y in kept if y > 0]
    stride = len(kept) // most + 1
    if stride == 1:
        return kept
    # Each stretch keeps its extremes, so that thinning hides no spike.
    parts = (kept[start : start + stride] for start in range(0, len(kept), stride))
    ends = [pick(part, key=lambda point: point[1]) for part in parts for pick in (min, max)]
    return sorted({kept[0], *ends, kept[-1]})


def _range(values: list[float]) -> tuple[float, float]:
    low, high = min(values), max(values)
    pad = 0 if high > low else abs(low) / 10 or 1
    return low - pad, high + pad


def _draw(grid: list[Line], points: list[Point], number: int) -> None:
    if not points:
        return
    rows, columns = len(grid), len(grid[0])
    marker, role = _look(number)
    canvas = Canvas(columns, rows, 0, 0, 2 * columns, 4 * rows)
    dots = [(round(x * (2 * columns - 1)), round(y * (4 * rows - 1))) for x, y in points]
    for start, end in pairwise(dots):
        canvas.line(*start, *end)
    for cells, text in zip(grid, canvas.plot(linesep="\n").split("\n"), strict=True):
        for x, char in enumerate(text):
            if ord(char) != _BLANK and cells[x][0] not in _MARKERS:
                under = cells[x][0]
                is_covered = under in (" ", _CUT) or (cells[x][1] == _FAINT != role)
                cells[x] = (char if is_covered else chr(ord(char) | ord(under)), role)
    grid[rows - 1 - dots[-1][1] // 4][dots[-1][0] // 2] = (marker, role)


def _look(number: int) -> Span:
    """Give a curve's end marker and colour. The pruned ones have numbers under 0."""
    return (_CUT, _FAINT) if number < 0 else (_MARKERS[number % len(_MARKERS)], f"series-{number}")


def _legend(curves: Sequence[Curve], pruned: int, width: int) -> list[Line]:
    entries = [
        [
            _look(number),
            (f" {curve.label}", "muted"),
            (f" {curve.points[-1][1]:.4g}" if curve.points else "", "bold"),
        ]
        for number, curve in enumerate(curves)
    ]
    lines: list[Line] = [[(f"{_CUT} {pruned} pruned", "muted")] if pruned else []]
    for entry in entries:
        if lines[-1] and width_of(lines[-1]) + 3 + width_of(entry) > width:
            lines.append([])
        lines[-1] = joined([lines[-1], entry], "   ")
    return lines
