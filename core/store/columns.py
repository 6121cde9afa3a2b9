"""Thousands of like records as small JSON: by field, with a value that all share given once."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

Columns = Mapping[str, Sequence[Any]]


def columns_of(records: Sequence[Any]) -> Columns:
    names = records[0]._fields if records else ()
    return {
        name: column[:1] if column.count(column[0]) == len(column) else column
        for name, column in zip(names, zip(*records, strict=True), strict=True)
    }


def records_in(columns: Columns, count: int) -> Iterator[tuple[Any, ...]]:
    """Raises ValueError if a column has another length."""
    filled = ([*column] * count if len(column) == 1 else column for column in columns.values())
    return zip(*filled, strict=True)
