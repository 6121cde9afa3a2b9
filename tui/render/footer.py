"""The last line of the screen: the modes that are on, and the keys that apply here and now."""

from functools import lru_cache

from jobterm.tui.action_table import ACTIONS, BY_NAME, Action
from jobterm.tui.keymap import Keymap
from jobterm.tui.render.text import Line, width_of

_ALWAYS = ("new", "help", "quit")
_IF_THERE_IS_ROOM = (
    *(
        "start_from",
        "cluster",
        "filter",
        "mark",
        "open_row",
        "open_file",
        "pause",
    ),
    *("switch_log", "clone", "send", "copy", "sort", "next_tab", "zoom", "palette"),
)
"""They follow the other keys in this order, and a narrow footer drops them from the end."""
_OPPOSITES = {
    "move_down": "move_up",
    "next_match": "previous_match",
    "previous_metric": "next_metric",
}


def mode_badge(keymap: Keymap, marks: int, zoomed: bool, filter_text: str) -> Line:
    """Name the modes that are on, and the key that leaves them."""
    modes = {
        f"{marks:,} marked": marks,
        "zoomed": zoomed,
        f"filter: {filter_text[:24]}": filter_text,
    }
    if on := ", ".join(mode for mode, is_on in modes.items() if is_on):
        return [(f" {on} ", "mark reverse"), *_hint(keymap.label("back"), "back")]
    return []


@lru_cache(maxsize=64)
def key_hints(
    keymap: Keymap,
    scopes: frozenset[str],
    states: frozenset[str],
    hidden: frozenset[str],
    width: int,
) -> list[tuple[Line, str]]:
    """List as many of the keys that apply as fit, each with its action's name."""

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
