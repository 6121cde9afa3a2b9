"""The pane that shows a log."""

import re

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.strip import Strip

from jobterm.tui.base_app import BaseApp
from jobterm.tui.render import log_line
from jobterm.tui.render.text import Line, joined, wrap
from jobterm.tui.widgets.log_reader import Reader, ScreenRow
from jobterm.tui.widgets.pane import Heading, Pane

Position = tuple[int, int]
"""A line's offset, and a character of its text."""
_LINE_END = 10**6
_MATCH = Style(reverse=True, bold=True)


class LogView(Pane):
    scopes = Pane.scopes | {"log", "job"}

    def __init__(self, app: BaseApp, heading: Heading) -> None:
        super().__init__(heading)
        self.reader = Reader(app, self.redraw)
        self.window = self.reader.window
        self.wrapping = True
        self.searched_for = ""
        self.selection: tuple[Position, Position] | None = None
        self.welcome: list[Line] = []
        self._by_keys = False
        self._pressed: Position | None = None
        self._left = 0
        self._rows: list[ScreenRow] = []

    def resized(self) -> None:
        self.redraw()

    def redraw(self) -> None:
        self.window.height = max(self.inner_height, 1)
        self.window.wrap_width = max(self.inner_width - 1, 2) if self.wrapping else 0
        if not self.window.following:
            self.window.stop_following()  # A taller pane has another top line.
        self._rows = self.window.rows()
        self.refresh()

    def tick(self) -> None:
        self.reader.poll()
        if self.reader.searched is not None:
            self.refresh()

    def step(self, distance: int) -> None:
        if self.selection and self._by_keys:
            self._extend(self.selection[0][0], self.selection[1][0], distance)
        else:
            self.reader.scroll(distance)

    def wheel(self, distance: int) -> None:
        self.reader.scroll(distance)

    def go_to_edge(self, end: bool) -> None:
        self.selection = None
        if end:
            self.reader.follow()
        else:
            self.reader.jump(0)

    def scroll_sideways(self, distance: int) -> None:
        widest = max((cell_len(log_line.text_of(row.line.raw)) for row in self._rows), default=0)
        self._left = max(0, min(self._left + distance, widest - self.inner_width + 1))
        self.refresh()

    def search_start(self, back: bool) -> int:
        """Return the offset past the current match if that is in view, or else the view's edge."""
        for row in self._rows:
            if self._has_match(row):
                return row.line.offset if back else row.line.end
        if not self._rows:
            return 0
        return self._rows[-1].line.end if back else self._rows[0].line.offset

    def start_selecting(self) -> None:
        if self._rows:
            row = next(filter(self._has_match, self._rows), self._rows[-1])
            self.window.stop_following()
            self._by_keys = True
            self._extend(row.line.offset, row.line.offset, 0)

    def selected_text(self) -> str:
        if not self.selection:
            return ""
        (first, start), (last, end) = sorted(self.selection)
        return "\n".join(
            log_line.text_of(raw)[start if at == first else 0 : end if at == last else None]
            for at, _, raw in self.window.page.lines
            if first <= at <= last
        )

    def _extend(self, anchor: int, head: int, distance: int) -> None:
        lines = self.window.page.lines
        if not lines:
            return
        head = lines[max(0, min(self.window.index_of(head) + distance, len(lines) - 1))].offset
        down = head >= anchor
        self.selection = ((anchor, 0 if down else _LINE_END), (head, _LINE_END if down else 0))
        if all(row.line.offset != head for row in self._rows):
            self.reader.scroll(distance)
            if all(row.line.offset != head for row in self._rows):
                self.window.show(head)
        self.redraw()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if self._rows and 0 < event.y <= self.inner_height:
            self.selection, self._pressed, self._by_keys = None, self._position(event), False
            self.capture_mouse()
            self.refresh()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._pressed and self._rows:
            self.window.stop_following()
            if not 0 < event.y <= self.inner_height:
                self.reader.scroll(-1 if event.y <= 0 else 1)
            position = self._position(event)
            self.selection = (self._pressed, position) if position != self._pressed else None
            self.refresh()

    def on_mouse_up(self) -> None:
        if self._pressed:
            self._pressed = None
            self.release_mouse()
            self.post_message(self.Touched(self))

    def _position(self, event: events.MouseEvent) -> Position:
        row = self._rows[max(0, min(event.y - 1, len(self._rows) - 1))]
        text = log_line.text_of(row.line.raw)[row.start : row.end]
        x = max(0, event.x - 2 + (0 if self.wrapping else self._left))
        return row.line.offset, row.start + min(len(set_cell_size(text, x)), len(text))

    def _has_match(self, row: ScreenRow) -> bool:
        match = self.reader.match
        return match is not None and row.line.offset <= match < row.line.end

    def extent(self) -> tuple[float, float]:
        size = self.window.page.size
        if not self._rows or not size:
            return 0, 1
        return self._rows[0].line.offset / size, self._rows[-1].line.end / size

    def status(self) -> Line:
        reader = self.reader
        if not reader.log:
            return []
        if reader.searched is not None:
            position = (
                f"searching, at {reader.searched / max(self.window.page.size, 1):.0%}",
                "warn",
            )
        elif self.window.following:
            position = ("following" if self._rows else "", "muted")
        elif (reached := self.extent()[1]) < 1:
            position = (f"scrolled to {min(reached, 0.99):.0%}", "warn")
        else:
            position = ("not following", "warn")
        parts = [
            (f"! {reader.problem}" if reader.problem and self._rows else "", "bad"),
            (reader.log.label, "muted"),
            (f"/{self.searched_for}" if self.searched_for else "", "accent"),
            position,
        ]
        return joined(([part] for part in parts if part[0]), " · ")

    def body_line(self, y: int) -> list[Segment]:
        paint = self.paint
        if not self._rows:
            note = self.welcome or wrap(self._why_empty(), self.inner_width - 2, "muted")
            return paint.segments([(" ", ""), *note[y]], self.inner_width) if note[y:] else []
        if y >= len(self._rows):
            return []
        row, base = self._rows[y], paint.style("")
        pieces = log_line.styled(row.line.raw, row.start, row.end, self._overlays(row))
        segments = [Segment(text, base + style) for text, style in pieces]
        if self._left and not self.wrapping:
            segments = list(Strip(segments).crop(self._left))
        return [Segment("▶" if self._has_match(row) else " ", paint.style("warn")), *segments]

    def _why_empty(self) -> str:
        reader = self.reader
        if not reader.log:
            return "The log of the job under the cursor shows here."
        if reader.problem or not reader.loaded:
            return reader.problem or "…"
        return "The log is empty." if self.window.page.exists else reader.log.absent

    def _overlays(self, row: ScreenRow) -> list[tuple[int, int, Style]]:
        overlays = []
        if self.selection:
            (first, start), (last, end) = sorted(self.selection)
            if first <= (at := row.line.offset) <= last:
                span = (start if at == first else 0, end if at == last else _LINE_END)
                overlays.append((*span, self.paint.style("on-cursor underline")))
        if text := self.searched_for:
            flags = re.IGNORECASE if text == text.lower() else 0
            found = re.finditer(re.escape(text), log_line.text_of(row.line.raw), flags)
            overlays += [(*match.span(), self.paint.style("warn") + _MATCH) for match in found]
        return overlays
