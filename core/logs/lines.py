"""Cutting a stream of bytes into lines of bounded length."""

from jobterm.core.text import plain

MAX_LINE = 2000
# tqdm moves the cursor back up after it draws a nested bar. This mark outlives `plain`.
NESTED = "\ufdd0"
_CURSOR_UP = b"\x1b[A"
_FILLING = "▏▎▍▌▋▊▉"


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
