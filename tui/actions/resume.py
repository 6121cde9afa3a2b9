"""Running jobs again: resuming, rerunning, and starting a batch from a step."""

import shlex
from collections.abc import Sequence
from functools import partial

from jobterm.actions import control
from jobterm.actions import resume as resuming
from jobterm.actions.apply import Done
from jobterm.actions.control import skip
from jobterm.actions.edit import with_changes, with_ids
from jobterm.actions.resume import Code, CodeChanged, Resumption
from jobterm.backends.registry import backend_title
from jobterm.core.graph import Graph
from jobterm.core.job import ENDED, UNSUCCESSFUL, WAITING
from jobterm.core.results import shown_value
from jobterm.core.rows import Row
from jobterm.tui.actions.common import (
    confirm,
    copy_progress,
    named,
    outcome,
    simple_change,
    unmark,
    worker_for,
)
from jobterm.tui.actions.edit import RESOURCES, JobEdit, with_first_job
from jobterm.tui.actions.forms import GPU_KEYS, fields, params_from, without_switches
from jobterm.tui.app import Console
from jobterm.tui.base_app import Refused
from jobterm.tui.model.changes import Change, Outcome
from jobterm.tui.model.listing import is_stalled
from jobterm.tui.render.text import Line
from jobterm.tui.screens.form import FieldError, Form, Values
from jobterm.tui.screens.picker import Choice, Picker


def resume(console: Console) -> None:
    rows = console.cursor.targets()
    if any(row.holder == "scheduler" for row in rows):
        resume_with(console)
    elif wanting := resumable(rows):
        start_resume(console, wanting, Resumption())
    else:
        rerun(console)


def rerun(console: Console) -> None:
    rows = console.cursor.targets()
    _preview(console, f"Run {named(rows)} again?", rows, Resumption(rerun=True))


def _preview(console: Console, title: str, rows: Sequence[Row], how: Resumption) -> None:
    """Ask first, with the jobs that would run and what they would overwrite."""

    def ask(done: Done) -> object:
        if not done.rows:
            raise Refused(next(iter(done.refused.values())))
        warning = " ".join(f"{note[:1].upper()}{note[1:]}." for note in done.notes)
        return confirm(
            console, title, warning, done.rows, partial(start_resume, console, rows, how)
        )

    plan = partial(resuming.resume, console.context, rows, how._replace(dry_run=True))
    console.background(f"details {rows[0].remote}", plan, ask)


def resumable(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if row.state in UNSUCCESSFUL or is_stalled(row)]


def start_from(console: Console) -> None:
    rows = console.cursor.targets()
    first = min(rows, key=lambda row: row.step)
    if not all(row.id for row in rows):
        raise Refused("jobterm did not launch this, so it cannot run it again.")
    if any(row.batch_id != first.batch_id for row in rows):
        raise Refused("The marked jobs are of several batches. Start one batch at a time.")
    load = partial(console.sources.batch, first)
    console.background(f"details {first.remote}", load, partial(_start_batch, console, first))


def _start_batch(console: Console, first: Row, batch: Sequence[Row]) -> object:
    later = [row for row in batch if row.step >= first.step]
    ended = [row for row in later if row.state in ENDED]
    if not ended:
        return _skip_to(console, first, batch)
    how = Resumption(start_from=str(first.step))
    title = f"Run {first.batch} again{f' from step {first.step}' if first.step else ''}?"
    if any(row.state == "done" for row in ended):
        _preview(console, title, [first], how)
    else:
        start_resume(console, [first], how)
    return None


def _skip_to(console: Console, first: Row, batch: Sequence[Row]) -> object:
    """Start from a step that has not ended, by passing over what waits before it."""
    waiting = [row for row in batch if row.step < first.step and row.state in WAITING]
    stopped = [row for row in batch if row.step >= first.step and row.holder == "dependency"]
    if stopped and not waiting:
        release = partial(control.release, console.context, stopped)
        console.change(simple_change("Releasing {}", "Released {}.", stopped, release))
        return None
    if first.state not in WAITING or not waiting:
        raise Refused(
            f"Step {first.step} is {first.state}, and no earlier step waits to be skipped."
        )
    title = f"Start {first.batch} from step {first.step}?"
    if any(row.submit_attempted for row in waiting):
        return _cancel_earlier(console, title, waiting, [r for r in batch if r.step >= first.step])

    def work() -> Outcome:
        done = skip(console.context, waiting, f"passed over, to start from step {first.step}")
        return outcome(f"Skipped {{}}. Step {first.step} is next.", done)

    go_on = partial(console.change, Change(f"Skipping {named(waiting)}", worker_for(waiting), work))
    return confirm(console, title, "These earlier jobs are skipped.", waiting, go_on)


def _cancel_earlier(
    console: Console, title: str, earlier: Sequence[Row], later: Sequence[Row]
) -> object:
    """Cancel the earlier steps, which a scheduler cannot skip. A sequence goes on past them."""
    scheduler = backend_title(next(row.backend for row in earlier if row.submit_attempted))
    why = f"{scheduler} has the earlier steps already, and can only cancel them"
    graph = Graph({row.id: row for row in (*earlier, *later)})
    needy = graph.downstream((row.id for row in earlier), later, lambda e: e.succeed + e.not_fail)
    if needy:
        raise Refused(
            f"{why}; {named(needy[:1])} would then be held. Cancel the batch, and launch its file "
            f"from this step with {console.keymap.label('open_file')}."
        )
    cancel = partial(control.cancel, console.context, earlier)
    go_on = partial(
        console.change, simple_change("Cancelling {}", "Cancelled {}.", earlier, cancel)
    )
    return confirm(console, title, f"{why}. The later steps go on.", earlier, go_on)


def start_resume(console: Console, rows: Sequence[Row], how: Resumption) -> None:
    def work() -> Outcome:
        done = resuming.resume(console.context, rows, how, copy_progress(console))
        go_to = done.rows[0].key if done.rows else ""
        return outcome("Resumed {}.", done)._replace(go_to=go_to)

    def failed(error: Exception) -> object:
        if not isinstance(error, CodeChanged):
            raise error
        choices = [
            Choice[Code]("same", [("The code as it was at the launch", "")]),
            Choice[Code]("new", [("The code as it is now", "")]),
        ]

        def with_code(code: Code) -> None:
            start_resume(console, rows, how._replace(code=code))

        title = f"The code has changed. Resume {named(rows)} with"
        return console.push_screen(Picker(title, choices, with_code, verb="resume"))

    unmark(console)
    console.change(Change(f"Resuming {named(rows)}", worker_for(rows), work, failed))


def resume_with(console: Console) -> None:
    if not (rows := resumable(console.cursor.targets())):
        key = console.keymap.label("clone")
        raise Refused(f"Only unsuccessful jobs are resumed. {key} makes a new job like this one.")

    def show(edit: JobEdit) -> object:
        known = {name: shown_value(name, each) or "" for name, each in edit.job.params.items()}

        def how(values: Values) -> Resumption:
            values, switches = without_switches(values, ("--fresh",))
            changes = edit.changes(values)
            # One way of asking for GPUs replaces another.
            gone = [key for key, value in changes.items() if value is None and key not in GPU_KEYS]
            if gone:
                field = gone[0] if gone[0] in values else "flags"
                raise FieldError(field, f"A resume cannot take {gone[0]} away. Give another value.")
            flags = {key: value for key, value in changes.items() if value is not None}
            given = params_from(values.get("params", ""))
            params = {name: each for name, each in given.items() if known.get(name) != each}
            return Resumption(fresh=bool(switches), flags=flags, params=params)

        def preview(values: Values) -> list[Line | str]:
            wish = how(values)
            job = with_changes(edit.job, with_ids(console.context, wish.flags), wish.params)
            afresh = "Starts afresh." if wish.fresh else "--fresh in Flags ignores any checkpoint."
            lines = edit.preview(job, {**wish.flags, **wish.params}, "It runs again as it was.")
            return [[(rows[0].reason, "warn")], *lines, [(afresh, "muted")]]

        def go_on(values: Values) -> None:
            start_resume(console, rows, how(values))

        mendable = "command " * bool(edit.job.spec.command) + "params " * bool(known)
        shown = fields(console, f"{mendable}{RESOURCES} flags", edit.job.place.base)
        values = {**edit.values, "params": shlex.join(map("=".join, known.items()))}
        # Going over its memory request is what a scheduler most often holds a job for.
        first = "memory" if rows[0].holder == "scheduler" and rows[0].memory else ""
        title = f"Resume {named(rows)}"
        return console.push_screen(
            Form(title, "resume", shown, values, preview, go_on, first=first)
        )

    with_first_job(console, rows, show)
