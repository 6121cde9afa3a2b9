"""Reads theme files: the built-in ones, and the user's, which win on a clash of names."""

import os
import re
from typing import Any, NamedTuple

import tomli

from jobterm.core.errors import BadInput, did_you_mean
from jobterm.core.files.document import read_text

BUILT_IN = os.path.dirname(__file__)
STYLESHEET = os.path.join(BUILT_IN, "dialogs.tcss")
ROLES = (
    *("background", "surface", "cursor", "border", "text", "muted"),
    *("accent", "good", "warn", "bad", "mark"),
)
TERMINAL_COLORS = ("default", "black", "red", "green", "yellow", "blue", "magenta", "cyan", "white")
_KEYS = {"description": str, "dark": bool, "extends": str, "series": list, "colors": dict}


class Theme(NamedTuple):
    name: str
    description: str
    dark: bool
    colors: dict[str, str]
    series: tuple[str, ...]

    @property
    def uses_terminal_colors(self) -> bool:
        return not self.colors["background"].startswith("#")


def theme_files(user_folder: str) -> dict[str, str]:
    """Map each theme's name to its path."""
    return {
        name.removesuffix(".toml"): os.path.join(folder, name)
        for folder in (BUILT_IN, user_folder)
        if os.path.isdir(folder)
        for name in sorted(os.listdir(folder))
        if name.endswith(".toml")
    }


def load_theme(name: str, user_folder: str) -> Theme:
    files = theme_files(user_folder)
    if name not in files:
        raise BadInput(
            f"There is no theme '{name}'.{did_you_mean(name, files)} Themes: {', '.join(files)}."
        )
    return _load(name, files[name], files, ())


def _load(name: str, path: str, files: dict[str, str], seen: tuple[str, ...]) -> Theme:
    if path in seen:
        raise BadInput(f"{path}: 'extends' leads back to this theme.")
    table = _read(path)
    if os.path.dirname(path) == BUILT_IN and "extends" not in table:
        base = Theme(name, "", True, {}, ())
    else:
        base = _base(table, path, files, seen)
    return Theme(
        name,
        table.get("description", ""),
        table.get("dark", base.dark),
        base.colors | table.get("colors", {}),
        tuple(table.get("series") or base.series),
    )


def _base(table: dict[str, Any], path: str, files: dict[str, str], seen: tuple[str, ...]) -> Theme:
    name = table.get("extends", "dark" if table.get("dark", True) else "light")
    if name not in files:
        raise BadInput(f"{path}: there is no theme '{name}' to extend.{did_you_mean(name, files)}")
    # A user's dark.toml builds on the built-in theme that it hides.
    hidden = os.path.join(BUILT_IN, f"{name}.toml")
    base_path = hidden if files[name] == path and os.path.exists(hidden) else files[name]
    return _load(name, base_path, files, (*seen, path))


def _read(path: str) -> dict[str, Any]:
    try:
        table = tomli.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path}: {error}") from None
    for key, value in table.items():
        if key not in _KEYS:
            raise BadInput(f"{path}: unknown key '{key}'.{did_you_mean(key, _KEYS)}")
        if not isinstance(value, _KEYS[key]):
            raise BadInput(f"{path}: '{key}' has the wrong type; see docs/themes.md.")
    for role, color in table.get("colors", {}).items():
        if role not in ROLES:
            raise BadInput(f"{path}: unknown colour role '{role}'.{did_you_mean(role, ROLES)}")
        _check_color(path, color)
    for color in table.get("series", ()):
        _check_color(path, color)
    return table


def _check_color(path: str, color: object) -> None:
    if color not in TERMINAL_COLORS and not re.fullmatch(r"#[0-9a-fA-F]{6}", str(color)):
        names = ", ".join(TERMINAL_COLORS)
        raise BadInput(f"{path}: {color!r} is not a colour. Write '#rrggbb', or one of: {names}.")
