"""A few lines of spans, some of which can be clicked."""

from collections.abc import Callable, Sequence

from textual import events
from textual.geometry import Size
from textual.strip import Strip
from textual.widget import Widget

from jobterm.tui.base_app import app_of
from jobterm.tui.render.text import Line, clip, width_of

Button = tuple[Line, Callable[[], object] | None]


def button_at(buttons: Sequence[Button], x: int) -> Callable[[], object] | None:
    for line, press in buttons:
        if 0 <= x < width_of(line):
            return press
        x -= width_of(line)
    return None


class Lines(Widget):
    def __init__(self, lines: Sequence[Line] = (), base: str = "", classes: str = "") -> None:
        super().__init__(classes=classes)
        self.styles.height = "auto"
        self.lines = list(lines)
        self._base = base
        self._buttons: Sequence[Button] = ()

    def show(self, lines: Sequence[Line]) -> None:
        if list(lines) != self.lines:
            resized = len(lines) != len(self.lines)
            self.lines = list(lines)
            self.refresh(layout=resized)

    def show_buttons(self, buttons: Sequence[Button]) -> None:
        self._buttons = buttons
        self.show([[span for line, _ in buttons for span in line]])

    def get_content_width(self, container: Size, viewport: Size) -> int:
        return max(map(width_of, self.lines), default=0)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self.lines)

    def render_line(self, y: int) -> Strip:
        line = self.lines[y] if y < len(self.lines) else []
        width = self.size.width
        return Strip(app_of(self).paint.segments(clip(line, width), width, self._base), width)

    def on_click(self, event: events.Click) -> None:
        if press := button_at(self._buttons, event.x):
            app_of(self).deliver(press)
