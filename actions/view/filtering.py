"""The filter of the console and of `--where`, such as `resnet state:failed loss<0.5`."""

import math
import operator
import os
import re
from collections.abc import Callable, Iterable, Sequence

from jobterm.core import clock
from jobterm.core.arguments import arguments_of
from jobterm.core.errors import BadInput, did_you_mean
from jobterm.core.job import ACTIVE, STATES
from jobterm.core.rows import Row
from jobterm.core.units import parse_duration, parse_moment

Test = Callable[[Row], bool]

_FIELDS: dict[str, Callable[[Row], str]] = {
    "name": lambda row: row.name,
    "batch": lambda row: row.batch,
    "remote": lambda row: row.remote or "local",
    "backend": lambda row: row.backend,
    "host": lambda row: row.host,
    "note": lambda row: row.note,
    "commit": lambda row: row.commit,
}
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_COMPARISON = r"([\w./@-]+)(<=|>=|<|>|!=|==?)(.+)"


def parse_filter(text: str) -> Test | None:
    """Turn words that must all hold into a test; None if they leave every job in."""
    tests = [_word(word) for word in _words(text)]
    return (lambda row: all(test(row) for test in tests)) if tests else None


def matching(rows: Sequence[Row], text: str) -> list[Row]:
    """Keep the rows that a filter keeps, for a command that may go on to change them.

    So a slip that would keep every job, or quietly none, is refused.
    """
    test = parse_filter(text)
    if test is None:
        raise BadInput("the filter is empty: write one such as state:failed or 'loss<0.5'")
    for word in _words(text):
        _refuse_slip(word.lstrip("!"), rows)
    return list(filter(test, rows))


def _words(text: str) -> list[str]:
    words = re.sub(r"\s*(<=?|>=?|!=|==?)\s*", r"\1", text).split()
    return [word for word in words if word.strip("!")]


def _refuse_slip(word: str, rows: Sequence[Row]) -> None:
    field, colon, value = word.lower().partition(":")
    fields = [*_FIELDS, *_OWN_RULES]
    if colon and field in fields:
        if not value.strip(","):
            raise BadInput(f"the filter '{word}' needs a value after the colon")
    elif any(map(_text(word), rows)):
        return
    elif found := re.fullmatch(_COMPARISON, word):
        name, sign, value = found.groups()
        if sign in _ORDER and _number(value) is None:
            raise BadInput(f"the filter '{word}' needs a number after {sign}")
        if all(_value(row, name) is None for row in rows) and (
            hint := did_you_mean(name, _names(rows))
        ):
            raise BadInput(f"these jobs have no parameter or metric '{name}'.{hint}")
    elif colon and (hint := did_you_mean(field, fields)):
        raise BadInput(f"the filter has no field '{field}'.{hint}")


def _names(rows: Iterable[Row]) -> set[str]:
    return {name for row in rows for name in (*row.params, *row.metrics, *_settings(row))}


def _settings(row: Row) -> dict[str, str]:
    return dict(arguments_of(row.written_command or row.command).settings)


def _word(word: str) -> Test:
    if word.startswith("!"):
        test = _word(word[1:])
        return lambda row: not test(row)
    field, colon, value = word.lower().partition(":")
    if colon and field in _OWN_RULES:
        return _OWN_RULES[field](word.partition(":")[2])
    if colon and field in _FIELDS:
        return lambda row: value in _FIELDS[field](row).lower()
    if match := re.fullmatch(_COMPARISON, word):
        return _comparison(*match.groups())
    return _text(word)


def _text(word: str) -> Test:
    word = word.lower()
    return lambda row: (
        word in f"{row.ref} {row.scheduler_id} {row.label} {row.batch} {row.command}".lower()
        or word in f"{row.state} {row.reason} {row.note} {' '.join(row.tags)}".lower()
    )


def _state(value: str) -> Test:
    states: set[str] = set()
    for start in value.lower().rstrip(",").split(","):
        if not (found := [state for state in STATES if state.startswith(start)]):
            raise BadInput(f"There is no state '{start}'.{did_you_mean(start, STATES)}")
        states.update(found)
    return lambda row: row.state in states


def _tag(value: str) -> Test:
    wanted = set(filter(None, value.lower().split(",")))
    return lambda row: any(not wanted or tag.lower() in wanted for tag in row.tags)


def _project(value: str) -> Test:
    """Match a part of the project's name, or with a path such as `.`, the project there."""
    if not value.startswith((".", "/", "~")):
        part = str if "/" in value else os.path.basename
        return lambda row: value.lower() in part(row.project).lower()
    from functools import cache

    from jobterm.backends.project.root import find_project

    real = cache(os.path.realpath)
    wanted = real(find_project(os.path.expanduser(value)))
    return lambda row: bool(row.project) and real(row.project) == wanted


def _since(value: str) -> Test:
    """Match jobs that were launched, ran or ended in that time, or from that date on."""
    if re.match("[0-9]{4}-[0-9]{2}-", value):
        start = parse_moment(value, clock.now())
        return lambda row: row.state in ACTIVE or (row.ended or row.created) >= start
    try:
        span = parse_duration(value)
    except BadInput:
        raise BadInput("since: takes a time such as 12h or 7d, or a date as 2030-01-31") from None
    return lambda row: row.state in ACTIVE or (row.ended or row.created) >= clock.now() - span


_OWN_RULES = {"state": _state, "status": _state, "tag": _tag, "project": _project, "since": _since}


def _value(row: Row, name: str) -> str | float | None:
    found = row.params.get(name, row.metrics.get(name))
    if found is not None:
        return found
    command = row.written_command or row.command
    return arguments_of(command).settings.get(name) if name in command else None


def _comparison(name: str, sign: str, value: str) -> Test:
    wanted, as_text = _number(value), _text(f"{name}{sign}{value}")

    def test(row: Row) -> bool:
        found = _value(row, name)
        if found is None:
            return as_text(row)
        number = _number(found)
        if number is None or wanted is None:
            return sign not in _ORDER and (found == value) != (sign == "!=")
        if sign in _ORDER:
            return bool(_ORDER[sign](number, wanted))
        equal = number == wanted or (math.isnan(number) and math.isnan(wanted))
        return equal != (sign == "!=")

    return test


def _number(value: str | float) -> float | None:
    try:
        return float(value)
    except ValueError:
        return None
