"""The kinds of value that keys take: how each is checked, typed as a flag, and written back."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from jobterm.core.errors import BadInput
from jobterm.core.files import values
from jobterm.core.files.sweep import parse_sweep
from jobterm.core.job import DIRECT
from jobterm.core.schedulers import BACKENDS, BUILT_IN
from jobterm.core.spec import ANY_LOCK_FILE, Condition, Container, Pack, Warn
from jobterm.core.units import iso_moment, spell_duration, spell_size

Schema = Mapping[str, Any]


def _last(words: Sequence[str]) -> Any:
    return words[-1]


def _as_is(value: Any) -> Any:
    return list(value) if isinstance(value, tuple) else value


class Kind(NamedTuple):
    parse: Callable[[Any], Any]
    schema: Schema
    from_flag: Callable[[Sequence[str]], Any] = _last  # a flag's uses, as a file would hold them
    write: Callable[[Any], Any] = _as_is
    text: bool = False  # its placeholders are kept, and filled in when it is used


def _comma_lists(words: Sequence[str]) -> list[str]:
    return [part.strip() for word in words for part in _split_at_commas(word) if part.strip()]


def _split_at_commas(text: str) -> list[str]:
    """Split a list such as `[1,1],[2,2]` at the commas that are in no brackets or quotes."""
    cuts, opened = [-1], list[int]()
    for found in re.finditer(r"""(?<![^\s,=:(\[{])(?:"[^"]*"|'[^']*')|[][(){},]""", text):
        if found[0] == ",":
            cuts.append(found.start())
        elif found[0] in "([{":
            opened.append(len(cuts))
        elif found[0] in ")]}" and opened:
            del cuts[opened.pop() :]
    return [text[start + 1 : end] for start, end in zip(cuts, [*cuts[1:], None], strict=True)]


def _assignments(words: Sequence[str]) -> dict[str, str]:
    return dict(map(values.assignment, words))


def _option_flags(words: Sequence[str]) -> dict[str, str | bool]:
    pairs = (values.assignment(word if "=" in word else f"{word}=true") for word in words)
    return {name: {"true": True, "false": False}.get(value, value) for name, value in pairs}


def _axis_flags(words: Sequence[str]) -> dict[str, list[str]]:
    for word in words:
        if "=" not in word and re.search(r"[./*]", word):
            raise BadInput("expected NAME=VALUES; for a sheet or a file pattern, use --sweep-from")
    return {name: _comma_lists([axis]) for name, axis in _assignments(words).items()}


def _condition_flags(words: Sequence[str]) -> list[dict[str, str]]:
    """Read `log=a.log,matches=Done`. A comma parts fields only before a field's name."""
    before_field = rf",(?=(?:{'|'.join(Condition._fields)})=)"
    return [_assignments(re.split(before_field, word)) for word in words]


def _warn_flag(words: Sequence[str]) -> dict[str, str]:
    if "=" in words[-1]:
        return _assignments(words[-1].split(","))
    signal, at, before = words[-1].partition("@")
    if not at:
        raise BadInput(f"expected SIGNAL@TIME, such as USR1@5m, not {values.shown(words[-1])}")
    return {"signal": signal, "before": before}


def _given(record: Condition | Container) -> dict[str, Any]:
    fields = record._asdict().items()
    return {name: _as_is(value) for name, value in fields if value != record._field_defaults[name]}


def _write_conditions(conditions: Sequence[Condition]) -> list[dict[str, Any]]:
    return [_given(each) | ({"at": iso_moment(each.at)} if each.at else {}) for each in conditions]


def _write_warn(warn: Warn) -> dict[str, str]:
    return {"signal": warn.signal, "before": spell_duration(warn.before)}


def _pack(value: Any) -> Pack:
    given = value if isinstance(value, Mapping) else {"workers": value}
    readers = {"workers": values.positive, "slots": values.positive, "time": values.duration}
    return Pack(**values.fields_of(given, "{ workers = 4 }", readers))


def _pack_flag(words: Sequence[str]) -> Any:
    return _assignments(words[-1].split(",")) if "=" in words[-1] else words[-1]


def _write_pack(pack: Pack) -> dict[str, Any]:
    time = {"time": spell_duration(pack.time)} if pack.time else {}
    return {"workers": pack.workers, "slots": pack.slots, **time}


def one_or_list(item: Schema) -> Schema:
    return {"anyOf": [item, {"type": "array", "items": item}]}


def record(**fields: Schema) -> Schema:
    return {"type": "object", "properties": fields, "additionalProperties": False}


STRING: Schema = {"type": "string"}
SCALAR: Schema = {"type": ["string", "number", "boolean"]}
_COUNT: Schema = {"type": ["integer", "string"], "minimum": 0}
_SWITCH: Schema = {"type": ["boolean", "string"]}
_STRINGS = one_or_list(SCALAR)
_TABLE: Schema = {"type": "object"}
_CONDITION = record(
    gpu_free=one_or_list(_COUNT),
    log=STRING,
    matches=STRING,
    finished=_SWITCH,
    if_missing={"enum": ["wait", "start"]},
    file=STRING,
    pid_exit=_COUNT,
    at=STRING,
)
_CONTAINER = record(image=STRING, mounts=_STRINGS, args=_STRINGS, setup=_STRINGS)


def choice(*choices: str) -> Kind:
    return Kind(values.one_of(*choices), {"enum": list(choices)})


def _backend(value: Any) -> str:
    return str(value) if value in BACKENDS else values.one_of(*BACKENDS)(value)


def _members(value: Any) -> tuple[str, ...]:
    """Read a pool's members. Each is a machine, or MACHINE/BACKEND."""
    names = tuple(dict.fromkeys(_comma_lists([values.text(each) for each in values.listed(value)])))
    if not names:
        raise BadInput('name at least one machine, as in ["local", "box1"]')
    for name in names:
        machine, slash, backend = name.partition("/")
        values.host(machine)
        if slash:
            _backend(backend)
    return names


def _machines(value: Any) -> str:
    """Read one machine, which is empty for this one; or several, and join them by commas."""
    if value in ("", "local"):
        return ""
    names = _members(value) if isinstance(value, list | tuple) or "," in str(value) else [value]
    return ",".join(names) if names[1:] else "" if names[0] == "local" else values.host(names[0])


def _lock_file(value: Any) -> str:
    if isinstance(value, bool) or value in ("true", "false"):
        return ANY_LOCK_FILE if value in (True, "true") else ""
    return values.text(value)


BACKEND = Kind(_backend, {"enum": [DIRECT, *BUILT_IN]})
WORD = Kind(values.text, STRING)
WORDS = Kind(values.texts, _STRINGS, _comma_lists)
TAGS = Kind(values.tags, _STRINGS, _comma_lists)
TEXT = Kind(values.text, STRING, text=True)
TEXTS = Kind(values.texts, _STRINGS, list, text=True)
LINES = Kind(values.lines, _STRINGS, list, text=True)
COMMAND = Kind(values.command, _STRINGS, text=True)
COUNT = Kind(values.whole, _COUNT)
POSITIVE = Kind(values.positive, {**_COUNT, "minimum": 1})
SWITCH = Kind(values.switch, _SWITCH)
DURATION = Kind(values.duration, STRING, write=spell_duration)
SIZE = Kind(values.size, STRING, write=spell_size)
GPU_IDS = Kind(values.gpu_ids, one_or_list(_COUNT), list)
MACHINES = Kind(_machines, one_or_list(STRING))
LOCK_FILE = Kind(
    _lock_file, {"type": ["boolean", "string"]}, write=lambda name: name == ANY_LOCK_FILE or name
)
MEMBERS = Kind(_members, one_or_list(STRING))
HOSTS = Kind(lambda value: tuple(map(values.host, values.listed(value))), _STRINGS, _comma_lists)
VARIABLES = Kind(values.variables, _TABLE, _assignments, dict, text=True)
OPTIONS = Kind(values.options, _TABLE, _option_flags, dict, text=True)
SWEEP = Kind(parse_sweep, one_or_list(_TABLE), _axis_flags)
PACK = Kind(
    _pack,
    {"anyOf": [_COUNT, record(workers=_COUNT, slots=_COUNT, time=STRING)]},
    _pack_flag,
    _write_pack,
)
AFTER = Kind(values.after, _STRINGS, _comma_lists)
WARN = Kind(values.warn, record(signal=SCALAR, before=STRING), _warn_flag, _write_warn)
CONDITIONS = Kind(values.conditions, one_or_list(_CONDITION), _condition_flags, _write_conditions)
CONTAINERS = Kind(
    values.containers,
    one_or_list({"anyOf": [STRING, _CONTAINER]}),
    list,
    lambda containers: [_given(each) for each in containers],
    text=True,
)
PROGRESS = Kind(lambda value: values.log_pattern("progress", value), STRING)
METRICS = Kind(
    lambda value: tuple(values.log_pattern("metrics", each) for each in values.listed(value)),
    _STRINGS,
    list,
)
GOAL = Kind(values.goal, STRING)
FAIL_IF = Kind(values.metric_conditions, _STRINGS, list)
