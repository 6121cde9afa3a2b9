"""The orders that a pane can be given."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from jobterm.core import clock
from jobterm.core.job import STATES
from jobterm.core.rows import Row


class Sorting(NamedTuple):
    name: str
    key: Callable[[Row], Any]


def sortings(metrics: Iterable[str]) -> list[Sorting]:
    return [
        Sorting("newest", lambda row: -(row.ended or row.created)),
        Sorting("oldest", lambda row: row.ended or row.created),
        Sorting("name", lambda row: row.label.lower()),
        Sorting("state", lambda row: STATES.index(row.state)),
        Sorting("longest", lambda row: -row.run_time(clock.now())),
        *(
            Sorting(f"{end} {metric}", partial(_by_metric, metric, sign))
            for metric in metrics
            for end, sign in (("lowest", 1), ("highest", -1))
        ),
    ]


def _by_metric(metric: str, sign: int, row: Row) -> float:
    """Rank a job by a metric. Those without a value come last, either way."""
    value = row.metrics.get(metric, math.nan)
    return math.inf if math.isnan(value) else sign * value
