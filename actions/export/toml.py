"""A queue file laid out as people write one. tomli-w would give each word of a command a line."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import tomli_w

_WIDTH = 100


def queue_text(
    comments: Sequence[str],
    head: Mapping[str, Any],
    params: Mapping[str, str],
    steps: Sequence[Mapping[str, Any]],
) -> str:
    tables = [("", head), ("[params]\n", params), *(("[[job]]\n", step) for step in steps)]
    return "".join(map(_comment, comments)) + "\n".join(
        title + "".join(map(_line, table, table.values())) for title, table in tables if table
    )


def _comment(text: str) -> str:
    printable = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    return f"# {printable}\n"


def _line(key: str, value: Any) -> str:
    line = f"{_key(key)} = {_inline(value)}\n"
    if len(line) <= _WIDTH or not isinstance(value, list):
        return line
    return f"{_key(key)} = [\n" + "".join(f"  {_inline(each)},\n" for each in value) + "]\n"


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _inline(name)


def _inline(value: Any) -> str:
    if isinstance(value, Mapping):
        pairs = ", ".join(f"{_key(name)} = {_inline(each)}" for name, each in value.items())
        return f"{{ {pairs} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_inline, value))}]"
    text = tomli_w.dumps({"v": value}).removeprefix("v = ").removesuffix("\n")
    # TOML allows these as they are, but a terminal acts on them.
    return re.sub("[\x80-\x9f]", lambda found: f"\\u{ord(found[0]):04x}", text)
