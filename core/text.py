"""Text for people: made safe to show, cut to a width, and laid out in columns."""

import re
from collections.abc import Iterable, Sequence

# Compiled on first use, by re's own cache: most commands only ever see printable text.
_ESCAPE = (
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]?"
    r"|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?"
    r"|\x1b(?:[ -/]+[0-~]?|[0-_c])"  # a stray ESC leaves the word after it whole
)
# With the marks that reverse the direction of text or break a line.
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def plain(text: str, stand_in: str = "") -> str:
    """Drop escape sequences, and put `stand_in` for control characters. Newlines and tabs stay."""
    if text.isprintable():
        return text
    if "\x1b" in text or "\x9b" in text:
        text = re.sub(_ESCAPE, "", text)
    return re.sub(_CONTROL, stand_in, text)


def one_line(text: str) -> str:
    """Make text plain, with spaces in the place of its line breaks and tabs."""
    return text if text.isprintable() else " ".join(plain(text).split())


def short_line(text: str) -> str:
    """Make one plain line that is short enough for a scheduler's job name, comment or reason."""
    return one_line(text)[:500]


def visible_line(raw: bytes) -> str:
    """Return what a line that redraws itself with carriage returns finally says."""
    end = len(raw)
    while end > 0:
        start = raw.rfind(b"\r", 0, end)
        text = plain(raw[start + 1 : end].decode(errors="replace")).rstrip()
        if text:
            return text
        end = start
    return ""


def shortened(text: str, width: int) -> str:
    """Cut text to a number of characters."""
    return text if len(text) <= width else text[: width - 1] + "…"


def width_of(text: str) -> int:
    """Count the cells that text takes on a terminal."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def cropped(text: str, width: int) -> str:
    """Cut text to a number of cells."""
    if width_of(text) <= width:
        return text
    from rich.cells import set_cell_size

    return set_cell_size(text, max(0, width - 1)) + "…"


def aligned(lines: Sequence[Sequence[str]], *, keep_empty: bool = False) -> list[str]:
    """Lay out one-line cells in columns, leaving out those that only their heading fills."""
    keep_empty = keep_empty or len(lines) == 1
    columns = [each for each in zip(*lines, strict=True) if keep_empty or any(each[1:])]
    padded: list[Sequence[str]] = []
    for column in columns[:-1]:
        if "".join(column).isascii():
            width = max(map(len, column))
            padded.append([cell.ljust(width) for cell in column])
        else:
            width = max(map(width_of, column))
            padded.append([cell + " " * (width - width_of(cell)) for cell in column])
    return ["  ".join(cells).rstrip() for cells in zip(*padded, *columns[-1:], strict=True)]


def spelled_ids(ids: Iterable[int]) -> str:
    """Fold numbers into ranges, as users and Slurm write them: 4-9,12."""
    runs: list[list[int]] = []
    for number in sorted(ids):
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return ",".join(str(low) if low == high else f"{low}-{high}" for low, high in runs)
