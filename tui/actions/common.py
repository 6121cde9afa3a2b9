"""What the actions that change jobs share: choosing them, asking first, telling the outcome."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence

from jobterm.actions.apply import Done
from jobterm.core import clock
from jobterm.core.rows import Row
from jobterm.core.units import short_size
from jobterm.runner.context import Progress
from jobterm.tui.app import Console
from jobterm.tui.base_app import Refused
from jobterm.tui.model.changes import Change, Outcome
from jobterm.tui.render.job_row import counts_text, job_name
from jobterm.tui.render.text import Line, bar, count, unstyled


def chosen(console: Console, states: Collection[str], *, whole_sweep: bool = True) -> list[Row]:
    """List the chosen jobs that are in one of these states, and refuse if there is none."""
    rows = console.cursor.targets(whole_sweep=whole_sweep)
    if not (fitting := [row for row in rows if row.state in states]):
        raise Refused(f"None of these jobs is {' or '.join(states)}.")
    return fitting


def named(rows: Sequence[Row]) -> str:
    return f"{rows[0].ref} {rows[0].label}" if len(rows) == 1 else count(len(rows), "job")


def worker_for(rows: Sequence[Row]) -> str:
    """Pick the worker for a change: a remote's if there is one, to keep this machine's free."""
    return max(row.remote for row in rows)


def outcome(did: str, done: Done, undo: Change | None = None) -> Outcome:
    """Word what was done and what was refused. `did` has `{}` where the jobs are named."""
    lines = [did.format(named(done.rows))] if done.rows else []
    for why, refs in done.refs_by_reason().items():
        lines.append(f"Not {', '.join(refs[:5])}{', …' if refs[5:] else ''}: {why}")
    role = "bad" if done.refused else "warn" if done.notes or not lines else "good"
    text = "\n".join([*lines, *done.notes]) or "There was nothing to do."
    return Outcome(text, role, undo if done.rows else None)


def simple_change(doing: str, did: str, rows: Sequence[Row], work: Callable[[], Done]) -> Change:
    return Change(doing.format(named(rows)), worker_for(rows), lambda: outcome(did, work()))


def unmark(console: Console) -> None:
    console.cursor.set_marks(console.cursor.marks, False)


def confirm(
    console: Console, title: str, warning: str, rows: Sequence[Row], then: Callable[[], object]
) -> object:
    from jobterm.tui.screens.dialogs import Confirm

    most = max(2, min(console.size.height - 12, 12))
    body: list[Line | str] = [[*job_name(r), (f"  {r.state}", "muted")] for r in rows[:most]]
    if rest := rows[most:]:
        states = counts_text(Counter(row.state for row in rest), ", ")
        body.append([(f"… and up to {rest[-1].ref}: ", "muted"), *states])
    return console.push_screen(Confirm(title, [*body, "", warning] if warning else body, then))


def copy_progress(console: Console) -> Progress:
    """Make a callback that shows how far a copy is, from the change's own thread."""
    shown_at = clock.monotonic()

    def report(done: int, total: int) -> None:
        nonlocal shown_at
        if total and clock.monotonic() - shown_at > 0.2:
            shown_at = clock.monotonic()
            sizes = f"{short_size(done / 2**20)} of {short_size(total / 2**20)}"
            text = f"Copying {unstyled(bar(done / total, 20, ''))} {sizes}"
            console.deliver(lambda: console.hint(text))

    return report
