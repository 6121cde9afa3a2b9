"""Keeps the loaded part of a log current, and moves the view over it."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from queue import Empty, SimpleQueue
from typing import NamedTuple

from jobterm.core import clock
from jobterm.tui.base_app import BaseApp
from jobterm.tui.model import log_pages as pages
from jobterm.tui.model import log_search
from jobterm.tui.model.log_pages import LogLine, Page, Source
from jobterm.tui.render.log_line import row_spans

_MARGIN = 200
_SAME_FRAME = 0.006  # seconds to wait for a local log, to draw it in one frame with the cursor
_PAUSE_WHILE_TYPING = 2.0


class ScreenRow(NamedTuple):
    line: LogLine
    part: int
    """Which of a wrapped line's rows this is."""
    start: int
    end: int


class Window:
    """Which rows of a page are on screen. Its top is a byte offset, so it outlives the page."""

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
        """Scroll by rows. Going up stops following the log; reaching its end follows it again."""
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
        """Count the loaded lines above the top row, and from it on."""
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


_SCROLL_BUDGET = 64 * pages.LARGEST_READ


class Log(NamedTuple):
    key: object
    """Differs whenever the file does."""
    source: Source
    machine: str = ""
    interval: float = 0.25
    """Seconds between looks for new text."""
    absent: str = "There is no log yet."
    label: str = ""


class Reader:
    """Loads pages into a window. Reads run in workers; this runs on the event loop."""

    def __init__(self, app: BaseApp, changed: Callable[[], object]) -> None:
        self.window = Window()
        self.log: Log | None = None
        self.loaded = False
        self.problem = ""
        self.searched: int | None = None
        """While a search runs, the offset that it has reached."""
        self.match: int | None = None
        self._app, self._changed = app, changed
        self._request = self._search = 0
        self._reading = False
        self._read_at = 0.0

    def open(self, log: Log | None) -> None:
        before, self.log = self.log, log
        if before and log and before.key == log.key:
            if before._replace(source=log.source) != log:
                self._read_at = 0
                self._changed()
            return
        self._request += 1
        self.stop_search()
        self.window.page, self.window.following = Page(), True
        self.loaded, self.problem, self._reading = False, "", False
        first: SimpleQueue[Page] = SimpleQueue()

        def read(source: Source) -> Page:
            first.put(page := pages.tail(source))
            return page

        self._load(read)
        if log and not log.machine:
            with suppress(Empty):
                self.window.page, self.loaded = first.get(timeout=_SAME_FRAME), True
        self._changed()

    def poll(self) -> None:
        if not self.log or self._reading:
            return
        pause = self.log.interval * (5 if self.problem else 0.8)
        if self._app.input_priority.is_typing:  # Painting a busy log would delay the next key.
            pause = max(pause, _PAUSE_WHILE_TYPING)
        if clock.monotonic() - self._read_at < pause:
            return
        page = self.window.page
        if self.window.following:
            self._load(partial(pages.caught_up, page=page))
        else:
            wanted = _MARGIN if self.window.margins()[1] < _MARGIN else 0
            self._load(partial(pages.later, page=page, wanted=wanted, budget=pages.BLOCK))

    def scroll(self, distance: int) -> None:
        window = self.window
        window.scroll(distance)
        self._changed()
        above, below = window.margins()
        if window.following or self._reading:
            return
        page = window.page
        if distance < 0 and above < _MARGIN and page.start > 0:
            self._load(partial(pages.earlier, page=page, wanted=_MARGIN, budget=_SCROLL_BUDGET))
        elif distance > 0 and below < _MARGIN and page.end < page.size:
            self._load(partial(pages.later, page=page, wanted=_MARGIN, budget=_SCROLL_BUDGET))

    def follow(self) -> None:
        self.window.following = True
        self._load(pages.tail)
        self._changed()

    def jump(self, offset: int, rows_above: int = 0) -> None:
        self._load(
            partial(pages.around, offset=offset), partial(self.window.show, offset, rows_above)
        )

    def find(
        self, pattern: re.Pattern[bytes], offset: int, back: bool, missed: Callable[[], object]
    ) -> None:
        if not self.log:
            return
        self._search += 1
        ticket, self.searched = self._search, offset

        def go_on(reached: int) -> bool:
            if ticket == self._search:
                self.searched = reached
            return ticket == self._search

        def done(found: int | Exception | None) -> None:
            if ticket != self._search:
                return
            self.searched = None
            self._changed()
            if isinstance(found, Exception):
                raise found
            if found is None:
                missed()
            else:
                self.match = found
                self.jump(found, self.window.height // 3)

        scan = log_search.backwards if back else log_search.forwards
        work = partial(scan, self.log.source, pattern, offset, go_on)
        self._app.serial_workers.submit(
            f"search {self.log.machine}", work, done, done, latest_only=True
        )

    def stop_search(self) -> None:
        self._search += 1
        self.searched = self.match = None

    def _load(self, read: Callable[[Source], Page], then: Callable[[], None] | None = None) -> None:
        if not self.log:
            return
        self._request += 1
        self._reading = True
        done = partial(self._arrived, self._request, then)
        work = partial(read, self.log.source)
        self._app.serial_workers.submit(
            f"log {self.log.machine}", work, done, done, latest_only=True
        )

    def _arrived(
        self, request: int, then: Callable[[], None] | None, got: Page | Exception
    ) -> None:
        if request != self._request:
            return
        before = (self.window.page, self.loaded, self.problem)
        self._reading, self._read_at = False, clock.monotonic()
        if isinstance(got, Exception):
            self.problem = str(got) or type(got).__name__
        else:
            self.window.page, self.loaded, self.problem = got, True, ""
            if got.restarted:
                self.window.following, self.match = True, None
            elif then:
                then()
        if then or before != (self.window.page, self.loaded, self.problem):
            self._changed()
