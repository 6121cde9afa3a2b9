"""Comparing jobs, and tags and notes to find them by."""

from collections.abc import Sequence
from functools import partial

from jobterm.actions import annotate
from jobterm.actions.view import diff as comparing
from jobterm.actions.view.curves import with_earlier_runs
from jobterm.actions.view.job_view import JobView
from jobterm.core.rows import Row
from jobterm.tui.actions.common import named, simple_change
from jobterm.tui.app import Console
from jobterm.tui.base_app import Refused
from jobterm.tui.render.results import diff_lines
from jobterm.tui.screens.dialogs import LinePrompt, Pager
from jobterm.tui.screens.results import ResultsScreen


def results(console: Console) -> None:
    """Show the marked jobs, those of a filter or of this sweep, or else the project's."""
    cursor = console.cursor
    listed, rows = list(cursor.job_lists.rows.values()), list(cursor.targets())
    whole_sweep = not (cursor.marks or console.feed.filter)
    if console.feed.filter and not cursor.marks:
        rows = listed

    def choose() -> list[Row]:
        first, chosen = rows[0], rows
        if whole_sweep:
            batch = console.sources.batch(first) if first.id else listed
            chosen = [row for row in batch if row.group == first.group]
        if whole_sweep and len(chosen) < 2:
            own = [row for row in listed if row.project == first.project and row.metrics]
            joined = [row for row in own if first.joins_batch and row.batch == first.batch]
            chosen = list({row.key: row for row in [first, *(joined or own)]}.values())
        return with_earlier_runs(JobView(console.context), chosen)

    def show(chosen: Sequence[Row]) -> object:
        def latest() -> list[Row]:
            return [console.main_screen.view_model.rows.get(row.key, row) for row in chosen]

        def go_to(row: Row) -> None:
            cursor.show(row.key)
            console.main_screen.activate(cursor.table)

        compare = partial(_compare, console)
        return console.push_screen(
            ResultsScreen(console.context, console.sources, latest, compare, go_to)
        )

    console.background("results", choose, show)


def diff(console: Console) -> None:
    cursor = console.cursor
    rows = list(cursor.targets())
    if len(rows) == 1 and cursor.row and cursor.row.key != rows[0].key:
        rows.append(cursor.row)
    if len(rows) != 2:
        raise Refused(f"Mark the two jobs to compare with {console.keymap.label('mark')}.")
    _compare(console, *rows)


def _compare(console: Console, first: Row, second: Row) -> None:
    def show(found: comparing.Diff) -> object:
        return console.push_screen(Pager("Diff", partial(diff_lines, found)))

    console.background("results", partial(comparing.diff, console.context, first, second), show)


def tag(console: Console) -> object:
    rows = console.cursor.targets()
    shared = [each for each in rows[0].tags if all(each in row.tags for row in rows)]

    def save(text: str) -> None:
        tags = text.replace(",", " ").split()
        gone = [each for each in shared if each not in tags]
        work = partial(annotate.tag, console.context, rows, tags, gone)
        console.change(simple_change("Tagging {}", "Changed the tags of {}.", rows, work))

    label = f"Tags of {named(rows)}"
    return console.push_screen(LinePrompt(label, " ".join(shared), "such as paper keep", save))


def note(console: Console) -> object:
    rows = console.cursor.targets()

    def save(text: str) -> None:
        work = partial(annotate.note, console.context, rows, text)
        console.change(simple_change("Writing on {}", "Changed the note of {}.", rows, work))

    return console.push_screen(LinePrompt(f"Note on {named(rows)}", rows[0].note, "", save))
