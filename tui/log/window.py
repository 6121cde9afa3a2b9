"""Which rows of a page are on screen. A place is a byte offset, so it outlives the page."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from jobterm.tui.log.cells import row_spans
from jobterm.tui.log.page import LogLine, Page


class ScreenRow(NamedTuple):
    line: LogLine
    part: int
    """Which of a wrapped line's rows this is."""
    start: int
    end: int


class Window:
    def __init__(self) -> None:
        self.page = Page()
        self.following = True
        self.wrap_width = 0
        self.height = 1
        self._top = (0, 0)

    def index_of(self, offset: int) -> int:
        return max(0, bisect_right(self.page.lines, offset, key=lambda line: line.offset) - 1)

    def rows(self) -> list[ScreenRow]:
        if not self.following:
            rows = list(islice(self._down(*self._top), self.height))
            if len(rows) == self.height:
                return rows
        return list(islice(self._up(self.page.end, None), self.height))[::-1]

    def stop_following(self) -> None:
        if rows := self.rows():
            self._top = (rows[0].line.offset, rows[0].part)
        self.following = False

    def scroll(self, distance: int) -> None:
        """Scrolling up leaves the end of the log; scrolling down to it follows it again."""
        if not self.page.lines or (self.following and distance > 0):
            return
        self.stop_following()
        walk = self._down(*self._top) if distance > 0 else self._up(*self._top)
        *_, top = islice(walk, abs(distance) + 1)
        self._top = (top.line.offset, top.part)
        if distance > 0 and self.page.end >= self.page.size:
            self.following = next(islice(self._down(*self._top), self.height, None), None) is None

    def show(self, offset: int, rows_above: int = 0) -> None:
        self.following = False
        self._top = (offset, 0)
        if top := list(islice(self._up(offset, 0), rows_above + 1)):
            self._top = (top[-1].line.offset, top[-1].part)

    def margins(self) -> tuple[int, int]:
        """How many loaded lines lie above the top row, and from it on."""
        above = self.index_of(self._top[0])
        return above, len(self.page.lines) - above

    def _rows_of(self, line: LogLine) -> list[ScreenRow]:
        spans = row_spans(line.raw, self.wrap_width)
        return [ScreenRow(line, part, *span) for part, span in enumerate(spans)]

    def _down(self, offset: int, part: int) -> Iterator[ScreenRow]:
        for index in range(self.index_of(offset), len(self.page.lines)):
            rows = self._rows_of(self.page.lines[index])
            yield from rows[min(part, len(rows) - 1) :]
            part = 0

    def _up(self, offset: int, part: int | None) -> Iterator[ScreenRow]:
        for index in range(self.index_of(offset), -1, -1) if self.page.lines else ():
            rows = self._rows_of(self.page.lines[index])
            yield from reversed(rows if part is None else rows[: part + 1])
            part = None
