"""The user's own regular expressions, from the `progress`, `metrics` and `wait_for` job keys."""

import math
import re
import time
from functools import lru_cache
from typing import TYPE_CHECKING

from jobterm.core.errors import BadInput

if TYPE_CHECKING:
    from regex import Match

# A pattern such as `.*x.*y` takes time that grows with a power of the line's length.
MAX_SEARCHED = 500
_MOST_CREDIT = 0.25  # seconds of CPU
_CREDIT_PER_CHARACTER = 4e-6
_EXAMPLES = {"progress": r"'chunk (\d+) of (\d+)'", "metrics": r"'score is (?P<score>\S+)'"}


class TimedPattern:
    """A pattern that earns time by the text that it is given, and is dropped once it runs out."""

    def __init__(self, text: str) -> None:
        import regex

        self.dropped = False
        self._compiled, self._credit = regex.compile(text), _MOST_CREDIT

    def find_all(self, line: str) -> "list[Match[str]]":
        if self.dropped:
            return []
        began = time.thread_time()
        try:
            found = list(self._compiled.finditer(line, timeout=2 * _MOST_CREDIT))
        except TimeoutError:
            found = []
        earned = (len(line) + 20) * _CREDIT_PER_CHARACTER - (time.thread_time() - began)
        self._credit = min(_MOST_CREDIT, self._credit + earned)
        self.dropped = self._credit < 0
        return found


# Shared, so that a sweep's thousand logs do not each pay to find that a pattern is slow.
timed_pattern = lru_cache(maxsize=256)(TimedPattern)


def too_slow(regex: str) -> str:
    return f"the pattern '{regex[:80]}' takes too long, and is dropped: use \\S+ or \\d+ for .*"


def check_pattern(kind: str, regex: str) -> None:
    """Refuse a pattern that cannot serve as its `kind`, "progress" or "metrics"."""
    problem = _problem(kind, regex)
    if problem:
        raise BadInput(f"The {kind} pattern '{regex}' {problem}. Example: {_EXAMPLES[kind]}")


def custom_progress(regex: str, line: str) -> tuple[float, float] | None:
    """Read how many are done and of how many. A percentage has a total of 100."""
    found = next(iter(timed_pattern(regex).find_all(line[:MAX_SEARCHED])), None)
    if not found:
        return None
    named = found.groupdict()
    if "done" in named and "total" in named:
        texts = [named["done"], named["total"]]
    elif "percent" in named:
        texts = [named["percent"], "100"]
    else:
        texts = [*found.groups(), "100", None][:2]
    done, total = map(_number, texts)
    if done is None or total is None or not math.isfinite(done + total):
        return None
    return done, total


def custom_metrics(regexes: tuple[str, ...], line: str) -> list[tuple[str, float, bool]]:
    values = []
    for regex in regexes:
        for found in timed_pattern(regex).find_all(line[:MAX_SEARCHED]):
            for name, text in _pairs(found):
                if name and (value := _number(text)) is not None:
                    values.append((name.strip()[:48], value, True))
    return values


def _pairs(found: "Match[str]") -> list[tuple[str | None, str | None]]:
    named = found.groupdict()
    if "name" in named and "value" in named:
        return [(named["name"], named["value"])]
    if named:
        return list(named.items())
    return [(found[1], found[2])] if found.re.groups == 2 else []


def _number(text: str | None) -> float | None:
    try:
        return float((text or "").replace(",", "").rstrip("%"))
    except ValueError:
        return None


def _problem(kind: str, regex: str) -> str:
    try:
        pattern = re.compile(regex)
    except (re.error, OverflowError, RecursionError) as error:
        return f"is not a regular expression: {error}"
    names = set(pattern.groupindex)
    if kind == "progress":
        if not ({"done", "total"} <= names or "percent" in names or pattern.groups in (1, 2)):
            return "needs two groups, for how many are done and the total, or one for a percentage"
    elif not names and pattern.groups != 2:
        return "needs a named group for each metric, or two groups: a name and a value"
    return ""
