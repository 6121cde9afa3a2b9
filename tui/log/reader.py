"""Keeps a window's page current, and moves it. Reads run in lanes; this runs on the event loop."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from time import monotonic
from typing import NamedTuple

from jobterm.tui.log import page as pages
from jobterm.tui.log import search
from jobterm.tui.log.page import Page, Source
from jobterm.tui.log.window import Window
from jobterm.tui.shell import Shell

_MARGIN = 200
_SAME_FRAME = 0.006
"""Seconds worth waiting for a local log, to draw it with the cursor and not a frame later."""
_PAUSE_WHILE_TYPING = 2.0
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
    def __init__(self, shell: Shell, changed: Callable[[], object]) -> None:
        self.window = Window()
        self.log: Log | None = None
        self.loaded = False
        self.problem = ""
        self.searched: int | None = None
        """While a search runs, the offset that it has reached."""
        self.match: int | None = None
        self._shell, self._changed = shell, changed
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
        if self._shell.typist.is_typing:  # Painting a busy log would delay the next key.
            pause = max(pause, _PAUSE_WHILE_TYPING)
        if monotonic() - self._read_at < pause:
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

        scan = search.backwards if back else search.forwards
        work = partial(scan, self.log.source, pattern, offset, go_on)
        self._shell.lanes.submit(f"search {self.log.machine}", work, done, done, latest_only=True)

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
        self._shell.lanes.submit(f"log {self.log.machine}", work, done, done, latest_only=True)

    def _arrived(
        self, request: int, then: Callable[[], None] | None, got: Page | Exception
    ) -> None:
        if request != self._request:
            return
        before = (self.window.page, self.loaded, self.problem)
        self._reading, self._read_at = False, monotonic()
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
