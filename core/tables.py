"""A table of results as text, CSV, Markdown or LaTeX."""

import csv
import io
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from jobterm.core.text import aligned, plain

Cell = str | float | None
_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_LATEX = {ord(char): f"\\{char}" for char in "&%$#_{}"} | {
    ord("\\"): r"\textbackslash{}",
    ord("~"): r"\textasciitilde{}",
    ord("^"): r"\textasciicircum{}",
    ord("<"): r"\textless{}",
    ord(">"): r"\textgreater{}",
    ord("|"): r"\textbar{}",
    ord("±"): r"$\pm$",
    # At the start of a line, these would belong to the command that ends the line before.
    ord("["): "{[}",
    ord("*"): "{*}",
}
_MARKDOWN = r"[\\|*`<\[~$&]|(?<![^\W_])_|_(?![^\W_])"  # `_` inside a word is plain


class Table(NamedTuple):
    header: Sequence[str]
    columns: Sequence[Sequence[Cell]]

    @property
    def lines(self) -> list[tuple[Cell, ...]]:
        return list(zip(*self.columns, strict=True))


def as_text(table: Table) -> str:
    lines = list(zip(*_spelled(table), strict=True))
    return "".join(f"{line}\n" for line in aligned(lines, keep_empty=True))


def as_csv(table: Table) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows(zip(*_spelled(table, _csv_cell), strict=True))
    return text.getvalue()


def as_markdown(table: Table) -> str:
    columns = _spelled(table, lambda cell: re.sub(_MARKDOWN, r"\\\g<0>", _text_cell(cell)))
    rule = ["---:" if _is_numeric(column) else "---" for column in table.columns]
    header, *lines = zip(*columns, strict=True)
    return "".join(f"| {' | '.join(line)} |\n" for line in (header, rule, *lines))


def as_latex(table: Table) -> str:
    """Write a `tabular` with the rules of the booktabs package."""
    columns = _spelled(table, lambda cell: _text_cell(cell).translate(_LATEX))
    header, *lines = (" & ".join(line) + r" \\" for line in zip(*columns, strict=True))
    sides = "".join("r" if _is_numeric(column) else "l" for column in table.columns)
    top = [rf"\begin{{tabular}}{{{sides}}}", r"\toprule", header, r"\midrule"]
    return "\n".join([*top, *lines, r"\bottomrule", r"\end{tabular}", ""])


FORMATS: Mapping[str, Callable[[Table], str]] = {
    "text": as_text,
    "csv": as_csv,
    "markdown": as_markdown,
    "latex": as_latex,
}


def _is_numeric(column: Sequence[Cell]) -> bool:
    words = (cell.partition(" ± ")[0] for cell in column if isinstance(cell, str))
    return all(re.fullmatch(f"{_NUMBER}|nan", word) for word in words)


def _text_cell(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell if cell.isalnum() else " ".join(plain(cell).split())
    return "-" if cell is None else str(cell) if isinstance(cell, int) else f"{cell:.6g}"


def _csv_cell(cell: Cell) -> str:
    """Make a cell safe: a spreadsheet runs what starts like a formula, unless it is quoted."""
    if not isinstance(cell, str):
        return "" if cell is None else "'-inf" if cell == float("-inf") else str(cell)
    text = plain(cell).replace("\t", " ").replace("\n", " ")
    if text.isalnum() or re.fullmatch(_NUMBER, text):
        return text
    # Where lists are separated by semicolons, each one starts a cell.
    return re.sub(r"""(^|;)(?=[\s"]*[-=+@])""", r"\1'", text)


def _spelled(table: Table, spell: Callable[[Cell], str] = _text_cell) -> list[list[str]]:
    """Spell each column, with its heading first."""
    pairs = zip(table.header, table.columns, strict=True)
    return [[spell(heading), *map(spell, column)] for heading, column in pairs]
