"""What one check found."""

from shlex import quote
from typing import Literal, NamedTuple

from jobterm.core.units import short_size

_LITTLE_ROOM = 200  # MiB


class Finding(NamedTuple):
    level: Literal["ok", "warning", "problem"]  # a problem keeps some job from running as asked
    text: str
    fix: str = ""
    config: str = ""  # TOML that fits the site, to paste into the config


def ok(text: str) -> Finding:
    return Finding("ok", text)


def warning(text: str, fix: str) -> Finding:
    return Finding("warning", text, fix)


def problem(text: str, fix: str) -> Finding:
    return Finding("problem", text, fix)


def little_room(folder: str, free: float) -> list[Finding]:
    """Warn if a folder has few MiB free."""
    if free >= _LITTLE_ROOM:
        return []
    fix = "free some space; `jobterm clean` lists what can go"
    return [warning(f"only {short_size(free)} is free for {folder}", fix)]


def open_to_others(folder: str) -> Finding:
    return warning(f"other users may look into {folder}", f"run `chmod 700 {quote(folder)}` there")
