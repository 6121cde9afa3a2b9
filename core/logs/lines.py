"""Cutting a stream of bytes into lines of bounded length."""

import re

from jobterm.core.text import plain

MAX_LINE = 2000
# tqdm moves the cursor back up after it draws a nested bar. This mark outlives `plain`.
NESTED = "\ufdd0"
_CURSOR_UP = b"\x1b[A"
_FILLING = "▏▎▍▌▋▊▉"
_LEVEL = re.compile(r"(?<![\w.=])(?:info|debug|notice)\b(?::[\w.]+:|[\]:])?")
_TAGS = re.compile(
    r"(?: {0,4}(?:\[[^\[\]]{1,120}\]\]?|\([\w. ,=:]{1,80}\)|0000[-/]00[-/]00t?|00:00:00(?:[.,]0+)?"
    r"|[iw]0000(?= 00:)|(?<=0 ) *0+ [\w.]+:0+\]|(?<=[0\]])(?: -)(?= )|-(?= \w))"
    r"(?:(?<=\D):|:(?= ))?)* ?"
)


def split(pending: bytes, data: bytes) -> tuple[list[bytes], bytes]:
    """Cut off the lines that `data` completes, and the start of the next. A redraw is a line."""
    *lines, rest = (pending + data).replace(b"\r", b"\n").split(b"\n")
    return [line[:MAX_LINE] for line in lines if line], rest[:MAX_LINE]


def readable(lines: list[bytes]) -> list[str]:
    """Decode lines and drop their escapes, all in one go, which is much faster."""
    whole = (line if len(line) < MAX_LINE else line.rpartition(b" ")[0] for line in lines)
    text = b"\n".join(whole).replace(b"\b", b"").replace(_CURSOR_UP, NESTED.encode())
    cleaned = plain(text.decode(errors="replace"))
    if not cleaned.isascii():
        # Without its filling a bar keeps one shape as it grows.
        for glyph in _FILLING + "█":
            cleaned = cleaned.replace(glyph, " ")
    return cleaned.split("\n")


def message_start(shape: str) -> int:
    """Find where a line's message begins, after a logger's time, level and tags."""
    level = _LEVEL.search(shape, 0, 160)
    if not level and shape.lstrip().startswith("-"):
        return 0
    tags = _TAGS.match(shape, level.end() if level else 0)
    return tags.end() if tags and (level or tags[0].strip()) else 0
