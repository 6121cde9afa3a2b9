"""Rows saved beside the signature of their job file. A row is used only while that matches."""

import json
import os
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from jobterm.core.rows import Row
from jobterm.core.store import disk
from jobterm.core.store.layout import SHARD

Signature = str
_VERSION = f"{zlib.crc32(' '.join(Row._fields).encode()):08x}"
_STALE_LINES_KEPT = 500


def signature(path: str) -> Signature:
    status = os.stat(path)
    return f"{status.st_ino} {status.st_mtime_ns} {status.st_size}"


class RowCache:
    """One append-only file for each thousand ids. A job's last line counts."""

    def __init__(self, folder: str) -> None:
        self._folder = folder

    def _path(self, shard: int) -> str:
        return f"{self._folder}/rows-{_VERSION}/{shard}"

    def save(self, entries: Iterable[tuple[Signature, Row]]) -> None:
        lines: dict[int, list[str]] = {}
        for entry in entries:
            job_id = entry[1].id
            lines.setdefault(job_id // SHARD, []).append(f"\n{job_id} {json.dumps(entry)}")
        for shard, added in lines.items():
            with suppress(OSError):
                disk.write(self._path(shard), "".join(added).encode(), append=True)

    def load(self, shard: int, ids: Iterable[int]) -> Mapping[int, tuple[Signature, Row]]:
        try:
            found = self._latest_lines(shard, {b"%d" % job_id for job_id in ids})
        except OSError:
            return {}
        try:
            return _entries(json.loads(b"[%b]" % b",".join(found)))
        except (ValueError, TypeError, LookupError):
            disk.discard([self._path(shard)])
            return {}

    def _latest_lines(self, shard: int, wanted: set[bytes]) -> Iterable[bytes]:
        """Find each job's last line, reading one at a time: a process keeps its peak memory."""
        found: dict[bytes, bytes] = {}
        last_line: dict[bytes, int] = {}
        number = 0
        with open(self._path(shard), "rb") as file:
            for number, line in enumerate(file):
                job_id, _, entry = line.partition(b" ")
                last_line[job_id] = number
                if job_id in wanted:
                    found[job_id] = entry
            if number > len(last_line) + _STALE_LINES_KEPT:
                file.seek(0)
                self._compact(shard, file, set(last_line.values()))
        return found.values()

    def _compact(self, shard: int, lines: Iterable[bytes], kept: set[int]) -> None:
        with suppress(OSError):
            latest = (line for number, line in enumerate(lines) if number in kept)
            disk.replace(self._path(shard), latest, durable=False)


def _entries(loaded: list[Any]) -> dict[int, tuple[Signature, Row]]:
    return {fields[0]: (stamp, Row._make(fields)) for stamp, fields in loaded}
