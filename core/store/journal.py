"""The ids of changed jobs, so that a runner or console follows the store without rereading it.

An id is appended before its file changes, under the store's lock. So a crash leaves at worst a
needless reread, and a reader that takes the lock sees only finished changes.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from jobterm.core.store import disk

_RESTART_PAST = 4 << 20
_HEADER = 17


class Position(NamedTuple):
    generation: bytes = b""  # changes whenever the journal is started anew
    offset: int = 0


class Journal:
    def __init__(self, path: str) -> None:
        self._path = path

    def append(self, ids: Iterable[int]) -> None:
        if not _HEADER <= self.position().offset <= _RESTART_PAST:
            disk.replace(self._path, os.urandom(8).hex().encode() + b"\n", durable=False)
        # The leading newline parts these ids from one that a full disk cut short.
        disk.write(self._path, b"\n" + " ".join(map(str, ids)).encode(), append=True)

    def position(self) -> Position:
        with suppress(OSError), open(self._path, "rb", buffering=0) as file:
            return Position(file.read(_HEADER), file.seek(0, os.SEEK_END))
        return Position()

    def between(self, start: Position, end: Position) -> set[int] | None:
        """Return the ids changed in that stretch, or None if the journal no longer tells."""
        if start.generation != end.generation or start.offset > end.offset:
            return None
        with suppress(OSError), open(self._path, "rb") as file:
            if file.read(_HEADER) == start.generation:
                file.seek(start.offset)
                return set(_ids(file.read(end.offset - start.offset)))
        return None

    def latest(self, count: int) -> list[int]:
        with suppress(OSError), open(self._path, "rb") as file:
            start = max(_HEADER, file.seek(0, os.SEEK_END) - count * 24)
            file.seek(start)
            ids = _ids(file.read())[start > _HEADER :]
            return list(dict.fromkeys(reversed(ids)))[:count]
        return []


def _ids(data: bytes) -> list[int]:
    return [int(word) for word in data.split() if word.isdigit()]
