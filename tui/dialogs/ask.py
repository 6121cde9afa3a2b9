"""Questions: yes or no, and a line of text."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Input

from jobterm.tui.dialogs.dialog import Dialog, hints, text_field, text_lines
from jobterm.tui.draw import Line, wrap


class Confirm(Dialog[bool]):
    """Enter alone says no."""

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
