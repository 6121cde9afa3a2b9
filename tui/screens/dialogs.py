"""The base of every dialog, and the simple ones: yes or no, and a line of text."""

import gc
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache, partial, partialmethod
from typing import ClassVar, Generic, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input

from jobterm.themes.load import STYLESHEET
from jobterm.tui.base_app import BaseApp, app_of
from jobterm.tui.render.text import Line, joined, padded, safe, wrap
from jobterm.tui.widgets.lines import Lines

T = TypeVar("T")
USUAL_WIDTH, WIDE = 80, 110
_TIDY_AFTER = 1.0
_PAGE = 15
_FRAME = 4
"""Cells that a box's border and padding take."""


class Dialog(ModalScreen[None], Generic[T], inherit_bindings=False):
    """A modal screen that calls `then` with its answer, or `otherwise` when it is given up."""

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
        """Handle a key in its turn, so that text typed ahead is in place before Enter counts."""
        name = "give_up" if event.key in ("escape", "ctrl+c") else self.KEYS.get(event.key)
        if name:
            await app_of(self).guarded(getattr(self, name))
        elif isinstance(field := self.focused, Input):
            if event.is_printable and event.character:
                field.replace(event.character, *field.selection)
            elif active := self.active_bindings.get(event.key):
                await self.app.run_action(active.binding.action, active.node)

    def take_paste(self, text: str) -> None:
        """Paste all lines, where a text field by itself would keep only the first."""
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
        app = app_of(self)
        await app.pop_screen()
        app.set_timer(_TIDY_AFTER, partial(_free_closed_widgets, app))
        if callback:
            await app.guarded(callback)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.clicked_outside()

    def clicked_outside(self) -> None:
        """Ignore the click, since a stray one must not throw away what was typed."""

    @property
    def text_width(self) -> int:
        return min(self.app.size.width, self.box_width) - _FRAME

    def box(self, title: str, *children: Widget, classes: str = "") -> Vertical:
        frame = Vertical(*children, classes=f"box {classes}".strip())
        frame.border_title = Content(safe(title))
        frame.styles.width = self.box_width
        return frame


def _free_closed_widgets(app: BaseApp) -> None:
    if any(isinstance(screen, Dialog) for screen in app.screen_stack):
        return  # Its own closing comes back here.
    if app.input_priority.is_typing:
        app.set_timer(_TIDY_AFTER, partial(_free_closed_widgets, app))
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


class WholeScreen(Dialog[T]):
    """A dialog that fills the screen: lines that a subclass draws, over a line of keys."""

    KEYS: ClassVar = {
        **dict.fromkeys(("j", "down"), "down"),
        **dict.fromkeys(("k", "up"), "up"),
        **dict.fromkeys(("pagedown", "ctrl+d"), "page_down"),
        **dict.fromkeys(("pageup", "ctrl+u"), "page_up"),
        **dict.fromkeys(("g", "home"), "to_start"),
        **dict.fromkeys(("G", "end"), "to_end"),
        "q": "give_up",
    }

    def __init__(self, title: str, then: Callable[[T], object]) -> None:
        super().__init__(then)
        self._heading, self._lines, self._warning = title, text_lines(), ""
        self.first = 0

    def body(self, width: int, height: int) -> list[Line]:
        raise NotImplementedError

    def key_hints(self) -> Line:
        return hints(("j k", "scroll"), ("Esc", "back"))

    def compose(self) -> ComposeResult:
        frame = self.box(self._heading, self._lines)
        frame.styles.width = frame.styles.height = self._lines.styles.height = "100%"
        yield frame

    def on_resize(self) -> None:
        self.draw()

    def draw(self) -> None:
        width, height = self.app.size.width - _FRAME, self.app.size.height - 2
        last = wrap(self._warning, width, "warn") if self._warning else [self.key_hints()]
        height -= len(last)
        self._lines.show([*padded(self.body(width, height), height), *last])

    def warn(self, text: str) -> None:
        """Show a message in place of the keys, until the next key."""
        self._warning = text
        self.draw()

    async def take_key(self, event: events.Key) -> None:
        if self._warning:
            self.warn("")
        await super().take_key(event)

    def step(self, distance: int) -> None:
        self.first = max(0, self.first + distance)
        self.draw()

    def _step(self, distance: int) -> None:
        self.step(distance)  # a subclass's, which `partialmethod` would not find

    down, up = partialmethod(_step, 1), partialmethod(_step, -1)
    page_down, page_up = partialmethod(_step, _PAGE), partialmethod(_step, -_PAGE)
    to_end, to_start = partialmethod(_step, 10**9), partialmethod(_step, -(10**9))

    def on_mouse_scroll_down(self) -> None:
        self.step(3)

    def on_mouse_scroll_up(self) -> None:
        self.step(-3)


class Pager(WholeScreen[None]):
    """Scrolls over the lines that a function lays out for a width."""

    def __init__(self, title: str, lines: Callable[[int], Iterable[Line]]) -> None:
        super().__init__(title, lambda _: None)
        self.lay_out(lines)

    def lay_out(self, lines: Callable[[int], Iterable[Line]]) -> None:
        self._laid_out = lru_cache(1)(lambda width: list(lines(width)))

    def body(self, width: int, height: int) -> list[Line]:
        lines = self._laid_out(width)
        self.first = min(self.first, max(0, len(lines) - height))
        return lines[self.first : self.first + height]


class Confirm(Dialog[bool]):
    """A question of yes or no. Enter alone says no."""

    KEYS: ClassVar = {
        "enter": "choose",
        **dict.fromkeys(("y", "Y"), "yes"),
        **dict.fromkeys(("n", "N", "q"), "give_up"),
        **dict.fromkeys(("left", "right", "tab", "shift+tab", "h", "l"), "switch"),
    }

    def __init__(
        self,
        title: str,
        body: Sequence[Line | str],
        then: Callable[[], object],
        otherwise: Callable[[], object] | None = None,
    ) -> None:
        super().__init__(lambda _: then(), otherwise)
        self._heading, self._body = title, body
        self._on_yes = False
        self._buttons = text_lines(classes="gap")

    def compose(self) -> ComposeResult:
        lines = [
            line
            for part in self._body
            for line in (wrap(part, self.text_width) if isinstance(part, str) else [part])
        ]
        self._show_buttons()
        yield self.box(self._heading, text_lines(lines), self._buttons, classes="final")

    def _show_buttons(self) -> None:
        def button(key: str, word: str, chosen: bool) -> Line:
            text = f"{word} ({key}) "
            return [(f"▶ {text}", "on-cursor bold") if chosen else (f"  {text}", "")]

        self._buttons.show_buttons(
            [
                (button("n", "No", not self._on_yes), self.give_up),
                ([("  ", "")], None),
                (button("y", "Yes", self._on_yes), self.yes),
            ]
        )

    def switch(self) -> None:
        self._on_yes = not self._on_yes
        self._show_buttons()

    async def yes(self) -> None:
        await self.answer(True)

    async def choose(self) -> None:
        await (self.yes() if self._on_yes else self.give_up())


class Question(Dialog[str]):
    """A login's question, in the host's own words."""

    KEYS: ClassVar = {"enter": "submit"}

    def __init__(
        self,
        prompt: str,
        secret: bool,
        then: Callable[[str], object],
        otherwise: Callable[[], object],
    ) -> None:
        super().__init__(then, otherwise)
        self._prompt = prompt
        self._field = text_field(secret=secret)

    def compose(self) -> ComposeResult:
        self._field.add_class("boxed")
        yield self.box(
            "Log in",
            text_lines(wrap(self._prompt.strip(), self.text_width)),
            Horizontal(text_lines([[("› ", "accent bold")]]), self._field, classes="field"),
            text_lines([hints(("Enter", "send"), ("Esc", "not now"))], "gap"),
        )

    def on_mount(self) -> None:
        self.set_focus(self._field)

    async def submit(self) -> None:
        await self.answer(self._field.value)


class Notice(Dialog[None]):
    """What a login waits for, in the host's own words."""

    KEYS: ClassVar = {"enter": "give_up"}

    def __init__(self, text: str) -> None:
        super().__init__(lambda _: None)
        self._text = text

    def compose(self) -> ComposeResult:
        yield self.box(
            "Log in",
            text_lines(wrap(self._text, self.text_width)),
            text_lines([hints(("Enter", "close"))], "gap"),
        )


class LinePrompt(Dialog[str]):
    """One line over the footer, so that what it filters or searches stays in view."""

    KEYS: ClassVar = {"enter": "submit"}

    def __init__(
        self,
        label: str,
        value: str,
        placeholder: str,
        then: Callable[[str], object],
        live: bool = False,
    ) -> None:
        """A `live` prompt calls `then` as the text changes, and with the old text on Esc."""
        super().__init__(then, partial(then, value) if live else None)
        self._label, self._live = label, live
        self._field = text_field(value, placeholder)

    def compose(self) -> ComposeResult:
        label = text_lines([[(f" {self._label} ", "accent bold")]])
        yield Horizontal(label, self._field, classes="field")

    def on_mount(self) -> None:
        self.set_focus(self._field)

    def on_input_changed(self, event: Input.Changed) -> None:
        if self._live and not self._answered:
            self._then(event.value)

    async def submit(self) -> None:
        await self.answer(self._field.value)
