"""Checking the job keys whose values have parts of their own."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from jobterm.core import clock
from jobterm.core.errors import BadInput
from jobterm.core.files import values
from jobterm.core.files.document import check_known
from jobterm.core.mounts import parse_mount
from jobterm.core.spec import Condition, Container, Warn
from jobterm.core.units import parse_moment

_CONDITION_KINDS = ("gpu_free", "log", "file", "pid_exit", "at")


def _fields(value: Any, example: str, checks: Mapping[str, Callable[[Any], Any]]) -> dict[str, Any]:
    fields = {}
    for name, each in values.table(value, example).items():
        check_known(name, checks)
        fields[name] = checks[name](each)
    return fields


def command(value: Any) -> str | tuple[str, ...]:
    parsed = values.texts(value) if isinstance(value, list | tuple) else values.text(value)
    if not parsed or not "".join(parsed[:1] if isinstance(parsed, tuple) else parsed).strip():
        raise BadInput('it is empty: write ["python", "train.py"] or "python train.py"')
    return parsed


def warn(value: Any) -> Warn:
    checks = {"signal": values.signal_name, "before": values.duration}
    parsed = Warn(**_fields(value, '{ signal = "USR1", before = "5m" }', checks))
    if parsed.signal in ("KILL", "STOP", "CHLD"):
        raise BadInput(f"a job cannot be warned by {parsed.signal}: use USR1, USR2, INT or TERM")
    return parsed


def conditions(value: Any) -> tuple[Condition, ...]:
    return tuple(map(_condition, values.listed(value)))


def _condition(value: Any) -> Condition:
    checks: dict[str, Callable[[Any], Any]] = {
        "gpu_free": values.gpu_ids,
        "log": values.text,
        "matches": _regex,
        "finished": values.switch,
        "if_missing": values.one_of("wait", "start"),
        "file": values.text,
        "pid_exit": lambda pid: values.whole(pid, 1, 2**31 - 1),
        "at": lambda moment: parse_moment(values.text(moment), clock.now()),
    }
    given = _fields(value, "{ gpu_free = [1] }", checks)
    if sum(bool(given.get(kind)) for kind in _CONDITION_KINDS) != 1:
        raise BadInput(f"each condition needs exactly one of {', '.join(_CONDITION_KINDS)}")
    condition = Condition(**given)
    if condition.log and bool(condition.matches) == condition.finished:
        raise BadInput('a `log` condition needs either matches = "text" or finished = true')
    if not condition.log and given.keys() & {"matches", "finished", "if_missing"}:
        raise BadInput("`matches`, `finished` and `if_missing` belong to a `log` condition")
    return condition


def _regex(value: Any) -> str:
    regex = values.text(value)
    try:
        re.compile(regex)
    except (re.error, OverflowError, RecursionError) as error:
        raise BadInput(f"'{regex}' is not a regular expression ({error}): escape it") from None
    return regex


def containers(value: Any) -> tuple[Container, ...]:
    checks: dict[str, Callable[[Any], Any]] = {
        "image": values.text,
        "mounts": values.texts,
        "args": values.texts,
        "setup": values.lines,
    }
    tables = [
        each if isinstance(each, Mapping) else {"image": each} for each in values.listed(value)
    ]
    parsed = tuple(Container(**_fields(each, '{ image = "..." }', checks)) for each in tables)
    if not all(each.image and not each.image.startswith("-") for each in parsed):
        raise BadInput("each container needs an image, and its name cannot start with -")
    for each in parsed:
        for mount in each.mounts:
            parse_mount(mount)
    if any(each.image == "none" for each in parsed[:-1]):
        raise BadInput('"none" always works, so it must come last')
    return parsed


def log_pattern(kind: str, value: Any) -> str:
    from jobterm.core.logs.patterns import check_pattern

    check_pattern(kind, values.text(value))
    return values.text(value)


def after(value: Any) -> tuple[str | int, ...]:
    return tuple(
        int(each) if re.fullmatch("[0-9]{1,12}", each) else each for each in values.texts(value)
    )
