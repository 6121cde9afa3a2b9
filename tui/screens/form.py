"""A form that checks itself as you type, and shows what it will do before it does it."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.suggester import Suggester
from textual.widgets import Input

from jobterm.core.errors import BadInput
from jobterm.tui.base_app import app_of
from jobterm.tui.render.text import LINE_BREAK, Line, padded, rule, wrap
from jobterm.tui.screens.dialogs import WIDE, Dialog, hints, text_field, text_lines

Values = Mapping[str, str]
_PAUSE, _LONG_PAUSE = 0.12, 0.6
_FEW_LINES = 3
"""A preview this low has no line to spare for saying that there is more."""


class Field(NamedTuple):
    name: str
    label: str
    example: str = ""
    complete: Callable[[str], str | None] | None = None


class FieldError(BadInput):
    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


class _Completer(Suggester):
    def __init__(self, complete: Callable[[str], str | None]) -> None:
        super().__init__(use_cache=False, case_sensitive=True)
        self._complete = complete

    async def get_suggestion(self, value: str) -> str | None:
        return await asyncio.to_thread(self._complete, value)


class Form(Dialog[Values]):
    box_width = WIDE
    KEYS: ClassVar = {
        "enter": "submit",
        **dict.fromkeys(("tab", "down"), "next_field"),
        **dict.fromkeys(("shift+tab", "up"), "previous_field"),
    }

    def __init__(
        self,
        title: str,
        verb: str,
        fields: Sequence[Field],
        values: Values,
        preview: Callable[[Values], Sequence[Line | str]],
        then: Callable[[Values], object],
        problem: str = "",
        first: str = "",
        left: Callable[[Values], object] | None = None,
        remark: Callable[[Values], str] | None = None,
    ) -> None:
        """`preview` runs in a worker, and raises BadInput for values that must not be submitted.

        `remark` adds a line that is slow to find out. Nothing waits for it.
        """
        super().__init__(then, left and (lambda: left(self.values)))
        self._heading, self._verb, self._fields, self._preview = title, verb, fields, preview
        self._inputs = [text_field(values.get(field.name, ""), field.example) for field in fields]
        self._labels = [text_lines() for _ in fields]
        self._outlook = text_lines()
        self._refused = (self.values, problem)
        self._checked: Values | None = None
        self._shown: Sequence[Line | str] = []
        self._wrong = ""
        self._find_remark, self._remark = remark, ""
        self._has_passed = False
        self._first = next((at for at, field in enumerate(fields) if field.name == first), 0)

    @property
    def values(self) -> Values:
        pairs = zip(self._fields, self._inputs, strict=True)
        return {field.name: entry.value.strip() for field, entry in pairs}

    def compose(self) -> ComposeResult:
        for field, entry in zip(self._fields, self._inputs, strict=True):
            entry.add_class("boxed")
            entry.suggester = _Completer(field.complete) if field.complete else None
        rows = zip(self._labels, self._inputs, strict=True)
        keys = hints(("Enter", self._verb), ("Tab", "next"), ("→", "complete"), ("Esc", "close"))
        self._show([])
        yield self.box(
            self._heading,
            *(Horizontal(label, entry, classes="field") for label, entry in rows),
            self._outlook,
            text_lines([keys]),
        )

    def on_mount(self) -> None:
        self.set_focus(self._inputs[self._first])
        self._check()

    def on_resize(self) -> None:
        self._show(self._shown)

    def on_descendant_focus(self) -> None:
        self._show_labels()

    def on_input_changed(self) -> None:
        self.set_timer(_PAUSE, partial(self._check_if_still, self.values))

    def line_break(self, field: Input) -> str:
        return LINE_BREAK if self._fields[self._inputs.index(field)].name == "command" else " "

    def next_field(self) -> None:
        self.focus_next()

    def previous_field(self) -> None:
        self.focus_previous()

    def submit(self) -> None:
        self._check(submitting=True)

    def _check_if_still(self, values: Values) -> None:
        if values == self.values != self._checked:
            self._check()

    def _check(self, submitting: bool = False) -> None:
        values = self._checked = self.values

        async def passed(outlook: Sequence[Line | str]) -> None:
            self._wrong = ""
            refused, problem = self._refused
            self._has_passed = not (problem and refused == values)
            self._show(outlook if self._has_passed else self._error_lines(problem))
            if submitting:
                await self.answer(values)
            elif self._find_remark and self.is_attached:
                self.set_timer(_LONG_PAUSE, partial(self._ask_if_still, self._find_remark, values))

        def failed(error: Exception) -> None:
            self._has_passed, self._remark = False, ""
            self._wrong = error.field if isinstance(error, FieldError) else ""
            untouched = self._wrong and not values[self._wrong] and not submitting
            if untouched:
                self._wrong = ""
            self._show([[(str(error), "muted")]] if untouched else self._error_lines(str(error)))

        work = partial(self._preview, values)
        app_of(self).serial_workers.submit("form", work, passed, failed, latest_only=True)

    def _ask_if_still(self, remark: Callable[[Values], str], values: Values) -> None:
        def take(found: str | Exception) -> None:
            if self.is_attached and values == self.values:
                self._remark = found if isinstance(found, str) else ""
                self._show(self._shown)

        if values == self.values:
            work = partial(remark, values)
            app_of(self).serial_workers.submit("form remark", work, take, take, latest_only=True)

    def _error_lines(self, message: str) -> list[Line]:
        return wrap(f"✗ {message}", self.text_width, "bad")

    def _show(self, outlook: Sequence[Line | str]) -> None:
        self._shown, width = outlook, self.text_width
        height = max(2, min(self.app.size.height - len(self._fields) - 7, 9))
        lines = [
            line
            for part in outlook
            for line in (wrap(part, width, "warn") if isinstance(part, str) else [part])
        ]
        if self._remark and self._has_passed:
            lines[1:1] = wrap(self._remark, width, "accent")
        if len(lines) > height > _FEW_LINES:
            lines[height - 1 :] = [[("…", "muted")]]
        self._outlook.show([rule(width), *padded(lines, height), rule(width)])
        self._show_labels()

    def _show_labels(self) -> None:
        width = max(len(field.label) for field in self._fields) + 2
        for field, label, entry in zip(self._fields, self._labels, self._inputs, strict=True):
            symbol, role = ("▶", "accent bold") if entry is self.focused else (" ", "muted")
            if field.name == self._wrong:
                symbol, role = "✗", "bad bold"
            label.show([[(f"{symbol} {field.label:{width}}", role)]])
