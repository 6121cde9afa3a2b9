"""The user's own regular expressions, from the `progress` and `metrics` job keys."""

import math
import re
from collections.abc import Iterator
from typing import Any

from jobterm.core.errors import BadInput

# A pattern such as `.*x.*y` takes time that grows with a power of the line's length.
MAX_SEARCHED = 500
_EXAMPLES = {"progress": r"'chunk (\d+) of (\d+)'", "metrics": r"'score is (?P<score>\S+)'"}


def check_pattern(kind: str, regex: str) -> None:
    """`kind` is "progress" or "metrics"."""
    problem = _problem(kind, regex)
    if problem:
        raise BadInput(f"The {kind} pattern '{regex}' {problem}. Example: {_EXAMPLES[kind]}")


def custom_progress(regex: str, line: str) -> tuple[float, float] | None:
    """How many are done and of how many; a total of 100 where the pattern finds a percentage."""
    found = re.search(regex, line[:MAX_SEARCHED])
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
        for found in re.finditer(regex, line[:MAX_SEARCHED]):
            for name, text in _pairs(found):
                if name and (value := _number(text)) is not None:
                    values.append((name.strip()[:48], value, True))
    return values


def _pairs(found: re.Match[str]) -> list[tuple[str | None, str | None]]:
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
    return slowness(regex)


def slowness(regex: str) -> str:
    """Why some line could keep this valid pattern busy for good, or nothing."""
    from importlib import import_module

    tree = import_module("re._parser").parse(regex)
    bodies = list(_repeated(tree))
    if any(_is_ambiguous(body) for body in bodies):
        return "repeats a repetition, as (a+)+ does, which can take hours on one line: repeat once"
    if sum(str(body[0][0]) == "ANY" for body in bodies if len(body) == 1) > 3:
        return "has more than three of .* and .+, which is slow on a long line: use \\S+ or \\d+"
    return ""


def _nodes(tree: Any) -> Iterator[tuple[str, Any]]:
    """Every node of a parsed pattern, at any depth."""
    for operator, argument in tree:
        yield str(operator), argument
        parts = argument if isinstance(argument, tuple) else (argument,)
        for part in parts:
            for child in part if isinstance(part, list) else (part,):
                if hasattr(child, "getwidth"):
                    yield from _nodes(child)


def _repeated(tree: Any) -> Iterator[Any]:
    for operator, argument in _nodes(tree):
        if operator in ("MAX_REPEAT", "MIN_REPEAT") and argument[1] > 4:
            yield argument[2]


def _is_ambiguous(body: Any) -> bool:
    """Whether a repeated part can split the same text in several ways."""
    shortest, longest = body.getwidth()
    return bool(shortest != longest) or any(operator == "BRANCH" for operator, _ in _nodes(body))
