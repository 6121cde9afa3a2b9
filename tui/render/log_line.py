"""A log line's bytes as styled text. Colours are kept; every other escape is dropped."""

import re
from functools import lru_cache

from rich.ansi import AnsiDecoder
from rich.cells import cell_len, chop_cells
from rich.style import Style

from jobterm.tui.render.text import safe

_COLOR = re.compile(r"(\x1b\[[0-9;]{0,40}m)")
_RUBBED_OUT = re.compile("\x08{2,}")

Run = tuple[str, Style]


@lru_cache(maxsize=512)
def runs(raw: bytes) -> tuple[Run, ...]:
    """Decode a line as a terminal would leave it: of a progress bar, only the last state."""
    line = raw.decode(errors="replace").rstrip("\n")
    if line.isascii() and line.isprintable():  # most lines, and a flood has many
        return ((line, Style.null()),)
    states = _RUBBED_OUT.sub("\r", line).split("\r")
    state = next((state for state in reversed(states) if safe(state).strip()), "")
    decoder = AnsiDecoder()
    found: list[Run] = []
    column = 0
    for number, piece in enumerate(_COLOR.split(state)):
        if number % 2:
            decoder.decode_line(piece)
        elif text := safe((" " * (column % 8) + piece).expandtabs()[column % 8 :]):
            column += cell_len(text)
            found.append((text, _readable(decoder.style)))
    return tuple(found)


def _readable(style: Style) -> Style:
    """Drop blink and conceal, and let `default` mean the theme's colour."""
    color, bgcolor = (c if c and not c.is_default else None for c in (style.color, style.bgcolor))
    return Style(
        color=color,
        bgcolor=bgcolor,
        bold=style.bold,
        italic=style.italic,
        underline=style.underline,
    )


def text_of(raw: bytes) -> str:
    return "".join(text for text, _ in runs(raw))


@lru_cache(maxsize=512)
def row_spans(raw: bytes, width: int) -> tuple[tuple[int, int], ...]:
    """Find where in the line's text each screen row starts and ends. Width 0 means no wrapping."""
    text = text_of(raw)
    if not width or cell_len(text) <= width:
        return ((0, len(text)),)
    spans, start = [], 0
    for row in chop_cells(text, max(width, 2)):
        spans.append((start, start + len(row)))
        start += len(row)
    return tuple(spans)


def styled(raw: bytes, start: int, end: int, overlays: list[tuple[int, int, Style]]) -> list[Run]:
    """Cut out the characters from `start` to `end`, and lay further styles over ranges of them."""
    edges = {edge for low, high, _ in overlays for edge in (low, high)}
    pieces: list[Run] = []
    at = 0
    for text, style in runs(raw):
        low, high = max(at, start), min(at + len(text), end)
        cuts = sorted(edge for edge in edges if low < edge < high)
        for first, last in zip([low, *cuts], [*cuts, high], strict=True):
            if first < last:
                over = (extra for begin, stop, extra in overlays if begin <= first < stop)
                pieces.append((text[first - at : last - at], Style.chain(style, *over)))
        at += len(text)
    return pieces
