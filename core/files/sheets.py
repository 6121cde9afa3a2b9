"""The points of `sweep_from`: a sheet's rows, or the files that fit a pattern."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import zip_longest

from jobterm.core.errors import BadInput
from jobterm.core.files.document import read_text
from jobterm.core.files.sweep import Point, check_names
from jobterm.core.placeholders import NAME

_LARGEST_SHEET = 64 << 20
_FIELD = rf"\{{({NAME})\}}"
_Line = tuple[int, list[str]]


def is_pattern(source: str) -> bool:
    return bool(re.search(_FIELD, source))


def sheet_points(path: str) -> list[Point]:
    """Read a CSV or TSV file. Every value stays the text that it is."""
    if path.lower().endswith((".xlsx", ".xls", ".ods", ".numbers")):
        raise BadInput(f"{path} is a workbook: save it as CSV")
    lines = _lines(read_text(path, limit=_LARGEST_SHEET), path)
    if len(lines) < 2:
        raise BadInput(f"{path} has no row below its header, so nothing would run")
    (number, header), *rows = _from_the_header(lines)
    names = ["_".join(cell.lstrip("#").split()) for cell in header]
    try:
        if twice := [name for name, count in Counter(filter(None, names)).items() if count > 1]:
            raise BadInput(f"two columns are named '{twice[0]}': rename one")
        check_names([name for name in names if name])
    except BadInput as error:
        raise BadInput(f"{path}:{number}: {error}") from None
    points: dict[tuple[str, ...], int] = {}
    for number, cells in rows[:-1] if _ends_in_a_total([cells for _, cells in rows]) else rows:
        if cells == header or cells[0].startswith("#"):
            continue
        if any(cell and not "".join(names[at : at + 1]) for at, cell in enumerate(cells)):
            raise BadInput(
                f"{path}:{number}: a value is in a column with no name: name it in the first row, "
                "or quote a value that holds the separator"
            )
        values = tuple(v for name, v in zip(names, cells + [""] * len(names), strict=False) if name)
        if points.setdefault(values, number) != number:
            raise BadInput(f"{path}:{number}: this row repeats line {points[values]}: remove one")
    return [dict(zip(filter(None, names), values, strict=True)) for values in points]


def _ends_in_a_total(rows: list[list[str]]) -> bool:
    """Tell whether the last row is labelled a total, and adds up a column. It may be a sample."""
    if len(rows) < 3 or not re.fullmatch(r"(?i)(grand )?(totals?|sum):?", rows[-1][0]):
        return False
    for column in zip_longest(*rows, fillvalue=""):
        with suppress(ValueError):
            *parts, whole = (float(cell.replace(",", ".") or 0) for cell in column)
            if whole and math.isclose(sum(parts), whole):
                return True
    return False


def _lines(text: str, path: str) -> list[_Line]:
    """Split rows at the separator that gives the most of them equally many cells."""
    text = re.sub(r"(?m)^```\w*$", "", text)  # it was copied from a page of Markdown
    stated = re.match(r'"?sep=(.)"?\n', text)

    def split(mark: str, sample: str, *, strict: bool = False) -> list[_Line]:
        reader = csv.reader(
            io.StringIO(sample), delimiter=mark, skipinitialspace=True, strict=strict
        )
        try:
            rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        except csv.Error as error:
            raise BadInput(f"{path}:{reader.line_num}: {error}: check its quotes") from None
        return [(number, cells) for number, cells in rows[bool(stated) :] if any(cells)]

    def evenness(mark: str) -> int:
        widths = Counter(len(cells) for _, cells in split(mark, text[:20_000]) if cells[1:])
        return max(widths.values(), default=0)

    mark = stated[1] if stated else max(",\t;|", key=evenness)
    return split(mark, re.sub(r'(?m)(?<=") +(?=[,;\t|]|$)', "", text), strict=True)


def _from_the_header(lines: list[_Line]) -> list[_Line]:
    """Pass over comments, and a title that fills one cell above a wider table."""
    widest = max(sum(map(bool, cells)) for _, cells in lines)
    for at, (_, cells) in enumerate(lines[:-1]):
        filled = sum(map(bool, cells))
        is_comment = cells[0].startswith("#") and (filled < widest or widest == 1)
        if not is_comment and (filled > 1 or widest == 1):
            return lines[at:]
    return lines


def as_glob(pattern: str) -> str:
    return re.sub(_FIELD, "*", pattern)


def pattern_points(pattern: str, paths: Iterable[str]) -> list[Point]:
    """Give a point for each way that the paths fit a pattern such as `data/{sample}.fq`."""
    regex, names = "", list[str]()
    for at, piece in enumerate(re.split(_FIELD, pattern)):
        if at % 2 == 0:
            regex += re.escape(piece).replace(r"\*", "[^/]*").replace(r"\?", "[^/]")
        elif piece in names:
            regex += f"(?:\\{names.index(piece) + 1})"
        else:
            regex, names = regex + "([^/]+)", [*names, piece]
    check_names(names)
    matches = filter(None, map(re.compile(regex).fullmatch, sorted(paths)))
    return [
        dict(zip(names, each, strict=True)) for each in dict.fromkeys(m.groups() for m in matches)
    ]
