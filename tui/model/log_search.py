"""Finds a pattern in a log of any size, a block at a time. It blocks on reads."""

import re
from collections.abc import Callable

from jobterm.tui.model.log_pages import LARGEST_READ, Source

_OVERLAP = 1024
# Small blocks keep each search short, since `re` holds the interpreter's lock throughout.
_SLICE = 64 * 1024

ERROR = re.compile(
    rb"Traceback \(most recent call last\)|(?:Error|Exception):|\berror:"
    rb"|\b(?:ERROR|FATAL|CRITICAL)\b"
    rb"|Segmentation fault|[Oo]ut of memory|command not found|\bKilled\b|\bpanicked at\b"
)


def literal(text: str) -> re.Pattern[bytes]:
    """Make a pattern of plain text. Case matters only if it has a capital letter."""
    flags = re.IGNORECASE if text == text.lower() else 0
    return re.compile(re.escape(text.encode(errors="replace")), flags)


def forwards(
    source: Source, pattern: re.Pattern[bytes], offset: int, go_on: Callable[[int], bool]
) -> int | None:
    """Find the offset of the first match from `offset` on. `go_on` hears how far the search is."""
    size = None
    while go_on(offset) and (chunk := source.read(offset, LARGEST_READ + _OVERLAP)):
        if chunk.start != offset:
            break
        # The end is fixed at the start, or a fast writer could outrun the search forever.
        size = chunk.size if size is None else size
        for start in range(0, min(len(chunk.data), LARGEST_READ), _SLICE):
            if match := pattern.search(chunk.data, start, start + _SLICE + _OVERLAP):
                return chunk.start + match.start()
        offset += LARGEST_READ
        if offset >= size:
            break
    return None


def backwards(
    source: Source, pattern: re.Pattern[bytes], offset: int, go_on: Callable[[int], bool]
) -> int | None:
    """Find the offset of the last match that starts before `offset`."""
    while offset > 0 and go_on(offset):
        first = max(0, offset - LARGEST_READ)
        chunk = source.read(first, offset - first + _OVERLAP)
        if chunk is None or chunk.start != first:
            break
        for start in reversed(range(0, offset - first, _SLICE)):
            matches = pattern.finditer(chunk.data, start, start + _SLICE + _OVERLAP)
            found = [match.start() for match in matches if first + match.start() < offset]
            if found:
                return first + found[-1]
        offset = first
    return None
