"""A job as TOML. Fields at their default are left out, and a later release's are kept."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache, partial
from itertools import compress
from operator import is_not
from types import NoneType
from typing import Any, Literal, get_args, get_origin

from jobterm.core.errors import ActionFailed
from jobterm.core.job import STATES, Job, Place
from jobterm.core.spec import Spec

FORMAT = 2
_RENAMED = {"rank": "queue_order", "twin_ids": "duplicate_ids", "offered": "submit_attempted"}
Reader = Callable[[Any], Any]
FieldPath = tuple[Any, ...]  # names of fields, and for an item of a list, its `_identity`
_PLAIN: dict[Any, tuple[type, ...]] = {
    int: (int,),
    float: (int, float),
    bool: (bool,),
    Any: (object,),
}
# TOML holds only UTF-8, and a command may not be: its stray bytes go in private-use characters.
_HIDE = {0xDC00 + byte: 0x10FE00 + byte for byte in range(0x80, 0x100)}
_REVEAL = {hidden: stray for stray, hidden in _HIDE.items()}
_HIDDEN = "[\U0010fe80-\U0010feff]"

_SHARED = ("spec", "place")
# The last line shows that the file is whole: TOML cut at a line's end still parses.
_END = b"\n# end\n"
_NEW_LINE = ord("\n")
_last_encoded = (Spec(), Place(), b"")
_last_fields: dict[str, dict[str, tuple[object, bytes]]] = {}


class NewerFormat(ActionFailed):
    def __init__(self, where: str, found: int) -> None:
        super().__init__(
            f"{where} is in format {found}, and this jobterm reads up to {FORMAT}. "
            "Nothing was changed; upgrade jobterm."
        )


def to_table(record: Any, without: tuple[str, ...] = ()) -> dict[str, Any]:
    defaults = record._field_defaults
    touched = compress(record._fields, map(is_not, record, _blank(record.__class__)))  # is quick
    return {
        name: plain(value) if isinstance(value, tuple) else value
        for name in touched
        if name not in without and (value := getattr(record, name)) != defaults[name]
    }


@cache
def _blank(kind: Any) -> Any:
    return kind()


def plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return to_table(value) if hasattr(value, "_fields") else [plain(item) for item in value]
    return value


def from_table(kind: Any, table: Mapping[str, Any]) -> Any:
    """Build a record, checking each value against its field: files are mended by hand."""
    return kind(**_fields(kind, table))


def _fields(kind: Any, table: Mapping[str, Any]) -> dict[str, Any]:
    readers, fields = _readers(kind), {}
    for name, value in table.items():
        try:
            fields[name] = readers[name](value)
        except (KeyError, TypeError, AttributeError):
            raise ValueError(f"unexpected value for '{name}'") from None
    return fields


@cache
def _readers(record: Any) -> dict[str, Reader]:
    return {name: _reader(kind) for name, kind in record.__annotations__.items()}


@cache
def _reader(kind: Any) -> Reader:
    """Make the reader of one kind of value. It raises TypeError for another kind."""
    origin, parts = get_origin(kind), [each for each in get_args(kind) if each is not NoneType]
    if hasattr(kind, "_fields"):
        return partial(from_table, kind)
    if origin is tuple:
        item = _reader(parts[0])
        return lambda value: tuple(map(item, _checked((list,), value)))
    if origin is Mapping:
        item = _reader(parts[1])
        return lambda value: {_text(name): item(each) for name, each in value.items()}
    if origin is Literal or not parts:
        return partial(_checked, _PLAIN[kind]) if kind in _PLAIN else _text
    return _reader(parts[0]) if len(parts) == 1 else partial(_either, *map(_reader, parts))


def _checked(kinds: tuple[type, ...], value: Any) -> Any:
    if not isinstance(value, kinds):
        raise TypeError
    return value


@lru_cache(maxsize=256)
def _text(value: Any) -> Any:
    """Check a string, and return the one that the jobs read before it have, to hold it once."""
    return _checked((str,), value)


def _either(first: Reader, second: Reader, value: Any) -> Any:
    try:
        return first(value)
    except TypeError:
        return second(value)


@cache
def _inner_records(record: Any) -> dict[str, Any]:
    """Map each field to the kind of record that it holds one or several of."""
    return {
        name: inner
        for name, kind in record.__annotations__.items()
        for inner in (kind, *get_args(kind))
        if hasattr(inner, "_fields")
    }


def _pop_unknown(record: Any, table: dict[str, Any]) -> Iterator[tuple[FieldPath, Any]]:
    """Take out of the table each field that this release does not have, at any depth."""
    known = _readers(record)
    for name in [name for name in table if name not in known or name == "unknown"]:
        yield (name,), table.pop(name)
    for name, inner in _inner_records(record).items():
        value = table.get(name)
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict) and (found := list(_pop_unknown(inner, item))):
                where = (name,) if item is value else (name, _identity(item))
                yield from (((*where, *path), each) for path, each in found)


def _identity(item: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return what tells an item of a list from the others.

    An attempt stays the same one as it changes. Any other item is the same only while equal.
    """
    return {name: item[name] for name in ("number", "token") if name in item} or dict(item)


def _restore_unknown(table: dict[str, Any], unknown: tuple[Any, ...]) -> None:
    """Put fields back where they were found, unless that record has gone since."""
    places = [(_find(table, path[:-1]), path[-1], value) for path, value in unknown]
    for record, name, value in places:
        if record is not None:
            record[name] = value


def _find(node: Any, path: FieldPath) -> Any:
    if node is None or not path:
        return node
    if isinstance(node, list):
        return _find(next((item for item in node if _identity(item) == path[0]), None), path[1:])
    return _find(node.get(path[0]), path[1:])


def dump_toml(table: Mapping[str, Any]) -> bytes:
    import tomli_w

    text = tomli_w.dumps(table)
    if text.isascii():
        return text.encode()
    return re.sub(_HIDDEN, _as_stray_bytes, text).translate(_HIDE).encode(errors="replace")


def _as_stray_bytes(character: re.Match[str]) -> str:
    """Escape one of the private-use characters itself, so it reaches the command unchanged."""
    return character[0].encode().decode("ascii", "surrogateescape")


def encode(job: Job) -> bytes:
    """Write a job's file. It ends in `spec` and `place`, which a sweep's jobs share."""
    table = {"format": FORMAT, "state": job.state, **to_table(job, () if job.unknown else _SHARED)}
    if table.pop("unknown", None):
        _restore_unknown(table, job.unknown)
        return dump_toml(table) + _END
    attempts = table.pop("attempts", ())
    parts = [dump_like_last(table), *map(_encode_attempt, attempts)]
    return b"".join([*parts, _encode_shared(job.spec, job.place), _END])


def _encode_attempt(table: Mapping[str, Any]) -> bytes:
    return b"\n[[attempts]]\n" + dump_like_last(table, "attempts")


def dump_like_last(table: Mapping[str, Any], inside: str = "") -> bytes:
    """Write a table, reusing the TOML of each field that is as it was the last time.

    `inside` names the table whose heading precedes it. Most of a sweep's fields are the same.
    """
    lines, tables, last_of = list[bytes](), list[bytes](), _last_fields.setdefault(inside, {})
    for name, value in table.items():
        last = last_of.get(name)
        if last is None or not (last[0] is value or _is_same(last[0], value)):
            kept = value.copy() if type(value) is dict else value
            last = last_of[name] = kept, _dump_field(name, value, inside)
        (tables if last[1][0] == _NEW_LINE else lines).append(last[1])
    return b"".join(lines + tables)


def _is_same(one: object, other: object) -> bool:
    """Be stricter than `==`, for which 1, 1.0 and True are one, and a table has no order."""
    return one == other and repr(one) == repr(other)


def _dump_field(name: str, value: Any, inside: str) -> bytes:
    """Write one field. A table, which must come after all the others, begins with a blank line."""
    text = dump_toml({name: value})
    if not text.startswith(b"["):
        return text
    return b"\n" + (dump_toml({inside: {name: value}}) if inside else text)


def _encode_shared(spec: Spec, place: Place) -> bytes:
    global _last_encoded
    last = _last_encoded
    if last[0] is not spec or last[1] != place:  # equal specs may differ in the order of `env`
        tables = {"spec": to_table(spec), "place": to_table(place)}
        text = dump_toml({name: table for name, table in tables.items() if table})
        last = _last_encoded = (spec, place, b"\n" + text)
    return last[2]


def _from_format_1(table: dict[str, Any]) -> None:
    """Give the fields of a job of format 1 the names that they have now."""
    attempts = table.get("attempts")
    for record in (table, *(attempts if isinstance(attempts, list) else ())):
        for old in _RENAMED.keys() & record.keys() if isinstance(record, dict) else ():
            record[_RENAMED[old]] = record.pop(old)


def job_from(table: dict[str, Any]) -> Job:
    """Build a job from its fields, keeping those of a later release."""
    unknown = tuple(_pop_unknown(Job, table))
    job: Job = from_table(Job, table)
    return job._replace(unknown=unknown) if unknown else job


def decode(data: bytes, where: str) -> Job:
    """Read a job file of this format or an earlier one. Raises ValueError if it is not whole."""
    if job := _decode_as_written(data):
        return _checked_job(job)
    table = _parsed(data)
    version = table.pop("format", None)
    if isinstance(version, int) and version > FORMAT:
        raise NewerFormat(where, version)
    if version not in (1, FORMAT) or not data.rstrip().endswith(b"# end"):
        raise ValueError("it is cut short")
    if version == 1:
        _from_format_1(table)
    # No release added to format 1, so there a field that is not known is a typing mistake.
    return _checked_job(job_from(table) if version > 1 else from_table(Job, table))


def _parsed(data: bytes) -> dict[str, Any]:
    import tomli

    return tomli.loads(data.decode() if data.isascii() else data.decode().translate(_REVEAL))


def _decode_as_written(data: bytes) -> Job | None:
    """Read a file that is as `encode` left it, parsing only once what a sweep's jobs share."""
    at = data.find(b"\n[spec]\n")
    if at < 0 or not data.endswith(_END) or data.find(b"\n[[attempts]]", at) > 0:
        return None
    try:
        shared, own = _decode_shared(data[at:]), _parsed(data[:at])
        if own.pop("format", None) != FORMAT or not own.keys().isdisjoint((*_SHARED, "unknown")):
            return None
        return Job(**_fields(Job, own), **shared)
    except ValueError:  # the whole file is read to tell what is wrong, or new
        return None


@lru_cache(maxsize=16)
def _decode_shared(data: bytes) -> dict[str, Any]:
    fields = _fields(Job, _parsed(data))
    if fields.keys() - _SHARED:
        raise ValueError("it holds more")
    return fields


def _checked_job(job: Job) -> Job:
    if job.state not in STATES or not (job.backend and job.id and job.attempts):
        raise ValueError("its state, backend, id or attempts are wrong")
    if not job.params.keys() >= set(job.axes):
        raise ValueError("an axis is not among its params")
    return job
