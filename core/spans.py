"""Reading a bounded part of a file that may be growing, or may have been started over."""

import os
import stat
from typing import NamedTuple


class Span(NamedTuple):
    """Up to `limit` bytes from `offset`, or from 0 if the file is now shorter than `offset`.

    With `tail`, the last `limit` bytes when more than that lie past `offset`.
    """

    path: str
    offset: int
    limit: int
    tail: bool = False


class Chunk(NamedTuple):
    data: bytes
    start: int  # where in the file `data` begins
    size: int
    modified: float  # by the clock of the file's machine


def read_span(span: Span) -> Chunk | None:
    """Read from this machine's disk. None if no readable, regular file is there."""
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
