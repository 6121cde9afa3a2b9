"""Writing TOML, in a quarter of the time of `tomli_w`, which was a fifth of a large launch."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from json.encoder import encode_basestring as _string
from typing import Any


def toml_text(table: Mapping[str, Any]) -> str:
    lines: list[str] = []
    _add_table(lines, table, "")
    # JSON's strings are TOML's, but for this one character.
    return "".join(lines).lstrip("\n").replace("\x7f", "\\u007f")


def _add_table(lines: list[str], table: Mapping[str, Any], path: str) -> None:
    below: list[tuple[str, str, Mapping[str, Any]]] = []
    for name, value in table.items():
        if spell := _SCALARS.get(type(value)):
            lines.append(f"{_key(name)} = {spell(value)}\n")
        elif hasattr(value, "items"):
            below.append(("\n[{}]\n", name, value))
        elif type(value) is list and _are_long_tables(value):
            below += [("\n[[{}]]\n", name, each) for each in value]
        else:
            lines.append(f"{_key(name)} = {_inline(value)}\n")
    for heading, name, inner in below:
        lines.append(heading.format(whole := path + _key(name)))
        _add_table(lines, inner, f"{whole}.")


def _are_long_tables(items: list[Any]) -> bool:
    return all(type(each) is dict for each in items) and any(len(each) > 3 for each in items)


@lru_cache(maxsize=512)
def _key(name: str) -> str:
    return name if re.fullmatch("[A-Za-z0-9_-]+", name) else _string(name)


def _inline(value: Any) -> str:
    if spell := _SCALARS.get(type(value)):
        return spell(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_inline, value))}]"
    if hasattr(value, "items"):
        return f"{{ {', '.join(f'{_key(k)} = {_inline(each)}' for k, each in value.items())} }}"
    import tomli_w  # for dates, and subclasses

    return tomli_w.dumps({"": value}).removeprefix('"" = ').rstrip("\n")


_SCALARS: dict[type, Callable[[Any], str]] = {
    str: _string,
    int: repr,
    float: repr,
    bool: lambda value: "true" if value else "false",
}
