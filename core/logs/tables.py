"""Tables in a log: a header names the columns, and the rows after it give the values."""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from jobterm.core.logs import names
from jobterm.core.logs.counters import Extent
from jobterm.core.logs.metrics import NUMBER, SURE, WHOLE

_CELL = re.compile(r"0000-00-00 00:00:00\S*|[^\s,|│┃]+")
_WIDE_CELL = re.compile(r"[^\s,|│┃]+(?: [^\s,|│┃]+)*")
_NUMBER = re.compile(rf"({NUMBER})%?")
_FRACTION = re.compile(r"(0{1,9})/(0{1,9})")
_TITLE = re.compile(r"#|[a-z][\w/.@:'()\[\]%^-]{0,47}")
_STEPS = frozenset(["step", "steps", "iter", "iters", "iteration", "it", "#", "update"])
_EPOCHS = frozenset(["epoch", "epochs", "e", "ep"])
_ITEMS = frozenset(["class", "category", "label", "name", "id"])
_TOTALS = frozenset(["all", "mean", "avg", "average", "overall", "total"])
# Lines of other text that a table outlasts, before and after its first row.
_BEFORE_ROWS, _BETWEEN_ROWS = 4, 40
_MOST_TABLES = 3
_MOST_COLUMNS = 64

Header = tuple[tuple[Extent, ...], ...]  # its titles, for each way of cutting it into columns


class Row(NamedTuple):
    label: str  # the words that it begins with
    cells: tuple[tuple[Extent, bool] | None, ...]  # each number, and whether it is a whole one
    fraction: tuple[Extent, Extent] | None = None  # the `3/20` of its first cell


class Cells(NamedTuple):
    values: list[tuple[str, str, bool, int]]  # name, text, whether it is a score, and trust
    step: str | None
    epoch: str | None
    epochs: tuple[Extent, Extent] | None = None  # an epoch with its total


def find_table_line(shape: str, message: int) -> tuple[Header, Row | None]:
    """Tell whether a line's shape could be a header or a row. A bar may follow either."""
    bar = re.search(r":? +0+%[| ]", shape) if "%|" in shape or "━" in shape else None
    end = bar.start() if bar else len(shape)
    start = max(message, shape.rfind(": ", 0, end) + 1)
    if "=" in shape[start:end]:
        return (), None
    cells = list(_CELL.finditer(shape, start, end))
    if not 2 <= len(cells) <= _MOST_COLUMNS:
        return (), None
    if all(_TITLE.fullmatch(cell[0]) and not _NUMBER.fullmatch(cell[0]) for cell in cells):
        return _header(cells, list(_WIDE_CELL.finditer(shape, start, end))), None
    return (), _row(cells[cells[0][0] in ("@", "*") :])  # a mark to search the log for


def _header(narrow: list[re.Match[str]], wide: list[re.Match[str]]) -> Header:
    words = [cell[0] for cell in narrow]
    stepped = words[0] in _STEPS | _EPOCHS
    if not (stepped or any(map(names.is_score, words))) or names.GRAMMAR.intersection(words[1:]):
        return ()
    if len(wide) == 1 and not stepped and not all(map(names.is_score, words)):
        return ()
    return tuple(tuple(cell.span() for cell in cut) for cut in (narrow, wide))


def _row(cells: list[re.Match[str]]) -> Row | None:
    numbers = [_NUMBER.fullmatch(cell[0]) for cell in cells]
    wordy = [
        cell[0][0].isalpha() and not number for cell, number in zip(cells, numbers, strict=True)
    ]
    first = wordy.index(False) if False in wordy else len(cells)
    if any(wordy[first:]) or sum(map(bool, numbers)) < 2:
        return None
    spans = tuple(
        ((cell.start(), cell.start() + number.end(1)), not number[1].strip("+-0"))
        if number
        else None
        for cell, number in zip(cells[first:], numbers[first:], strict=True)
    )
    found = _FRACTION.fullmatch(cells[first].string, *cells[first].span())
    fraction = (found.span(1), found.span(2)) if found else None
    return Row(" ".join(cell[0] for cell in cells[:first]), spans, fraction)


class Tables:
    """The headers that rows may still follow, the latest first."""

    def __init__(self, saved: list[Any] | None = None) -> None:
        # Each is [lines that it has left, titles, titles cut the other way].
        self.open: list[list[Any]] = [list(table) for table in saved or ()]

    def begin(self, line: str, header: Header) -> None:
        cuts = [[line[start:end] for start, end in cut] for cut in header]
        others = [table for table in self.open if table[1:] != cuts]
        self.open = [[_BEFORE_ROWS, *cuts], *others[: _MOST_TABLES - 1]]

    def pass_line(self) -> None:
        for table in self.open:
            table[0] -= 1
        self.open = [table for table in self.open if table[0] > 0]

    def read(self, line: str, row: Row) -> Cells | None:
        """Name a row's values, or return None if no header fits it."""
        count = len(row.cells)
        for table in self.open:
            for titles in table[1:]:
                if len(titles) == count or (row.label and len(titles) == count + 1):
                    table[0] = _BETWEEN_ROWS
                    return _named(line, row, titles[-count:])
        return None


def _named(line: str, row: Row, titles: list[str]) -> Cells:
    prefix = _prefix(row.label)
    if prefix is None or titles[0].lower() in _ITEMS:
        return Cells([], None, None)
    values: dict[str, tuple[str, str, bool, int]] = {}
    step = epoch = None
    for title, cell in zip(titles, row.cells, strict=True):
        if cell is None:
            continue
        (start, end), whole = cell
        role, name, score = _column(title)
        if role == "step" and whole:
            step = line[start:end]
        elif role == "epoch" and whole:
            epoch = line[start:end]
        elif role == "metric":
            trust = WHOLE if whole and not score else SURE
            values.setdefault(name, (prefix + name, line[start:end], score, trust))
    epochs = row.fraction if _column(titles[0])[0] == "epoch" else None
    return Cells(list(values.values()), step, epoch, epochs)


def _prefix(label: str) -> str | None:
    """Say what a row's label adds to its columns' names. None is for one class of many."""
    if not label or label in _TOTALS:
        return ""
    if label.endswith(" avg"):
        return label + " "
    return None if " " in label else names.phase_in(label)


@lru_cache(maxsize=256)
def _column(title: str) -> tuple[str, str, bool]:
    """Tell a column's role and its metric's name, and whether that is a score."""
    if title.count("(") != title.count(")"):
        title = title.rpartition("(")[2].rstrip(")")  # `Box(P  R  mAP50)`
    shape = re.sub(r"\d", "0", title.lower())
    if shape in _STEPS | _EPOCHS:
        return "step" if shape in _STEPS else "epoch", title, False
    score = names.is_score(shape)
    return "" if not score and names.is_never_metric(shape) else "metric", title, score
