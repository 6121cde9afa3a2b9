"""The last line of the screen: the modes that are on, and the keys that apply here and now."""

from functools import lru_cache, partial
from typing import TYPE_CHECKING

from jobterm.tui.action_table import ACTIONS, BY_NAME, Action
from jobterm.tui.keymap import Keymap
from jobterm.tui.model.listing import QUEUE, RUNNING, Group
from jobterm.tui.render.text import Line, width_of
from jobterm.tui.widgets.lines import Button

if TYPE_CHECKING:
    from jobterm.tui.screens.main_screen import MainScreen

_ALWAYS = ("new", "help", "quit")
_IF_THERE_IS_ROOM = (
    *("start_from", "filter", "mark", "open_row", "open_file", "pause", "switch_log", "clone"),
    *("send", "copy", "sort", "next_tab", "zoom", "palette"),
)
"""They follow the other keys in this order, and a narrow footer drops them from the end."""
_OPPOSITES = {
    "move_down": "move_up",
    "next_match": "previous_match",
    "previous_metric": "next_metric",
}


def footer(screen: "MainScreen", width: int) -> list[Button]:
    console, badge = screen.console, _badge(screen)
    hints = _hints(
        console.keymap,
        screen.active.scopes,
        frozenset(screen.cursor.states()),
        frozenset(_not_worth_room(screen)),
        width - width_of(badge),
    )
    return [(line, partial(console.press, name)) for line, name in [(badge, "back"), *hints]]


def _badge(screen: "MainScreen") -> Line:
    marks, text = screen.cursor.marks, screen.console.feed.filter
    modes = {f"{len(marks):,} marked": marks, "zoomed": screen.zoomed, f"filter: {text[:24]}": text}
    if on := ", ".join(mode for mode, is_on in modes.items() if is_on):
        return [(f" {on} ", "mark reverse"), *_hint(screen.console.keymap.label("back"), "back")]
    return []


def _not_worth_room(screen: "MainScreen") -> set[str]:
    """Actions that the jobs' states allow, but that are not worth the room here."""
    cursor, log = screen.cursor, screen.inspector.log
    item, row, pane_id = cursor.item, cursor.row, cursor.table.pane_id
    worth_it = {
        "undo": screen.console.changes.undo_stack,
        "next_match": log.searched_for,
        "switch_log": log.active,
        "full_log": not (screen.zoomed and log.active),
        "start_from": row and row.id and (row.step or row.ended),
        "sort": row and pane_id not in (RUNNING, QUEUE),
        "open_row": item and not (isinstance(item, Group) and cursor.table.is_unfolded(item)),
        "pause": pane_id != QUEUE or cursor.marks,
        "zoom": row and not screen.zoomed,
        **dict.fromkeys(("mark", "filter", "next_tab"), row),
        **dict.fromkeys(("hold", "move_down", "edit", "send"), pane_id != RUNNING or cursor.marks),
    }
    return {name for name, worth in worth_it.items() if not worth}


@lru_cache(maxsize=64)
def _hints(
    keymap: Keymap,
    scopes: frozenset[str],
    states: frozenset[str],
    hidden: frozenset[str],
    width: int,
) -> list[tuple[Line, str]]:
    """As many as fit, each with its action's name."""

    def with_keys(actions: list[Action]) -> list[tuple[Line, str]]:
        keys = ((action, _keys(keymap, action.name, scopes)) for action in actions)
        return [(_hint(key, each.hint or each.name), each.name) for each, key in keys if key]

    first = [each for each in ACTIONS if each.name not in (*_ALWAYS, *_IF_THERE_IS_ROOM)]
    offered = with_keys(
        [
            action
            for action in (*first, *(BY_NAME[name] for name in _IF_THERE_IS_ROOM))
            if action.hint and action.name not in hidden and action.applies_to(states)
        ]
    )
    always = with_keys([BY_NAME[name] for name in _ALWAYS])
    while offered and sum(width_of(line) for line, _ in offered + always) > width:
        offered.pop()
    return offered + always


def _keys(keymap: Keymap, name: str, scopes: frozenset[str]) -> str:
    own = keymap.keys(name, scopes)[:1]
    opposite = keymap.keys(_OPPOSITES[name], scopes)[:1] if own and name in _OPPOSITES else []
    return "/".join(own + opposite)


def _hint(key: str, word: str) -> Line:
    return [(f" {key}", "accent bold"), (f" {word} ", "muted")]
