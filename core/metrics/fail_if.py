"""The conditions of `fail_if`, such as `loss=nan` or `val_loss>5 step>1000`."""

import math
import operator
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from jobterm.core.errors import BadInput
from jobterm.core.metrics.goal import plain_name

STEP = "step"
_SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Comparison(NamedTuple):
    name: str  # as `plain_name` spells it
    sign: str
    limit: float

    def holds(self, value: float) -> bool:
        if math.isnan(self.limit):
            return not math.isfinite(value)  # a loss diverges to either
        return bool(_SIGNS.get(self.sign, operator.eq)(value, self.limit))


@lru_cache(64)
def parse_condition(text: str) -> tuple[Comparison, ...]:
    """Read comparisons that must all hold."""
    found = tuple(map(_comparison, re.sub(r"\s*([<>=]=?)\s*", r"\1", text).split()))
    if all(each.name == STEP for each in found):
        raise BadInput(f"'{text}' names no metric: write it like loss=nan or val_loss>5")
    return found


def _comparison(word: str) -> Comparison:
    match = re.fullmatch(r"([^<>=!]+)([<>=]=?)(.+)", word)
    try:
        limit = float(match[3] if match else "")
    except ValueError:
        problem = f"expected a metric and a number, such as loss=nan or val_loss>5, not '{word}'"
        raise BadInput(f"{problem}. Spaces join conditions that must all hold") from None
    assert match
    if math.isnan(limit) and match[2] in _SIGNS:
        raise BadInput(f"'{word}' can never hold: write {match[1]}=nan")
    return Comparison(plain_name(match[1]), match[2], limit)


def broken(condition: str, values: Mapping[str, float]) -> str:
    """Say why a job fails, if the condition holds of these values and their `step`."""
    parts = parse_condition(condition)
    if not all(each.name in values and each.holds(values[each.name]) for each in parts):
        return ""
    names = dict.fromkeys(each.name for each in parts if each.name != STEP)
    said = ", ".join(f"{name} was {values[name]:.4g}" for name in names)
    return f"fail_if {condition}: {said} at step {values[STEP]:.10g}"
