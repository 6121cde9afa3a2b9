"""A framed pane on the Line API.

It draws its own frame: that can shrink to one line, carries tabs and a scroll thumb, and changes
with the focus without a pass over the stylesheet.
"""

from collections.abc import Callable, Sequence
from typing import Self

from rich.segment import Segment
from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from jobterm.tui.base_app import app_of
from jobterm.tui.render.layout import Place
from jobterm.tui.render.paint import Paint
from jobterm.tui.render.text import Line, clip, width_of
from jobterm.tui.widgets.lines import Button, button_at

Heading = Callable[[], Sequence[Button]]
"""Gives what a pane has in its upper edge."""
_WHEEL = 3
_FRAMES = {False: "╭─╮│╰╯├┤", True: "┏━┓┃┗┛┢┪"}


class Pane(Widget):
    scopes: frozenset[str] = frozenset({"move", "console"})
    active = False
    joined_above = joined_below = False
    """On a short screen, one pane's title is the lower edge of the pane over it."""

    def __init__(self, heading: Heading) -> None:
        self.heading = heading
        self._painted: dict[int, Strip] = {}
        self._frame = Size()
        super().__init__()

    class Touched(Message):
        """The mouse chose this pane, or something in it."""

        def __init__(self, pane: "Pane", twice: bool = False) -> None:
            super().__init__()
            self.pane, self.twice = pane, twice

    @property
    def paint(self) -> Paint:
        return app_of(self).paint

    @property
    def inner_width(self) -> int:
        return max(self._frame.width - 2, 0)

    @property
    def inner_height(self) -> int:
        return max(self._frame.height - 2 + self.joined_below, 0)

    def status(self) -> Line:
        """Return the text for the lower edge."""
        return []

    def extent(self) -> tuple[float, float]:
        """Return where the visible part starts and ends, from 0 to 1."""
        return 0, 1

    def body_line(self, y: int) -> list[Segment]:
        raise NotImplementedError

    def step(self, distance: int) -> None:
        """Move the cursor, or scroll if there is none."""

    def go_to_edge(self, end: bool) -> None:
        self.step(10**9 if end else -(10**9))

    def fit_into(self, place: Place) -> None:
        """Take a new size at once, ahead of Textual's layout, so that typing ahead works."""
        shape = (place.region.size, place.joined_above, place.joined_below)
        if shape != (self._frame, self.joined_above, self.joined_below):
            self._frame, self.joined_above, self.joined_below = shape
            self.resized()
            self.refresh()

    def resized(self) -> None:
        """Lay out the body for its new size."""

    def refresh_body_line(self, y: int) -> None:
        self.refresh(Region(0, y + 1, self._frame.width, 1))

    def refresh(
        self, *regions: Region, repaint: bool = True, layout: bool = False, recompose: bool = False
    ) -> Self:
        stale = [y for region in regions for y in region.line_range] or list(self._painted)
        for y in stale:
            self._painted.pop(y, None)
        return super().refresh(*regions, repaint=repaint, layout=layout, recompose=recompose)

    def render_lines(self, crop: Region) -> list[Strip]:
        """Paint the lines without Textual's pass for CSS, which halves the cost of a repaint."""
        if stale := [y for y in crop.line_range if y not in self._painted]:
            filters, background = self.get_line_filters(), self.background_colors[1]
            for y in stale:
                segments = self._segments(y)
                for line_filter in filters:
                    segments = line_filter.apply(segments, background)
                self._painted[y] = Strip(segments, self._frame.width)
        return [self._painted[y].crop(crop.x, crop.right) for y in crop.line_range]

    def _segments(self, y: int) -> list[Segment]:
        frame = _FRAMES[self.active]
        role = "accent" if self.active else "border"
        if y == 0:
            has_sides = self._frame.height > 1 or self.joined_below
            corners = frame[0] + frame[2] if has_sides else frame[1] * 2
            heading = [span for line, _ in self.heading() for span in line]
            status = self.status() if self.joined_below and self.inner_height else []
            corners = frame[6:] if self.joined_above else corners
            return self._edge(corners, frame[1], role, heading, status)
        if y > self.inner_height:
            return self._edge(frame[4:6], frame[1], role, [], self.status())
        style = self.paint.style
        body = Segment.adjust_line_length(self.body_line(y - 1), self.inner_width, style(""))
        side = Segment(frame[3], style(role))
        thumb = Segment("█", side.style) if self._has_thumb(y - 1) else side
        return [side, *body, thumb]

    def _has_thumb(self, y: int) -> bool:
        start, end = self.extent()
        height = self.inner_height
        if end - start >= 1 or height < 2:
            return False
        length = min(max(1, round((end - start) * height)), height - 1)
        first = round(start / (1 - (end - start)) * (height - length))
        return first <= y < first + length

    def _edge(self, corners: str, rule: str, role: str, left: Line, right: Line) -> list[Segment]:
        room = self._frame.width - 4
        left = clip(left, room)
        right = clip([(" ", ""), *right, (" ", "")] if right else [], room - width_of(left))
        between = (rule * (room - width_of(left + right)), role)
        line = [(corners[0] + rule, role), *left, between, *right, (rule + corners[1], role)]
        return self.paint.segments(line, self._frame.width)

    def on_click(self, event: events.Click) -> None:
        if event.y == 0 and (press := button_at(self.heading(), event.x - 2)):
            app_of(self).deliver(press)
            return
        inside = 0 < event.y <= self.inner_height
        if inside:
            self.click_line(event.y - 1, event)
        self.post_message(self.Touched(self, twice=inside and event.chain == 2))

    def click_line(self, y: int, event: events.Click) -> None:
        """Handle a click on this line of the body."""

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self.wheel(_WHEEL)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self.wheel(-_WHEEL)

    def wheel(self, distance: int) -> None:
        self.step(distance)


class TextPane(Pane):
    """Scrolls over lines that are already laid out."""

    def __init__(self, heading: Heading) -> None:
        super().__init__(heading)
        self.lines: list[Line] = []
        self._first = 0

    def show(self, lines: list[Line], *, from_top: bool = False) -> None:
        too_far = self._first > max(0, len(lines) - self.inner_height)
        if lines != self.lines or from_top or too_far:
            self.lines = lines
            self.step(-self._first if from_top else 0)

    def step(self, distance: int) -> None:
        self._first = max(0, min(self._first + distance, len(self.lines) - self.inner_height))
        self.refresh()

    def extent(self) -> tuple[float, float]:
        total = max(len(self.lines), 1)
        return self._first / total, (self._first + self.inner_height) / total

    def body_line(self, y: int) -> list[Segment]:
        line = self.lines[self._first + y] if self._first + y < len(self.lines) else []
        return self.paint.segments(clip([(" ", ""), *line], self.inner_width), self.inner_width)
