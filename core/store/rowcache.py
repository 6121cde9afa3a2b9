"""Rows saved beside the signature of their job file. A row is used only while that matches."""

import json
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby, islice, repeat

from jobterm.core.rows import Row
from jobterm.core.store import disk
from jobterm.core.store.layout import SHARD

Signature = str
Entry = tuple[Signature, Row]
_VERSION = f"{zlib.crc32(','.join(Row._fields).encode()):08x}"
_ROWS_A_LINE = 100
_MOST_LINES, _MOST_ROWS = 500, 8 * SHARD  # in a file, before what is stale is dropped


def signature(path: str) -> Signature:
    status = os.stat(path)
    return f"{status.st_ino} {status.st_mtime_ns} {status.st_size}"


class RowCache:
    """One append-only file for each thousand ids.

    A line has the keys of some rows, a tab, and as JSON the first of those rows and the columns
    in which they differ. So what a sweep's rows share is written, parsed and held only once.
    """

    def __init__(self, folder: str) -> None:
        self._folder = folder

    def _path(self, shard: int) -> str:
        return f"{self._folder}/rows-{_VERSION}/{shard}"

    def save(self, entries: Iterable[Entry]) -> None:
        for shard, added in groupby(entries, lambda entry: entry[1].id // SHARD):
            with suppress(OSError):
                disk.write(self._path(shard), b"".join(_lines(added)), append=True)

    def load(self, shard: int, stamps: Mapping[int, Signature]) -> dict[int, Row]:
        """Find, by id, the rows that were saved for these signatures."""
        wanted = {_key(job_id, stamp): job_id for job_id, stamp in stamps.items()}
        found, is_long = self._find(shard, wanted.get)
        if is_long:
            with suppress(OSError):
                latest = self._find(shard, _id_in)[0].values()
                disk.replace(self._path(shard), _lines(latest), durable=False)
        return {job_id: row for job_id, (_, row) in found.items()}

    def last(self, job_id: int) -> Row | None:
        """Find the row that was last saved for a job, whatever its file is now."""
        found, _ = self._find(job_id // SHARD, lambda key: job_id * (_id_in(key) == job_id))
        return found[job_id][1] if found else None

    def _find(
        self, shard: int, id_for: Callable[[bytes], int | None]
    ) -> tuple[dict[int, Entry], bool]:
        """Parse the last entry of each id that `id_for` gives. Also tell if the file is long."""
        places: dict[int, tuple[bytes, bytes, int]] = {}
        lines = rows = 0
        try:
            with open(self._path(shard), "rb") as file:
                for line in file:  # one at a time: a process keeps its peak memory
                    head, _, body = line.partition(b"\t")
                    keys = head.split(b",")
                    lines, rows = lines + 1, rows + len(keys)
                    for position, key in enumerate(keys if body else ()):
                        if job_id := id_for(key):
                            places[job_id] = key, body, position
            parsed = {body: _rows_in(body) for body in {each[1] for each in places.values()}}
            return {
                job_id: (key.decode().partition(" ")[2], parsed[body][position])
                for job_id, (key, body, position) in places.items()
            }, lines > _MOST_LINES or rows > _MOST_ROWS
        except OSError:
            pass
        except (ValueError, TypeError, LookupError):
            disk.discard([self._path(shard)])
        return {}, False


def _key(job_id: int, stamp: Signature) -> bytes:
    return f"{job_id} {stamp}".encode()


def _id_in(key: bytes) -> int:
    return int(key.partition(b" ")[0])


def _lines(entries: Iterable[Entry]) -> Iterator[bytes]:
    rest = iter(entries)
    while some := list(islice(rest, _ROWS_A_LINE)):
        keys = b",".join(_key(row.id, stamp) for stamp, row in some)
        rows = [row for _, row in some]
        yield b"\n%b\t%b" % (keys, json.dumps((rows[0], _differing(rows))).encode())


def _differing(rows: Sequence[Row]) -> list[tuple[int, Sequence[object]]]:
    columns = enumerate(zip(*rows, strict=True)) if len(rows) > 1 else ()
    return [(at, column) for at, column in columns if column.count(column[0]) < len(rows)]


def _rows_in(body: bytes) -> list[Row]:
    first, differing = json.loads(body)
    if not differing:
        return [Row._make(first)]
    columns = list(map(repeat, first))
    for at, column in differing:
        columns[at] = column
    return list(map(Row._make, zip(*columns, strict=False)))
