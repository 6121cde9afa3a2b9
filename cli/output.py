"""Results go to stdout and messages to stderr. No text from a job reaches either as an escape."""

import os
import sys
from collections.abc import Iterable, Sequence
from typing import TextIO

from jobterm.core.logs.text import plain


def say(*messages: str) -> None:
    for message in messages:
        print(plain(message), file=sys.stderr, flush=True)


def note(*messages: str) -> None:
    say(*(f"note: {message}" for message in messages))


def complain(message: str) -> None:
    say(f"jobterm: {message}")


def print_lines(lines: Iterable[str]) -> None:
    sys.stdout.write("".join(f"{plain(line)}\n" for line in lines))


def print_json(value: object) -> None:
    import json

    # Indenting uses Python's slow encoder, so a list gets one object on each line instead.
    if isinstance(value, list) and value:
        print("[\n" + ",\n".join(map(json.JSONEncoder(default=dict).encode, value)) + "\n]")
    else:
        print(json.dumps(value, indent=2, default=dict))


def has_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def terminal_width(stream: TextIO) -> int | None:
    try:
        return os.get_terminal_size(stream.fileno()).columns or None
    except (OSError, ValueError):
        return None


def one_line(text: str) -> str:
    return text if text.isprintable() else " ".join(plain(text).split())


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def cropped(text: str, width: int) -> str:
    if width_of(text) <= width:
        return text
    from rich.cells import set_cell_size

    return set_cell_size(text, max(0, width - 1)) + "…"


def aligned(lines: Sequence[Sequence[str]]) -> list[str]:
    """Columns of one-line cells. One that only its heading fills is left out."""
    columns = [each for each in zip(*lines, strict=True) if any(each[1:]) or len(each) == 1]
    padded: list[Sequence[str]] = []
    for column in columns[:-1]:
        if "".join(column).isascii():
            width = max(map(len, column))
            padded.append([cell.ljust(width) for cell in column])
        else:
            width = max(map(width_of, column))
            padded.append([cell + " " * (width - width_of(cell)) for cell in column])
    return ["  ".join(cells).rstrip() for cells in zip(*padded, *columns[-1:], strict=True)]
