"""Which key runs which action, after the user's `[keys]`.

`doctor` loads it, so it imports no Textual. Run as a module, it prints the key tables of the docs.
"""

import re
from collections.abc import Collection, Mapping

from jobterm.core.errors import BadInput, did_you_mean
from jobterm.tui.action_table import ACTIONS, BY_NAME, SCOPES, Action

_NAMED = (
    *("up", "down", "left", "right", "home", "end", "pageup", "pagedown", "insert", "delete"),
    *("enter", "tab", "space", "backspace", "escape"),
    *(f"f{number}" for number in range(1, 25)),
)
_KEY = re.compile(rf"(?s).|(alt\+)?(ctrl\+)?(shift\+)?({'|'.join(_NAMED)})|(ctrl|alt)\+[a-z0-9]")
_ALIASES = {" ": "space", "esc": "escape", "return": "enter"}
_LABELS = {
    "up": "↑",
    "down": "↓",
    "left": "←",
    "right": "→",
    "escape": "Esc",
    "pageup": "PgUp",
    "pagedown": "PgDn",
}
_APART = ({"log", "plots"}, {"log", "list"}, {"plots", "list"})


"""Scopes that no pane has together."""


class Keymap:
    def __init__(self, rebound: Mapping[str, str]) -> None:
        chosen = {name: _parse(name, keys) for name, keys in rebound.items()}
        for name, keys in chosen.items():
            for key in keys:
                if rival := _rival(BY_NAME[name], key, chosen):
                    raise BadInput(f"[keys] gives '{key}' to both {name} and {rival}. Change one.")
        # A key that the user gave away no longer runs the action that had it by default.
        self._keys = {
            action.name: tuple(key for key in action.keys if not _rival(action, key, chosen))
            for action in ACTIONS
        } | chosen
        self._actions = {
            (action.scope, key): action for action in ACTIONS for key in self._keys[action.name]
        }

    def action(self, key: str, scopes: Collection[str]) -> Action | None:
        found = (self._actions.get((scope, key)) for scope in SCOPES if scope in scopes)
        return next(filter(None, found), None)

    def keys(self, name: str, scopes: Collection[str] = ()) -> list[str]:
        """List the action's keys as they are shown; with `scopes`, only those that run it there."""
        return [
            _LABELS.get(key) or (key if len(key) == 1 else key.title())
            for key in self._keys[name]
            if not scopes or self.action(key, scopes) is BY_NAME[name]
        ]

    def first_key(self, name: str) -> str:
        """Return the action's first key as it is shown; empty if it has none."""
        return next(iter(self.keys(name)), "")

    def label(self, name: str) -> str:
        """Say what to press for the action, in a message."""
        return self.first_key(name) or f"'{name.replace('_', ' ')}' in the palette"


def _rival(action: Action, key: str, chosen: Mapping[str, tuple[str, ...]]) -> str:
    """Name another action that the user gave this key to, if the two cannot share it."""
    for name, keys in chosen.items():
        other = BY_NAME[name]
        scopes = {action.scope, other.scope}
        # The log's own keys hide console-wide ones there, as `/` and `n` do by default.
        may_share = scopes in _APART or scopes == {"log", "console"}
        if other is not action and key in keys and not may_share:
            return name
    return ""


def _parse(name: str, keys: str) -> tuple[str, ...]:
    if name not in BY_NAME:
        raise BadInput(f"[keys] has no action '{name}'.{did_you_mean(name, BY_NAME)}")
    # The config joins a list of keys with commas, and a comma is a key too.
    return tuple(_parse_key(name, key) for key in re.findall(r"(,|[^,]+)(?:,|$)", keys))


def _parse_key(name: str, key: str) -> str:
    key = key if len(key) == 1 else key.lower()
    key = _ALIASES.get(key, key)
    if _KEY.fullmatch(key):
        return key
    raise BadInput(
        f"[keys] {name}: {key!r} is not a key.{did_you_mean(key, _NAMED)} "
        'Write a character such as "x", or a name such as "ctrl+x" or "f5".'
    )


def key_tables() -> str:
    """Write the key tables of docs/console.md. A move's name says what it does."""
    keymap = Keymap({})
    lines = []
    for scope, title in reversed(SCOPES.items()):
        actions = [action for action in ACTIONS if action.scope == scope]
        keys = {each: " ".join(f"`{key}`" for key in keymap.keys(each.name)) for each in actions}
        lines += [f"### {title}", ""]
        if scope == "move":
            lines += [", ".join(f"{keys[each]} {each.name}" for each in actions) + ".", ""]
            continue
        lines += ["| keys | action | name |", "| --- | --- | --- |"]
        lines += [f"| {keys[e] or 'palette'} | {e.help} | `{e.name}` |" for e in actions] + [""]
    return "\n".join(lines)


if __name__ == "__main__":
    print(key_tables())
