"""What the profiler left: the top functions, and the call graph as a picture."""

import glob
import os
import pstats
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from html import escape
from typing import Any, NamedTuple

import gprof2dot

_FUNCTIONS_SHOWN = 15
_LEAST_SHARE, _MOST_DRAWN = 0.01, 60
_BOX_WIDTH, _BOX_HEIGHT, _GAP, _COLUMNS = 260, 44, 36, 6


class Function(NamedTuple):
    own: float  # seconds
    total: float
    calls: int
    name: str


class Profile(NamedTuple):
    top: list[Function]
    data: str  # for pstats and its viewers
    picture: str


def read_profile(folder: str, run_dir: str) -> Profile | None:
    """All of the job's Python processes as one. None if none of them left anything."""
    stats: Any = pstats.Stats()
    for path in glob.glob(f"{glob.escape(folder)}/*.prof"):
        with suppress(EOFError, TypeError, ValueError):
            stats.add(path)
    if not stats.stats:
        return None
    data, graph, picture = (f"{run_dir}/profile.{ending}" for ending in ("prof", "dot", "svg"))
    stats.dump_stats(data)
    least = _least_share(data)
    gprof2dot.main(["-f", "pstats", "-n", str(100 * least), "-o", graph, data])
    try:
        subprocess.run(["dot", "-Tsvg", "-o", picture, graph], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        _draw(data, picture, least)
    functions = [
        Function(own, total, calls, f"{name} ({os.path.basename(file)}:{line})" if line else name)
        for (file, line, name), (_, calls, own, total, _) in stats.stats.items()
    ]
    return Profile(sorted(functions, reverse=True)[:_FUNCTIONS_SHOWN], data, picture)


def _least_share(data: str) -> float:
    """Of the time, for a function to be drawn. A whole framework would be unreadable."""
    functions = gprof2dot.PstatsParser(data).parse().functions.values()
    shares = sorted((each[gprof2dot.TOTAL_TIME_RATIO] for each in functions), reverse=True)
    return float(max([_LEAST_SHARE, *shares[_MOST_DRAWN : _MOST_DRAWN + 1]]))


def _draw(data: str, picture: str, least: float) -> None:
    """A plainer layout, for a machine without Graphviz: callers above what they call."""
    profile = gprof2dot.PstatsParser(data).parse()
    profile.prune(least, _LEAST_SHARE / 10, None, False)
    functions = profile.functions
    places = {
        key: (_GAP + column * (_BOX_WIDTH + _GAP), _GAP + depth * (_BOX_HEIGHT + _GAP))
        for depth, layer in enumerate(_layers(functions))
        for column, key in enumerate(layer)
    }
    calls = ((places[key], places[other]) for key in places for other in functions[key].calls)
    shapes = [_line(*call) for call in calls] + [_box(functions[k], *places[k]) for k in places]
    width = max((x for x, _ in places.values()), default=0) + _BOX_WIDTH + _GAP
    height = max((y for _, y in places.values()), default=0) + _BOX_HEIGHT + _GAP
    with open(picture, "w", encoding="utf-8", errors="replace") as file:
        file.write(
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            'font-family="sans-serif" font-size="12" text-anchor="middle">\n'
            f'<rect width="100%" height="100%" fill="white"/>\n{"".join(shapes)}</svg>\n'
        )


def _layers(functions: Mapping[int, Any]) -> list[list[int]]:
    left = sorted(functions, key=lambda key: -functions[key].weight)
    called = {other for key in left for other in functions[key].calls if other != key}
    layers: list[list[int]] = []
    layer = [key for key in left if key not in called]
    while left:
        layer = layer or left[:1]
        layers += [layer[at : at + _COLUMNS] for at in range(0, len(layer), _COLUMNS)]
        left = [key for key in left if key not in layer]
        layer = [key for key in left if any(key in functions[above].calls for above in layer)]
    return layers


def _line(caller: tuple[int, int], callee: tuple[int, int]) -> str:
    (x1, y1), (x2, y2), middle = caller, callee, _BOX_WIDTH // 2
    return f'<path d="M{x1 + middle} {y1 + _BOX_HEIGHT} L{x2 + middle} {y2}" stroke="gray"/>\n'


def _box(function: Any, x: int, y: int) -> str:
    own, middle = function[gprof2dot.TIME_RATIO], x + _BOX_WIDTH // 2
    shade = round(235 - 130 * min(own, 1))
    return (
        f'<rect x="{x}" y="{y}" width="{_BOX_WIDTH}" height="{_BOX_HEIGHT}" rx="5" '
        f'fill="rgb(255,{shade},{shade})" stroke="gray"/>\n'
        f'<text x="{middle}" y="{y + 18}">{escape(function.name[-38:])}</text>\n'
        f'<text x="{middle}" y="{y + 35}">{function.weight:.1%}, itself {own:.1%}</text>\n'
    )
