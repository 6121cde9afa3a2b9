"""A queue file laid out as people write one, with each key of a step on a line of its own."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import tomlkit
from tomlkit.items import Array

_WIDTH = 100


def queue_text(
    comments: Sequence[str],
    head: Mapping[str, Any],
    params: Mapping[str, str],
    steps: Sequence[Mapping[str, Any]],
) -> str:
    tables = {"params": params} if params else {}
    text = tomlkit.dumps({**_inline(head), **tables, "job": [*map(_inline, steps)]})
    # TOML allows these as they are, but a terminal acts on them.
    text = re.sub("[\x80-\x9f]", lambda found: f"\\u{ord(found[0]):04x}", text)
    return "".join(map(_comment, comments)) + text


def _comment(text: str) -> str:
    """Spell out what cannot be printed, since a comment holds arguments to be typed again."""
    return f"# {''.join(c if c.isprintable() else ascii(c)[1:-1] for c in text)}\n"


def _inline(table: Mapping[str, Any]) -> dict[str, Any]:
    """Keep nested tables on their key's line, and give a long list a line for each item."""
    inline = tomlkit.inline_table()
    inline.update(table)
    items = {key: inline.item(key) for key in table}
    for key, item in items.items():
        if isinstance(item, Array):
            item.multiline(len(f"{key} = {item.as_string()}") >= _WIDTH)
    return items
