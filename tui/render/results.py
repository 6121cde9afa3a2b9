"""The table of results, and the differences between two jobs, as lines."""

from collections.abc import Collection, Iterator, Sequence

from rich.cells import cell_len

from jobterm.actions.view.diff import Diff
from jobterm.core import results as tabulate
from jobterm.core.results import Column, Entry
from jobterm.tui.render.job_row import LOOKS
from jobterm.tui.render.text import Line, fit, joined, width_of, wrap

_WIDEST = 28


def entry_key(entry: Entry) -> str:
    """Name a line of the table, so that the cursor and marks stay on it as it is sorted."""
    return entry.jobs[0].key if entry.spreads is None else f"{entry.name} {entry.params}"


def _cells(entries: Sequence[Entry], column: Column) -> list[Line]:
    if column.kind == "metric" and entries and entries[0].spreads is not None:
        return [[(tabulate.spelled_spread(each, column.name, 4) or "", "")] for each in entries]
    found = tabulate.cells(entries, column)
    if column == Column("state", "fact"):
        return [[(str(state), LOOKS[str(state)][1])] for state in found]
    role = "muted" if column.kind == "fact" else ""
    return [
        [("" if each is None else f"{each:.5g}" if isinstance(each, float) else str(each), role)]
        for each in found
    ]


def table_lines(
    entries: Sequence[Entry],
    columns: Sequence[Column],
    width: int,
    *,
    chosen: int,
    arrows: dict[Column, str],
    at: int,
    marks: Collection[str],
) -> list[Line]:
    """Draw a heading and these entries. Columns after the first scroll to show the `chosen` one."""
    drawn = []
    for place, column in enumerate(columns):
        role = "accent bold underline" if place == chosen else "bold"
        cells = [[(column.name + arrows.get(column, ""), role)], *_cells(entries, column)]
        room = min(_WIDEST, max(map(width_of, cells)))
        drawn.append([fit(cell, room, right=column.kind == "metric") for cell in cells])
    shown = _in_view([width_of(each[0]) + 2 for each in drawn], chosen, width - 2)
    lines = [joined(drawn[place][y] for place in shown) for y in range(len(entries) + 1)]
    more = "›" if shown[-1] < len(columns) - 1 else " "
    table: list[Line] = [[*fit([("  ", ""), *lines[0]], width - 1), (more, "accent")]]
    for y, (entry, line) in enumerate(zip(entries, lines[1:], strict=True)):
        lead = [("▌" if y == at else " ", "accent"), (" *"[entry_key(entry) in marks], "mark bold")]
        line = fit([*lead, *line], width)
        table.append([(text, f"{roles} on-cursor") for text, roles in line] if y == at else line)
    return table


def table_width(entries: Sequence[Entry], columns: Sequence[Column]) -> int:
    """Measure the table with all its columns in view, and room for a sort's arrow."""
    cells = ([[(column.name, "")], *_cells(entries, column)] for column in columns)
    return 4 + sum(min(_WIDEST, max(map(width_of, each))) + 2 for each in cells)


def _in_view(widths: Sequence[int], chosen: int, width: int) -> list[int]:
    first = 1
    while first < chosen and widths[0] + sum(widths[first : chosen + 1]) > width:
        first += 1
    shown = [0]
    for place in range(first, len(widths)):
        if place > chosen and sum(widths[each] for each in (*shown, place)) > width:
            break
        shown.append(place)
    return shown


def diff_lines(found: Diff, width: int) -> Iterator[Line]:
    sections = found.sections()
    names = [name for pairs in sections.values() for name in pairs]
    label = min(_WIDEST, max(map(len, names), default=0) + 4)
    first, second = (f"{row.ref} {row.label}" for row in found.rows)
    texts = (text or "" for pairs in sections.values() for pair in pairs.values() for text in pair)
    room = min(max(map(cell_len, (first, second, *texts))), (width - label - 12) // 2)

    def line(name: Line, first: str, second: str, role: str = "", change: str = "") -> Line:
        values = joined([fit([(first, role)], room), fit([(second, role)], room)])
        return [*fit(name, label), *values, (f" {change}", "accent")]

    yield line([], first, second, "bold")
    for title, pairs in sections.items():
        yield [(title, "accent bold")]
        for name, (a, b) in pairs.items():
            change = found.change_in(name) if title == "metrics" else ""
            yield line([(f"  {name}", "muted")], a or "", b or "", change=change)
    if found.command:
        yield [("command", "accent bold")]
        for row, command in zip(found.rows, found.command, strict=True):
            yield from wrap(f"  {row.ref}: {command}", width)
    if found.inherited:
        yield from wrap(f"The launching shells differ in {', '.join(found.inherited)}", width)
    yield [("code: ", "accent bold"), (found.code, "")]
    for text in found.patch.splitlines()[:5000]:
        yield [(text, {"+": "good", "-": "bad", "@": "accent"}.get(text[:1], "muted"))]
