"""A list to choose from, narrowed by typing. Help, palette, themes and menus are all this."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar, Generic, NamedTuple, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content

from jobterm.tui.dialogs.dialog import Dialog, box, hints, text_field, text_lines
from jobterm.tui.draw import Line, plain, spread, wrap
from jobterm.tui.shell import shell_of

T = TypeVar("T")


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
        preview: Callable[[T], object] | None = None,
        otherwise: Callable[[], object] | None = None,
    ) -> None:
        super().__init__(then, otherwise)
        self._heading, self._verb, self._wide, self._preview = title, verb, wide, preview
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
        keys = text_lines([hints(("↑↓", "move"), ("Enter", self._verb), ("Esc", "close"))], "gap")
        self._box = box(
            self._heading, *search, self._list, self._detail, keys, classes="wide" * self._wide
        )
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
            shell_of(self).deliver(partial(self.answer, self._shown[index].value))

    def clicked_outside(self) -> None:
        shell_of(self).deliver(self.give_up)

    def _move(self, distance: int) -> None:
        self._at = max(0, min(self._at + distance, len(self._shown) - 1))
        if self._preview and self._shown:
            self._preview(self._shown[self._at].value)
        self._draw()

    def _draw(self) -> None:
        width = self.box_width(110 if self._wide else 78)
        longest = max(
            (choice.detail.count("\n") + 1 for choice in self._choices if choice.detail), default=0
        )
        detail_height = min(longest + 1, self.app.size.height // 3) if longest else 0
        room = max(3, min(self.app.size.height - 7 - detail_height - bool(longest), 60))
        # The height is that of the whole list, so that the box stands still while typing.
        height = min(max(self.LEAST_HEIGHT, len(_with_sections(self._choices))), room)
        entries = _with_sections(self._shown)
        cursor = entries.index(self._at) if entries else 0
        self._top = max(0, min(self._top, cursor - 1), cursor - height + 1)
        visible = entries[self._top : self._top + height]
        self._line_choices = [entry if isinstance(entry, int) else None for entry in visible]
        lines = [self._line(entry, width) for entry in visible] or [[("  Nothing here.", "muted")]]
        self._list.show(lines + [[]] * (height - len(lines)))
        text = _from_match(self._shown[self._at].detail, self._query) if self._shown else ""
        detail = wrap(text[:4000], width, "muted")
        rule: Line = [("─" * width, "border")]
        self._detail.show(
            [rule, *detail, *[[]] * detail_height][: detail_height + 1] if longest else []
        )
        place = f"{self._at + 1} of {len(self._shown)}" if len(entries) > height else ""
        self._box.border_subtitle = Content(place)

    def _line(self, entry: int | str, width: int) -> Line:
        if isinstance(entry, str):
            return [(entry, "muted bold")]
        choice, chosen = self._shown[entry], entry == self._at
        label = [("▶ " if chosen else "  ", "accent"), *choice.label]
        line = spread(label, [(f" {choice.aside} ", "muted")], width)
        return [(text, f"{roles} on-cursor") for text, roles in line] if chosen else line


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
    """Those that hold every word, earliest match first."""
    words = query.lower().split()
    if not words:
        return choices
    texts = (
        (f"{plain(choice.label)} {choice.aside} {choice.searched}".lower(), choice)
        for choice in choices
    )
    found = [(text.find(words[0]), one) for text, one in texts if all(w in text for w in words)]
    return [choice._replace(section="") for _, choice in sorted(found, key=lambda hit: hit[0])]
