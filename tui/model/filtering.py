"""The filter, such as `resnet state:failed loss<0.5`, and the orders that a pane can be given."""

import math
import operator
import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from jobterm.core import clock
from jobterm.core.errors import BadInput, did_you_mean
from jobterm.core.job import STATES
from jobterm.core.rows import Row

Test = Callable[[Row], bool]

_FIELDS: dict[str, Callable[[Row], str]] = {
    "name": lambda row: row.name,
    "batch": lambda row: row.batch,
    "remote": lambda row: row.remote or "local",
    "backend": lambda row: row.backend,
    "host": lambda row: row.host,
}
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def parse_filter(text: str) -> Test | None:
    """Turn words that must all hold into a test; None if they leave every job in."""
    words = re.sub(r"\s*(<=?|>=?|=)\s*", r"\1", text).split()
    tests = [_word(word) for word in words if word != "!"]
    return (lambda row: all(test(row) for test in tests)) if tests else None


def _word(word: str) -> Test:
    if word.startswith("!"):
        test = _word(word[1:])
        return lambda row: not test(row)
    field, colon, value = word.lower().partition(":")
    if colon and field in ("state", "status"):
        return _state(value)
    if colon and field in _FIELDS:
        return lambda row: value in _FIELDS[field](row).lower()
    if match := re.fullmatch(r"([\w./-]+)(<=|>=|<|>|=)(.+)", word):
        return _comparison(*match.groups())
    return _text(word)


def _text(word: str) -> Test:
    word = word.lower()
    return lambda row: (
        word in f"{row.ref} {row.scheduler_id} {row.label} {row.batch} {row.command}".lower()
        or word in f"{row.state} {row.reason}".lower()
    )


def _state(value: str) -> Test:
    states: set[str] = set()
    for start in value.rstrip(",").split(","):
        if not (found := [state for state in STATES if state.startswith(start)]):
            raise BadInput(f"There is no state '{start}'.{did_you_mean(start, STATES)}")
        states.update(found)
    return lambda row: row.state in states


def _comparison(name: str, sign: str, value: str) -> Test:
    wanted, as_text = _number(value), _text(f"{name}{sign}{value}")

    def test(row: Row) -> bool:
        found = row.params.get(name, row.metrics.get(name))
        if found is None:
            return as_text(row)
        number = _number(found)
        if number is None or wanted is None:
            return sign == "=" and found == value
        return bool(_ORDER.get(sign, operator.eq)(number, wanted))

    return test


def _number(value: str | float) -> float | None:
    try:
        return float(value)
    except ValueError:
        return None


class Sorting(NamedTuple):
    name: str
    key: Callable[[Row], Any]


def sortings(metrics: Iterable[str]) -> list[Sorting]:
    return [
        Sorting("newest", lambda row: -(row.ended or row.created)),
        Sorting("oldest", lambda row: row.ended or row.created),
        Sorting("name", lambda row: row.label.lower()),
        Sorting("state", lambda row: STATES.index(row.state)),
        Sorting("longest", lambda row: -_run_time(row)),
        *(
            Sorting(f"{end} {metric}", partial(_by_metric, metric, sign))
            for metric in metrics
            for end, sign in (("lowest", 1), ("highest", -1))
        ),
    ]


def _run_time(row: Row) -> float:
    return (row.ended or clock.now()) - row.started if row.started else 0


def _by_metric(metric: str, sign: int, row: Row) -> float:
    """Rank a job by a metric. Those without a value come last, either way."""
    value = row.metrics.get(metric, math.nan)
    return math.inf if math.isnan(value) else sign * value
