"""A job as TOML. Fields at their default are left out."""

from collections.abc import Mapping
from typing import Any

from jobterm.core.errors import ActionFailed
from jobterm.core.job import BACKENDS, STATES, Attempt, Destination, Job, Place
from jobterm.core.spec import Condition, Container, Spec, Warn

FORMAT = 1
_RECORDS: dict[str, Any] = {"spec": Spec, "place": Place, "warn": Warn, "sending": Destination}
_RECORD_LISTS: dict[str, Any] = {
    "attempts": Attempt,
    "wait_for": Condition,
    "batch_wait_for": Condition,
    "container": Container,
}
# TOML holds only UTF-8, and a command may not be: its stray bytes go in private-use characters.
_HIDE = {0xDC00 + byte: 0x10FE00 + byte for byte in range(0x80, 0x100)}
_REVEAL = {hidden: stray for stray, hidden in _HIDE.items()}


class NewerFormat(ActionFailed):
    def __init__(self, where: str, found: int) -> None:
        super().__init__(
            f"{where} is in format {found}, and this jobterm reads up to {FORMAT}. "
            "Nothing was changed; upgrade jobterm."
        )


def to_table(record: Any) -> dict[str, Any]:
    defaults = record._field_defaults
    return {
        name: _plain(value)
        for name, value in zip(record._fields, record, strict=True)
        if value != defaults[name]
    }


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return to_table(value) if hasattr(value, "_fields") else [_plain(item) for item in value]
    return value


def from_table(kind: Any, table: Mapping[str, Any]) -> Any:
    defaults = kind._field_defaults
    fields = {}
    for name, value in table.items():
        if isinstance(value, list):
            item_kind = _RECORD_LISTS.get(name)
            value = tuple(from_table(item_kind, item) if item_kind else item for item in value)
        elif name in _RECORDS:
            value = from_table(_RECORDS[name], value)
        if name not in defaults or not _fits(name, value, defaults[name]):
            raise ValueError(f"unexpected value for '{name}'")
        fields[name] = value
    return kind(**fields)


def _fits(name: str, value: Any, default: Any) -> bool:
    if default is None:
        return name == "outcome" or isinstance(value, int | float | tuple)
    if isinstance(default, float):
        return isinstance(value, int | float)
    if type(value) is dict:
        return isinstance(default, Mapping)
    return isinstance(value, type(default)) or (name == "command" and isinstance(value, str))


def dump_toml(table: Mapping[str, Any]) -> bytes:
    import tomli_w

    text = tomli_w.dumps(table)
    try:
        return text.encode()
    except UnicodeEncodeError:
        return text.translate(_HIDE).encode(errors="replace")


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
    try:
        job: Job = from_table(Job, table)
    except (TypeError, AttributeError) as error:
        raise ValueError(str(error)) from None
    if job.state not in STATES or job.backend not in BACKENDS or not (job.id and job.attempts):
        raise ValueError("its state, backend, id or attempts are wrong")
    return job
