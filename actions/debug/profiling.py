"""What the profiler left: the top functions, and the call graph as a picture."""

import glob
import os
import pstats
import subprocess
from contextlib import suppress
from typing import Any, NamedTuple

import gprof2dot

_FUNCTIONS_SHOWN = 15
_LEAST_SHARE, _MOST_DRAWN = 0.01, 60


class Function(NamedTuple):
    own: float  # seconds
    total: float
    calls: int
    name: str


class Profile(NamedTuple):
    top: list[Function]
    data: str  # for pstats and its viewers
    graph: str  # in Graphviz's language
    picture: str  # empty if Graphviz did not draw it


def read_profile(folder: str, run_dir: str) -> Profile | None:
    """Read all of the job's Python processes as one. None if none of them left anything."""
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
        picture = ""
    functions = [
        Function(own, total, calls, f"{name} ({os.path.basename(file)}:{line})" if line else name)
        for (file, line, name), (_, calls, own, total, _) in stats.stats.items()
    ]
    return Profile(sorted(functions, reverse=True)[:_FUNCTIONS_SHOWN], data, graph, picture)


def _least_share(data: str) -> float:
    """Find the share of time that a function needs to be drawn, as a whole framework is too big."""
    functions = gprof2dot.PstatsParser(data).parse().functions.values()
    shares = sorted((each[gprof2dot.TOTAL_TIME_RATIO] for each in functions), reverse=True)
    return float(max([_LEAST_SHARE, *shares[_MOST_DRAWN : _MOST_DRAWN + 1]]))
