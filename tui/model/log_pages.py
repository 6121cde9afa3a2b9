"""A bounded run of a log's lines, addressed by byte offset. Everything here blocks on reads."""

from typing import NamedTuple, Protocol

from jobterm.core.spans import Chunk

BLOCK = 64 * 1024
LARGEST_READ = 1024 * 1024
MOST_LINES = 3000
LONGEST_LINE = 4096
_STEP = 1000
"""Lines that one read may add, so that those on screen are never the ones dropped."""
_SEAM = 256


class Source(Protocol):
    def read(self, offset: int, limit: int, tail: bool = False) -> Chunk | None:
        """Read the bytes that a `Span` with these fields names. None if there is no file."""


class LogLine(NamedTuple):
    offset: int
    end: int
    raw: bytes
    """With its newline, if it has one yet. A very long line keeps only its ends."""


class Page(NamedTuple):
    lines: tuple[LogLine, ...] = ()
    size: int = 0
    """Of the whole log, when it was last read."""
    exists: bool = True
    restarted: bool = False
    """The log was truncated or replaced, so offsets in earlier pages mean nothing."""

    @property
    def start(self) -> int:
        return self.lines[0].offset if self.lines else 0

    @property
    def end(self) -> int:
        return self.lines[-1].end if self.lines else 0


MISSING = Page(exists=False)


def tail(source: Source, wanted: int = 100) -> Page:
    chunk = source.read(0, BLOCK // 4, tail=True)
    if chunk is None:
        return MISSING
    page = Page(_last_lines(chunk.start, chunk.data), chunk.size)
    return earlier(source, page, wanted - len(page.lines), budget=2 * LARGEST_READ)


def around(source: Source, offset: int) -> Page:
    """Read a page that holds the line with this offset, and some lines on both sides."""
    chunk = source.read(offset, BLOCK)
    if chunk is None or chunk.start != offset or not chunk.data:
        return tail(source)
    page = Page(_first_lines(chunk.start, chunk.data), chunk.size)
    return earlier(source, page, 100, budget=LARGEST_READ)


def earlier(source: Source, page: Page, wanted: int, budget: int) -> Page:
    """Add `wanted` lines at the start, unless that takes more than `budget` bytes."""
    block = BLOCK
    while wanted > 0 and budget > 0 and page.start > 0:
        start = max(0, page.start - block)
        chunk = source.read(start, page.start - start)
        if chunk is None or chunk.start + len(chunk.data) != page.start:
            return tail(source, 0)._replace(restarted=True)
        lines = _join(_last_lines(start, chunk.data), page.lines)
        wanted -= len(lines) - len(page.lines)
        page = Page(lines[:MOST_LINES], chunk.size)
        budget -= block
        block = min(4 * block, LARGEST_READ)
    return page


def later(source: Source, page: Page, wanted: int, budget: int) -> Page:
    """Add what follows the page. With `wanted` 0, only check that the page still stands."""
    if not page.lines:
        return tail(source)
    block = BLOCK if wanted else 0
    while True:
        # Reading the last bytes again shows a log that was rewritten and has grown back.
        seam = page.lines[-1].raw[-_SEAM:]
        chunk = source.read(page.end - len(seam), len(seam) + block)
        if chunk is None:
            return MISSING
        if chunk.size < page.end or not chunk.data.startswith(seam):
            return tail(source)._replace(restarted=True)
        new = chunk.data[len(seam) :]
        if not new:
            return page._replace(size=chunk.size, restarted=False)
        lines = _join(page.lines, _first_lines(page.end, new))
        wanted -= len(lines) - len(page.lines)
        page = Page(lines[-MOST_LINES:], chunk.size)
        budget -= block
        if wanted <= 0 or budget <= 0 or page.end >= page.size:
            return page
        block = min(4 * block, LARGEST_READ)


def caught_up(source: Source, page: Page) -> Page:
    """Read the end of the log, passing over what a fast writer put in between."""
    page = later(source, page, 1, BLOCK)
    return page if page.end >= page.size else tail(source)._replace(restarted=page.restarted)


def _first_lines(offset: int, data: bytes) -> tuple[LogLine, ...]:
    *whole, rest = data.split(b"\n", _STEP)
    return _lines(offset, whole, rest if len(whole) < _STEP else b"")


def _last_lines(offset: int, data: bytes) -> tuple[LogLine, ...]:
    *whole, rest = data.rsplit(b"\n", _STEP)
    if len(whole) == _STEP:
        offset += len(whole.pop(0)) + 1
    return _lines(offset, whole, rest)


def _lines(offset: int, whole: list[bytes], rest: bytes) -> tuple[LogLine, ...]:
    lines = []
    for raw in whole:
        end = offset + len(raw) + 1
        lines.append(LogLine(offset, end, _shortened(raw + b"\n")))
        offset = end
    if rest:
        lines.append(LogLine(offset, offset + len(rest), _shortened(rest)))
    return tuple(lines)


def _join(before: tuple[LogLine, ...], after: tuple[LogLine, ...]) -> tuple[LogLine, ...]:
    if not before or not after or before[-1].raw.endswith(b"\n"):
        return before + after
    head, rest = before[-1], after[0]
    return (
        *before[:-1],
        LogLine(head.offset, rest.end, _shortened(head.raw + rest.raw)),
        *after[1:],
    )


def _shortened(raw: bytes) -> bytes:
    if len(raw) <= LONGEST_LINE:
        return raw
    half = LONGEST_LINE // 2 - 8
    return raw[:half] + " […] ".encode() + raw[-half:]
