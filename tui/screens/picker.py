"""A list to choose from, narrowed by typing. Help, palette, themes and menus are all this.

It draws only the lines in view. On Textual's `OptionList` it took twice as long to open and narrow.
"""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar, Generic, NamedTuple, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content

from jobterm.tui.base_app import app_of
from jobterm.tui.model.completion import paths_starting
from jobterm.tui.render.text import Line, padded, rule, spread, unstyled, width_of, wrap
from jobterm.tui.screens.dialogs import USUAL_WIDTH, WIDE, Dialog, hints, text_field, text_lines

T = TypeVar("T")
_HINT = "The path of a queue file, sbatch script or submit file"
_KINDS = {
    ".toml": "queue file",
    **dict.fromkeys((".sh", ".sbatch", ".slurm"), "script"),
    **dict.fromkeys((".sub", ".submit", ".condor"), "submit file"),
}


class Choice(NamedTuple, Generic[T]):
    value: T
    label: Line
    aside: str = ""
    """Shown at the right."""
    section: str = ""
    detail: str = ""
    """Shown below the list while this one is under the cursor."""
    searched: str = ""
    """Further text that a search looks in."""


class Picker(Dialog[T]):
    KEYS: ClassVar = {
        "enter": "choose",
        **dict.fromkeys(("down", "ctrl+n", "tab"), "down"),
        **dict.fromkeys(("up", "ctrl+p", "shift+tab"), "up"),
        "pagedown": "page_down",
        "pageup": "page_up",
    }
    LEAST_HEIGHT = 1

    def __init__(
        self,
        title: str,
        choices: Sequence[Choice[T]],
        then: Callable[[T], object],
        *,
        verb: str = "choose",
        first: int = 0,
        searchable: bool = False,
        wide: bool = False,
        most_lines: int = 70,
        preview: Callable[[T], object] | None = None,
        otherwise: Callable[[], object] | None = None,
    ) -> None:
        super().__init__(then, otherwise)
        self._heading, self._preview, self._most_lines = title, preview, most_lines
        self._keys = hints(("↑↓", "move"), ("Enter", verb), ("Esc", "close"))
        most = WIDE if wide else USUAL_WIDTH
        self.box_width = most if searchable else min(_width_for(title, self._keys, choices), most)
        self._choices = self._shown = choices
        self._at, self._top = first, 0
        self._field = text_field(placeholder="Type to search") if searchable else None
        self._query = ""
        self._list, self._detail = text_lines(), text_lines()
        self._line_choices: list[int | None] = []
        self.set_class(preview is not None, "clear")

    def compose(self) -> ComposeResult:
        prompt = text_lines([[("› ", "accent bold")]])
        search = [Horizontal(prompt, self._field, classes="field")] if self._field else []
        keys = text_lines([self._keys], "gap")
        self._box = self.box(self._heading, *search, self._list, self._detail, keys)
        yield self._box

    def on_mount(self) -> None:
        self.set_focus(self._field)
        self._draw()

    def on_resize(self) -> None:
        self._draw()

    async def take_key(self, event: events.Key) -> None:
        if not self._field and event.key in ("j", "k"):
            self._move(1 if event.key == "j" else -1)
        elif not self._field and event.key == "q":
            await self.give_up()
        else:
            await super().take_key(event)
            self.on_input_changed()

    def on_input_changed(self) -> None:
        if self._field and self._field.value != self._query:
            self._query = self._field.value
            self.narrow(self._query)

    def narrow(self, query: str) -> None:
        self.show_choices(_matching(self._choices, query))

    def show_choices(self, choices: Sequence[Choice[T]]) -> None:
        self._shown, self._at, self._top = choices, 0, 0
        self._move(0)

    def down(self) -> None:
        self._move(1)

    def up(self) -> None:
        self._move(-1)

    def page_down(self) -> None:
        self._move(len(self._line_choices))

    def page_up(self) -> None:
        self._move(-len(self._line_choices))

    on_mouse_scroll_down, on_mouse_scroll_up = down, up

    async def choose(self) -> None:
        if self._shown:
            await self.answer(self._shown[self._at].value)

    def on_click(self, event: events.Click) -> None:
        y = event.screen_y - self._list.region.y
        inside = event.widget is self._list and y < len(self._line_choices)
        if inside and (index := self._line_choices[y]) is not None:
            app_of(self).deliver(partial(self.answer, self._shown[index].value))

    def clicked_outside(self) -> None:
        app_of(self).deliver(self.give_up)

    def _move(self, distance: int) -> None:
        self._at = max(0, min(self._at + distance, len(self._shown) - 1))
        if self._preview and self._shown:
            self._preview(self._shown[self._at].value)
        self._draw()

    def _draw(self) -> None:
        """Draw the box as high as all the choices need, so that it stands still while typing."""
        details = (choice.detail for choice in self._choices if choice.detail)
        longest = max((detail.count("\n") + 1 for detail in details), default=0)
        detail_height = min(longest + 1, self.app.size.height // 3) + 1 if longest else 0
        room = max(3, min(self.app.size.height - 7 - detail_height, self._most_lines))
        self._draw_list(min(max(self.LEAST_HEIGHT, len(_with_sections(self._choices))), room))
        self._draw_detail(detail_height)

    def _draw_list(self, height: int) -> None:
        entries = _with_sections(self._shown)
        cursor = entries.index(self._at) if entries else 0
        self._top = max(0, min(self._top, cursor - 1), cursor - height + 1)
        visible = entries[self._top : self._top + height]
        self._line_choices = [entry if isinstance(entry, int) else None for entry in visible]
        lines = [self._line(entry) for entry in visible] or [[("  Nothing here.", "muted")]]
        self._list.show(padded(lines, height))
        place = f"{self._at + 1} of {len(self._shown)}" if len(entries) > height else ""
        self._box.border_subtitle = Content(place)

    def _draw_detail(self, height: int) -> None:
        text = _from_match(self._shown[self._at].detail, self._query) if self._shown else ""
        lines = [rule(self.text_width), *wrap(text[:4000], self.text_width, "muted")]
        self._detail.show(padded(lines, height))

    def _line(self, entry: int | str) -> Line:
        if isinstance(entry, str):
            return [(entry, "muted bold")]
        choice, chosen = self._shown[entry], entry == self._at
        label = [("▶ " if chosen else "  ", "accent"), *choice.label]
        line = spread(label, [(f" {choice.aside} ", "muted")], self.text_width)
        return [(text, f"{roles} on-cursor") for text, roles in line] if chosen else line


def _width_for(title: str, keys: Line, choices: Sequence[Choice[T]]) -> int:
    """Fit the box to a short menu, so that its two columns stay together."""
    label = max((width_of(choice.label) for choice in choices), default=0)
    aside = max((width_of([(choice.aside, "")]) for choice in choices), default=0)
    detail = max((width_of([(choice.detail, "")]) for choice in choices), default=0)
    return 8 + max(width_of([(title, "")]), width_of(keys), label + aside + 4, detail)


def _from_match(text: str, query: str) -> str:
    found = text.lower().find(query.lower().strip())
    return text[text.rfind("\n", 0, max(found, 0)) + 1 :]


def _with_sections(choices: Sequence[Choice[T]]) -> list[int | str]:
    entries: list[int | str] = []
    for index, choice in enumerate(choices):
        if choice.section and (index == 0 or choices[index - 1].section != choice.section):
            entries.append(choice.section)
        entries.append(index)
    return entries


def _matching(choices: Sequence[Choice[T]], query: str) -> Sequence[Choice[T]]:
    """Keep the choices that hold every word, earliest match first."""
    words = query.lower().split()
    if not words:
        return choices
    texts = (
        (f"{unstyled(choice.label)} {choice.aside} {choice.searched}".lower(), choice)
        for choice in choices
    )
    found = [(text.find(words[0]), one) for text, one in texts if all(w in text for w in words)]
    return [choice._replace(section="") for _, choice in sorted(found, key=lambda hit: hit[0])]


class FilePicker(Picker[str]):
    """Finds a file to launch: recent ones first, then what the typed path may go on to be."""

    KEYS: ClassVar = Picker.KEYS | {"tab": "complete"}
    LEAST_HEIGHT = 12

    def __init__(self, recent: Callable[[], Sequence[str]], then: Callable[[str], object]) -> None:
        super().__init__("Open", [], then, verb="open", searchable=True)
        self._recent = recent
        self._listed: str | None = None
        self._to_complete: str | None = None
        self._path = self._field = text_field(placeholder=_HINT)

    def on_mount(self) -> None:
        self.narrow("")

    def narrow(self, query: str) -> None:
        def listed(choices: list[Choice[str]]) -> None:
            self._listed = query
            self.show_choices(choices)
            if self._to_complete == query == self._path.value:
                self.complete()

        work = partial(self._choices_for, query)
        app_of(self).background("paths", work, listed, latest_only=True)

    def complete(self) -> None:
        """Type out the chosen path, as soon as the list has caught up with what was typed."""
        typed = self._path.value
        self._to_complete = None if self._listed == typed else typed
        self._type(self._chosen_path())

    async def choose(self) -> None:
        if path := self._chosen_path():
            await self.answer(path)

    async def answer(self, value: str) -> None:
        if value.endswith("/"):
            self._type(value)
        else:
            await super().answer(value)

    def _chosen_path(self) -> str:
        """Return the path under the cursor, or what was typed if the list has not caught up."""
        typed = self._path.value
        return self._shown[self._at].value if self._shown and self._listed == typed else typed

    def _type(self, path: str) -> None:
        self._path.value = path
        self._path.cursor_position = len(path)

    def _choices_for(self, query: str) -> list[Choice[str]]:
        choices = [
            Choice(path, [(path, "accent" if path.endswith("/") else "")], _kind(path))
            for path in paths_starting(query, ".")
            if query or path.endswith("/") or _kind(path)
        ]
        choices.sort(key=lambda choice: (choice.value != query, not choice.aside))
        recent = [
            Choice(path, [(os.path.basename(path), "bold")], os.path.dirname(path), "Recent")
            for path in ([] if query else self._recent()[:5])
            if os.path.exists(path)
        ]
        return recent + [choice._replace(section="Here" if recent else "") for choice in choices]


def _kind(path: str) -> str:
    return "" if path == "pyproject.toml" else _KINDS.get(os.path.splitext(path)[1], "")
