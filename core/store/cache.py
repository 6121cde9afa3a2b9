"""Small JSON files that save a poll or a probe. Any may be missing, and losing one is harmless."""

import json
import os
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from jobterm.core.store import disk

Columns = Mapping[str, Sequence[Any]]


def file_name(text: str) -> str:
    """Make a safe and distinct file name for any text, such as a remote's name."""
    safe = "".join(c if c.isascii() and c.isalnum() else "_" for c in text[:60])
    return f"{safe}-{zlib.crc32(os.fsencode(text)):08x}"


class Cache:
    def __init__(self, folder: str) -> None:
        self._folder = folder

    def _path(self, kind: str, name: str) -> str:
        return f"{self._folder}/{kind}/{file_name(name)}.json"

    def get(self, kind: str, name: str) -> Any:
        try:
            return json.loads(disk.read(self._path(kind, name)))
        except (OSError, ValueError):
            return None

    def every(self, kind: str) -> list[Any]:
        found = []
        for name in sorted(disk.names_in(f"{self._folder}/{kind}")):
            with suppress(OSError, ValueError):
                if name.endswith(".json"):
                    found.append(json.loads(disk.read(f"{self._folder}/{kind}/{name}")))
        return found

    def put(self, kind: str, name: str, value: Any) -> None:
        with suppress(OSError):
            data = json.dumps(value, default=dict).encode()
            disk.replace(self._path(kind, name), data, durable=False)

    def drop(self, kind: str, name: str) -> None:
        disk.discard([self._path(kind, name)])

    def version(self, kind: str, name: str) -> tuple[int, int]:
        """Return a value that differs after each `put`."""
        try:
            status = os.stat(self._path(kind, name))
        except OSError:
            return (0, 0)
        return (status.st_ino, status.st_mtime_ns)


def columns_of(records: Sequence[Any]) -> Columns:
    """Store thousands of like records by field, giving a value that all share only once."""
    names = records[0]._fields if records else ()
    return {
        name: column[:1] if column.count(column[0]) == len(column) else column
        for name, column in zip(names, zip(*records, strict=True), strict=True)
    }


def records_in(columns: Columns, count: int) -> Iterator[tuple[Any, ...]]:
    """Turn columns back into records. Raises ValueError if a column has another length."""
    filled = ([*column] * count if len(column) == 1 else column for column in columns.values())
    return zip(*filled, strict=True)
