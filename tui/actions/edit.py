"""Editing waiting jobs."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from jobterm.actions.edit import ids_for_after, replace
from jobterm.actions.launch.checks import check_jobs
from jobterm.actions.lookup import jobs_of
from jobterm.core.files.changes import changed_keys, keys_to_edit, with_keys, written_keys
from jobterm.core.files.keys import Keys
from jobterm.core.job import WAITING, Job
from jobterm.core.rows import Row
from jobterm.runner.context import Context
from jobterm.tui.actions.common import chosen, named, outcome, simple_change, worker_for
from jobterm.tui.actions.forms import (
    as_notes,
    command_line,
    fields,
    keys_from_values,
    values_from_keys,
)
from jobterm.tui.app import Console
from jobterm.tui.model.changes import Change, Outcome
from jobterm.tui.render.text import Line
from jobterm.tui.screens.form import Form, Values

RESOURCES = "gpus cpus memory time"


class JobEdit:
    """The form's view of one job. Only what the user changes in it reaches the other jobs."""

    def __init__(self, context: Context, job: Job) -> None:
        self.job, self._context = job, context
        self._before = keys_to_edit(job)
        self.values = values_from_keys(self._before)[0]

    def changes(self, values: Values) -> dict[str, Any]:
        """Return the keys that the form changes, with None for one that was taken out."""
        old = keys_from_values({name: self.values.get(name, "") for name in values}, self._before)
        new = keys_from_values(values, self._before)
        return {key: new.get(key) for key in sorted(changed_keys(old, new))}

    def applied(self, job: Job, changes: Keys) -> Job:
        keys = {k: v for k, v in {**written_keys(job), **changes}.items() if v is not None}
        if "after" in changes:
            keys["after"] = ids_for_after(self._context, changes["after"] or [])
        return with_keys(job, keys)

    def preview(self, job: Job, changes: Keys, unchanged: str) -> list[Line | str]:
        notes = check_jobs(self._context, [job] if job.id and changes else [])
        summary = [("Changes: ", "muted"), (", ".join(changes), "bold")]
        command = [command_line(job)] if job.spec.command or job.spec.script else []
        return [summary if changes else [(unchanged, "muted")], *as_notes(notes), *command]


def with_first_job(
    console: Console, rows: Sequence[Row], then: Callable[[JobEdit], object]
) -> None:
    def load() -> JobEdit:
        return JobEdit(console.context, console.sources.job(rows[0]))

    console.background(f"details {rows[0].remote}", load, then)


def edit(console: Console) -> None:
    rows, context = chosen(console, WAITING), console.context

    def show(edit: JobEdit, values: Values | None = None, problem: str = "") -> object:
        def preview(values: Values) -> list[Line | str]:
            changes = edit.changes(values)
            return edit.preview(edit.applied(edit.job, changes), changes, "Nothing is changed yet.")

        def work(values: Values) -> Outcome:
            if not (changes := edit.changes(values)):
                return Outcome("Nothing was changed.", "muted")
            old = jobs_of(context, rows)
            done = replace(context, rows, [edit.applied(job, changes) for job in old])
            restore = partial(replace, context, rows, old)
            undo = simple_change("Restoring {}", "Undid the edit of {}.", rows, restore)
            return outcome(f"Changed {', '.join(changes)} of {{}}.", done, undo)

        def save(values: Values) -> None:
            def reopen(error: Exception) -> object:
                console.show_error(error)
                return show(edit, values, str(error))

            doing = f"Editing {named(rows)}"
            console.change(Change(doing, worker_for(rows), partial(work, values), reopen))

        names = f"command name {RESOURCES} cwd flags" if edit.job.id else f"name {RESOURCES} flags"
        shown = fields(console, names, edit.job.place.base)
        title = f"Edit {named(rows)}"
        form = Form(title, "save", shown, values or edit.values, preview, save, problem)
        return console.push_screen(form)

    with_first_job(console, rows, show)
