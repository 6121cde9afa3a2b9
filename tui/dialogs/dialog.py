"""What dialogs share."""

import gc
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import ClassVar, Generic, TypeVar

from textual import events
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input

from jobterm.themes.load import STYLESHEET
from jobterm.tui.draw import Line, joined, safe
from jobterm.tui.shell import Shell, shell_of
from jobterm.tui.widgets.lines import Lines

T = TypeVar("T")
USUAL_WIDTH, WIDE = 80, 110
_TIDY_AFTER = 1.0
_FRAME = 4
"""Cells that a box's border and padding take."""


class Dialog(ModalScreen[None], Generic[T], inherit_bindings=False):
    """Calls `then` with its answer. Giving up calls `otherwise`, if there is one."""

    CSS_PATH = STYLESHEET
    SCOPED_CSS = False
    box_width = USUAL_WIDTH
    KEYS: ClassVar[dict[str, str]] = {}
    """Key to method. These go ahead of a text field's own keys."""

    def __init__(
        self, then: Callable[[T], object], otherwise: Callable[[], object] | None = None
    ) -> None:
        super().__init__()
        self._then, self._otherwise = then, otherwise
        self._answered = False

    async def take_key(self, event: events.Key) -> None:
        """Called in turn for each key, so text typed ahead is in its field before Enter counts."""
        name = "give_up" if event.key in ("escape", "ctrl+c") else self.KEYS.get(event.key)
        if name:
            await shell_of(self).guarded(getattr(self, name))
        elif isinstance(field := self.focused, Input):
            if event.is_printable and event.character:
                field.replace(event.character, *field.selection)
            elif active := self.active_bindings.get(event.key):
                await self.app.run_action(active.binding.action, active.node)

    def take_paste(self, text: str) -> None:
        """All of its lines, where a text field by itself would keep only the first."""
        if isinstance(field := self.focused, Input):
            lines = text.strip("\r\n").splitlines()
            field.replace(self.line_break(field).join(lines), *field.selection)

    def line_break(self, field: Input) -> str:
        return " "

    async def answer(self, value: T) -> None:
        await self._close(partial(self._then, value))

    async def give_up(self) -> None:
        await self._close(self._otherwise)

    async def _close(self, callback: Callable[[], object] | None) -> None:
        if self._answered or self.app.screen is not self:
            return
        self._answered = True
        shell = shell_of(self)
        await shell.pop_screen()
        shell.set_timer(_TIDY_AFTER, partial(_free_closed_widgets, shell))
        if callback:
            await shell.guarded(callback)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.clicked_outside()

    def clicked_outside(self) -> None:
        """Nothing by default, since a stray click must not throw away what was typed."""

    @property
    def text_width(self) -> int:
        return min(self.app.size.width, self.box_width) - _FRAME

    def box(self, title: str, *children: Widget, classes: str = "") -> Vertical:
        frame = Vertical(*children, classes=f"box {classes}".strip())
        frame.border_title = Content(safe(title))
        frame.styles.width = self.box_width
        return frame


def _free_closed_widgets(shell: Shell) -> None:
    if any(isinstance(screen, Dialog) for screen in shell.screen_stack):
        return  # Its own closing comes back here.
    if shell.typist.is_typing:
        shell.set_timer(_TIDY_AFTER, partial(_free_closed_widgets, shell))
        return
    # Textual caches a method's results, and so keeps a thousand dead widgets' painted lines.
    with suppress(ImportError, AttributeError):
        from textual._styles_cache import StylesCache

        StylesCache.get_inner_outer.cache_clear()
    gc.collect(1)  # The console collects seldom, and closed dialogs are most of its garbage.


def text_lines(lines: Iterable[Line] = (), classes: str = "") -> Lines:
    return Lines(list(lines), "on-surface", classes)


def hints(*pairs: tuple[str, str]) -> Line:
    return joined([(key, "accent bold"), (f" {word}", "muted")] for key, word in pairs)


def text_field(value: str = "", placeholder: str = "", *, secret: bool = False) -> Input:
    field = Input(value, placeholder, password=secret, select_on_focus=False)
    field.cursor_blink = False
    field.cursor_position = len(value)
    return field
