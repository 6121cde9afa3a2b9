"""Lines of text as (text, roles) pairs. Nothing here reads markup, and widths are in cells.

A job's row takes over three times as long to paint as a Rich `Text` or a Textual `Content`.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from rich.cells import cell_len, chop_cells, set_cell_size

from jobterm.core.text import plain

Span = tuple[str, str]
"""Text, and its space-separated roles: a theme's colour names, `bold`, `on-cursor` and so on."""
Line = list[Span]

# Terminals disagree on the width of joined and modified emoji, and direction marks reorder cells.
_INVISIBLE = re.compile(
    "[\xad\u061c\u200b-\u200f\u202a-\u202e\u2060-\u2069\u20e3\ufe00-\ufe0f\ufeff"
    "\U0001f3fb-\U0001f3ff\U000e0000-\U000e01ef]"
)
LINE_BREAK = "↵"
_EIGHTHS = " ▁▂▃▄▅▆▇█"
_SPARKS = "▁▂▃▄▅▆"  # Full blocks would merge with the line above.


def safe(text: str) -> str:
    """Make text one line that a terminal shows in as many cells as `cell_len` says."""
    if text.isascii() and text.isprintable():
        return text
    text = plain(_INVISIBLE.sub("", text).replace("\r", " "), "�")
    return text.replace("\n", LINE_BREAK).replace("\t", " ")


def width_of(line: Iterable[Span]) -> int:
    return sum(
        len(text) if text.isascii() and text.isprintable() else _cells(text) for text, _ in line
    )


@lru_cache(maxsize=1024)
def _cells(text: str) -> int:
    return cell_len(safe(text))


def clip(line: Iterable[Span], width: int) -> Line:
    """Cut a line to at most `width` cells, ending in an ellipsis if something was cut."""
    spans = [(safe(text), roles) for text, roles in line]
    if sum(cell_len(text) for text, _ in spans) <= width:
        return spans
    kept: Line = []
    for text, roles in spans if width > 0 else ():
        if cell_len(text) >= width:
            return [*kept, (set_cell_size(text, width - 1) + "…", roles)]
        kept.append((text, roles))
        width -= cell_len(text)
    return kept


def fit(line: Iterable[Span], width: int, *, right: bool = False) -> Line:
    """Cut or pad a line to exactly `width` cells."""
    kept = clip(line, width)
    padding = (" " * (width - width_of(kept)), "")
    return [padding, *kept] if right else [*kept, padding]


def spread(left: Line, right: Line, width: int) -> Line:
    """Put one text at each end of a line. The right one gets half, or what the left leaves."""
    right = clip(right, max(width // 2, width - width_of(left) - 2))
    return [*fit(left, width - width_of(right)), *right]


def joined(parts: Iterable[Line], separator: str = "  ") -> Line:
    line: Line = []
    for part in parts:
        if part:
            line += [(separator, "muted"), *part] if line else part
    return line


def wrap(text: str, width: int, roles: str = "") -> list[Line]:
    """Break text into lines, at spaces where it can and at its own line ends."""
    lines: list[Line] = []
    width = max(width, 2)
    for paragraph in text.split("\n"):
        rest = safe(paragraph.expandtabs(4)[:20_000])
        while cell_len(rest) > width:
            head = chop_cells(rest[: 2 * width], width)[0]
            space = rest.rfind(" ", width // 3, len(head) + 1)
            head, rest = (
                (rest[:space], rest[space + 1 :]) if space > 0 else (head, rest[len(head) :])
            )
            lines.append([(head, roles)])
        lines.append([(rest, roles)])
    return lines


def padded(lines: Sequence[Line], height: int) -> list[Line]:
    """Cut or pad to exactly `height` lines."""
    return [lines[y] if y < len(lines) else [] for y in range(height)]


def rule(width: int) -> Line:
    return [("─" * width, "border")]


def bar(fraction: float, width: int, role: str) -> Line:
    """Draw a bar whose full and empty cells differ in shape, so that it reads without colour."""
    full = round(min(max(fraction, 0.0), 1.0) * width)
    full -= full == width and fraction < 1
    return [("━" * full, role), ("╌" * (width - full), "border")]


def sparkline(fractions: Sequence[float], width: int) -> str:
    """Draw the newest values in one line, at the right."""
    recent = fractions[-width:] if width else ()
    return "".join(_SPARKS[min(max(round(value * 5), 0), 5)] for value in recent).rjust(width)


def area_chart(fractions: Sequence[float], width: int, height: int) -> list[str]:
    """Draw a column for each of the newest values, at the right. The top row comes first."""
    recent = fractions[-width:] if width > 0 else ()
    eighths = [max(1, round(value * 8 * height)) for value in recent]
    return [
        "".join(_EIGHTHS[min(max(level - 8 * row, 0), 8)] for level in eighths).rjust(width)
        for row in reversed(range(height))
    ]


def unstyled(line: Iterable[Span]) -> str:
    return "".join(text for text, _ in line)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
