"""Reading a bounded part of a file that may be growing, or may have been started over."""

import os
import stat
from collections.abc import Iterator
from typing import NamedTuple

MOST_FOUND = 1000


class Span(NamedTuple):
    """Up to `limit` bytes from `offset`, or from 0 if the file is now shorter than `offset`.

    With `tail`, the last `limit` bytes when more than that lie past `offset`.
    With `find`, the answer is a line for each file so named, at most `limit` levels below `path`.
    """

    path: str
    offset: int
    limit: int
    tail: bool = False
    find: tuple[str, ...] = ()


class Chunk(NamedTuple):
    data: bytes
    start: int  # where in the file `data` begins
    size: int
    modified: float  # by the clock of the file's machine


def read_span(span: Span) -> Chunk | None:
    """Read from this machine's disk. None if no readable, regular file is there."""
    if span.find:
        return listing(list(_found(span)))
    try:
        # Without O_NONBLOCK, opening a FIFO waits for a writer.
        descriptor = os.open(span.path, os.O_RDONLY | os.O_NONBLOCK)
    except (OSError, ValueError):
        return None
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            return None
        size = status.st_size
        start = span.offset if span.offset <= size else 0
        if span.tail:
            start = max(start, size - span.limit)
        data = os.pread(descriptor, min(span.limit, size - start), start)
        return Chunk(data, start, size, status.st_mtime)
    except OSError:
        return None
    finally:
        os.close(descriptor)


def listing(paths: list[str]) -> Chunk:
    data = os.fsencode("".join(f"{path}\n" for path in paths[:MOST_FOUND] if "\n" not in path))
    return Chunk(data, 0, len(data), 0)


def _found(span: Span) -> Iterator[str]:
    from fnmatch import fnmatchcase

    if os.path.isfile(span.path):
        yield span.path
    for folder, below, names in os.walk(span.path):
        if folder.count("/") - span.path.count("/") + 1 >= span.limit:
            below.clear()
        yield from (f"{folder}/{n}" for n in names if any(fnmatchcase(n, g) for g in span.find))
