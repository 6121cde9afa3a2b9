"""Checking values from a file or a flag, plain or with parts. BadInput gives the fix."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from jobterm.core import clock
from jobterm.core.errors import BadInput, did_you_mean
from jobterm.core.files.document import check_known
from jobterm.core.spec import Condition, Container, Warn, parse_mount
from jobterm.core.units import parse_duration, parse_moment, parse_size

_MAX_COUNT = 1_000_000
_MAX_SECONDS = 10 * 365 * 86400
_CONDITION_KINDS = ("gpu_free", "log", "file", "pid_exit", "at")


def shown(value: Any) -> str:
    return repr(value)[:80]


def scalar(value: Any) -> str:
    """Return any single value, spelled as it was written."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, dict | list | tuple):
        raise BadInput(f"expected one value, not {shown(value)}")
    spelled = str(value)
    if "\0" in spelled:
        raise BadInput("a value cannot hold a NUL character")
    return spelled


def text(value: Any) -> str:
    if isinstance(value, bool):
        raise BadInput(f"expected text in quotes, not {scalar(value)}")
    return scalar(value)


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def texts(value: Any) -> tuple[str, ...]:
    return tuple(map(scalar, listed(value)))


def tags(value: Any) -> tuple[str, ...]:
    """Read tags. Those that differ only in case are one."""
    found: dict[str, str] = {}
    for tag in filter(None, map(str.strip, texts(value))):
        if len(tag) > 60 or not tag.isprintable() or " " in tag or "," in tag:
            raise BadInput(f"a tag is one word of up to 60 characters, not {shown(tag)}")
        found.setdefault(tag.lower(), tag)
    return tuple(found.values())


def lines(value: Any) -> str:
    return "\n".join(texts(value))


def whole(value: Any, least: int = 0, most: int = _MAX_COUNT) -> int:
    spelled = scalar(value).strip()
    if not re.fullmatch("[0-9]{1,12}", spelled) or not least <= int(spelled) <= most:
        raise BadInput(f"expected a whole number from {least} to {most}, not {shown(value)}")
    return int(spelled)


def positive(value: Any) -> int:
    return whole(value, 1)


def switch(value: Any) -> bool:
    if scalar(value) not in ("true", "false"):
        raise BadInput(f"expected true or false, not {shown(value)}")
    return scalar(value) == "true"


def duration(value: Any) -> float:
    seconds = parse_duration(text(value))
    if not 0 < seconds <= _MAX_SECONDS:
        raise BadInput(f"{shown(value)} is not between zero and ten years; leave it out for none")
    return seconds


def size(value: Any) -> int:
    mib = parse_size(text(value))
    if not mib:
        raise BadInput("a size cannot be zero; leave it out for none")
    return mib


def gpu_ids(value: Any) -> tuple[int, ...]:
    words = [word for item in texts(value) for word in item.split(",") if word.strip()]
    ids = tuple(whole(word, most=4095) for word in words)
    if len(set(ids)) < len(ids):
        raise BadInput(f"a GPU is named twice in {list(ids)}")
    return ids


def one_of(*choices: str) -> Callable[[Any], str]:
    def check(value: Any) -> str:
        if value not in choices:
            hint = did_you_mean(str(value), choices)
            raise BadInput(f"expected one of {', '.join(choices)}, not {shown(value)}.{hint}")
        return str(value)

    return check


def table(value: Any, example: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise BadInput(f"expected a table such as {example}, not {shown(value)}")
    return value


def flattened(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Turn nested tables into dotted names, since TOML reads `model.lr = 1` as two tables."""
    flat = {}
    for name, value in nested.items():
        if isinstance(value, Mapping):
            flat.update(flattened(value, f"{prefix}{name}."))
        else:
            flat[prefix + name] = value
    return flat


def variables(value: Any) -> dict[str, str]:
    given = table(value, '{ NAME = "value" }')
    for name in given:
        if not (name.isascii() and name.isidentifier()):
            raise BadInput(f"{shown(name)} cannot name a variable: use letters, digits and _")
    return {name: scalar(each) for name, each in given.items()}


def options(value: Any) -> dict[str, str | bool]:
    """Check a scheduler's own options. No name may start another option or line."""
    given = flattened(table(value, '{ partition = "gpu" }'))
    for name in given:
        if not re.fullmatch(r"(?:--|\+)?[A-Za-z][A-Za-z0-9_.-]*", name):
            raise BadInput(f"{shown(name)} is not the name of an option")
    return {
        name.removeprefix("--"): each if isinstance(each, bool) else scalar(each)
        for name, each in given.items()
    }


def signal_name(value: Any) -> str:
    import signal

    names = {each.name[3:]: each.value for each in signal.Signals}
    spelled = text(value).upper().removeprefix("SIG")
    name = next((name for name, number in names.items() if str(number) == spelled), spelled)
    if name not in names:
        raise BadInput(f"{shown(value)} is not a signal: use a name such as TERM, INT or USR1")
    return name


def host(value: Any) -> str:
    name = text(value)
    if not re.fullmatch(r"[\w\[][\w.@:%+\[\]-]*", name):
        usual = "use a name from ~/.ssh/config, or user@host"
        fix = "give the scheduler apart, as `backend`" if re.fullmatch(r"\S+/\w+", name) else usual
        raise BadInput(f"{shown(name)} is not a host: {fix}")
    return name


def assignment(word: str) -> tuple[str, str]:
    name, equals, value = word.partition("=")
    if not (name and equals):
        raise BadInput(f"expected NAME=VALUE, not {shown(word)}")
    return name, value


def fields_of(
    value: Any, example: str, checks: Mapping[str, Callable[[Any], Any]]
) -> dict[str, Any]:
    """Read a table, each of its entries by the check of that name."""
    fields = {}
    for name, each in table(value, example).items():
        check_known(name, checks)
        fields[name] = checks[name](each)
    return fields


def command(value: Any) -> str | tuple[str, ...]:
    parsed = texts(value) if isinstance(value, list | tuple) else text(value)
    if not parsed or not "".join(parsed[:1] if isinstance(parsed, tuple) else parsed).strip():
        raise BadInput('it is empty: write ["python", "train.py"] or "python train.py"')
    return parsed


def warn(value: Any) -> Warn:
    checks = {"signal": signal_name, "before": duration}
    parsed = Warn(**fields_of(value, '{ signal = "USR1", before = "5m" }', checks))
    if parsed.signal in ("KILL", "STOP", "CHLD"):
        raise BadInput(f"a job cannot be warned by {parsed.signal}: use USR1, USR2, INT or TERM")
    return parsed


def conditions(value: Any) -> tuple[Condition, ...]:
    return tuple(map(_condition, listed(value)))


def _condition(value: Any) -> Condition:
    checks: dict[str, Callable[[Any], Any]] = {
        "gpu_free": gpu_ids,
        "log": text,
        "matches": _regex,
        "finished": switch,
        "if_missing": one_of("wait", "start"),
        "file": text,
        "pid_exit": lambda pid: whole(pid, 1, 2**31 - 1),
        "at": lambda moment: parse_moment(text(moment), clock.now()),
    }
    given = fields_of(value, "{ gpu_free = [1] }", checks)
    if sum(bool(given.get(kind)) for kind in _CONDITION_KINDS) != 1:
        raise BadInput(f"each condition needs exactly one of {', '.join(_CONDITION_KINDS)}")
    condition = Condition(**given)
    if condition.log and bool(condition.matches) == condition.finished:
        raise BadInput('a `log` condition needs either matches = "text" or finished = true')
    if not condition.log and given.keys() & {"matches", "finished", "if_missing"}:
        raise BadInput("`matches`, `finished` and `if_missing` belong to a `log` condition")
    return condition


def _regex(value: Any) -> str:
    regex = text(value)
    try:
        re.compile(regex)
    except (re.error, OverflowError, RecursionError) as error:
        raise BadInput(f"'{regex}' is not a regular expression ({error}): escape it") from None
    return regex


def containers(value: Any) -> tuple[Container, ...]:
    checks: dict[str, Callable[[Any], Any]] = {
        "image": text,
        "mounts": texts,
        "args": texts,
        "setup": lines,
    }
    tables = [each if isinstance(each, Mapping) else {"image": each} for each in listed(value)]
    parsed = tuple(Container(**fields_of(each, '{ image = "..." }', checks)) for each in tables)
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

    check_pattern(kind, text(value))
    return text(value)


def goal(value: Any) -> str:
    from jobterm.core.metrics.goal import parse_goal

    return str(parse_goal(text(value)))


def metric_conditions(value: Any) -> tuple[str, ...]:
    from jobterm.core.metrics.fail_if import parse_condition

    for each in texts(value):
        parse_condition(each)
    return texts(value)


def after(value: Any) -> tuple[str | int, ...]:
    return tuple(int(each) if re.fullmatch("[0-9]{1,12}", each) else each for each in texts(value))
