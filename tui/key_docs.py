"""The key tables of docs/console.md. `python -m jobterm.tui.key_docs` prints them."""

from jobterm.tui.action_table import ACTIONS, SCOPES
from jobterm.tui.keymap import Keymap


def key_tables() -> str:
    keymap = Keymap({})
    lines = []
    for scope, title in reversed(SCOPES.items()):
        lines += [f"### {title}", "", "| keys | action | name |", "| --- | --- | --- |"]
        for action in ACTIONS:
            if action.scope == scope:
                keys = " ".join(f"`{key}`" for key in keymap.keys(action.name)) or "in the palette"
                lines.append(f"| {keys} | {action.help} | `{action.name}` |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    print(key_tables())
