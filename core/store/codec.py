"""A job as TOML. Fields at their default are left out."""

import re
from collections.abc import Callable, Mapping
from functools import cache, partial
from itertools import compress
from operator import is_not
from types import NoneType
from typing import Any, Literal, get_args, get_origin

from jobterm.core.errors import ActionFailed
from jobterm.core.job import BACKENDS, STATES, Job

FORMAT = 1
Reader = Callable[[Any], Any]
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


class NewerFormat(ActionFailed):
    def __init__(self, where: str, found: int) -> None:
        super().__init__(
            f"{where} is in format {found}, and this jobterm reads up to {FORMAT}. "
            "Nothing was changed; upgrade jobterm."
        )


def to_table(record: Any) -> dict[str, Any]:
    defaults = record._field_defaults
    touched = compress(record._fields, map(is_not, record, _blank(record.__class__)))  # is quick
    return {
        name: plain(value) for name in touched if (value := getattr(record, name)) != defaults[name]
    }


@cache
def _blank(kind: Any) -> Any:
    return kind()


def plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return to_table(value) if hasattr(value, "_fields") else [plain(item) for item in value]
    return value


def from_table(kind: Any, table: Mapping[str, Any]) -> Any:
    """Files are mended by hand, so each value is checked against its field's annotation."""
    readers, fields = _readers(kind), {}
    for name, value in table.items():
        try:
            fields[name] = readers[name](value)
        except (KeyError, TypeError, AttributeError):
            raise ValueError(f"unexpected value for '{name}'") from None
    return kind(**fields)


@cache
def _readers(record: Any) -> dict[str, Reader]:
    return {name: _reader(kind) for name, kind in record.__annotations__.items()}


@cache
def _reader(kind: Any) -> Reader:
    """It raises TypeError for a value of another kind."""
    origin, parts = get_origin(kind), [each for each in get_args(kind) if each is not NoneType]
    if hasattr(kind, "_fields"):
        return partial(from_table, kind)
    if origin is tuple:
        item = _reader(parts[0])
        return lambda value: tuple(map(item, _checked((list,), value)))
    if origin is Mapping:
        item = _reader(parts[1])
        return lambda value: {name: item(each) for name, each in value.items()}
    if origin is Literal or not parts:
        return partial(_checked, _PLAIN.get(kind, (str,)))
    return _reader(parts[0]) if len(parts) == 1 else partial(_either, *map(_reader, parts))


def _checked(kinds: tuple[type, ...], value: Any) -> Any:
    if not isinstance(value, kinds):
        raise TypeError
    return value


def _either(first: Reader, second: Reader, value: Any) -> Any:
    try:
        return first(value)
    except TypeError:
        return second(value)


def dump_toml(table: Mapping[str, Any]) -> bytes:
    import tomli_w

    text = tomli_w.dumps(table)
    if text.isascii():
        return text.encode()
    return re.sub(_HIDDEN, _as_stray_bytes, text).translate(_HIDE).encode(errors="replace")


def _as_stray_bytes(character: re.Match[str]) -> str:
    """One of the private-use characters itself must still reach the command as the same bytes."""
    return character[0].encode().decode("ascii", "surrogateescape")


def encode(job: Job) -> bytes:
    # The last line shows that the file is whole: TOML cut at a line's end still parses.
    return dump_toml({"format": FORMAT, "state": job.state, **to_table(job)}) + b"\n# end\n"


def decode(data: bytes, where: str) -> Job:
    """Raises ValueError if the data is not a whole job."""
    import tomli

    text = data.decode()
    table = tomli.loads(text if data.isascii() else text.translate(_REVEAL))
    version = table.pop("format", None)
    if isinstance(version, int) and version > FORMAT:
        raise NewerFormat(where, version)
    if version != FORMAT or not text.rstrip().endswith("# end"):
        raise ValueError("it is cut short")
    job: Job = from_table(Job, table)
    if job.state not in STATES or job.backend not in BACKENDS or not (job.id and job.attempts):
        raise ValueError("its state, backend, id or attempts are wrong")
    if not job.params.keys() >= set(job.axes):
        raise ValueError("an axis is not among its params")
    return job
