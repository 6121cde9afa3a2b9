"""New jobs: from a command, a file, or another job."""

import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import prod

from jobterm.actions.launch.launch import Request, launch, prepare, summary
from jobterm.actions.launch.preview import expected_start, planned_rows
from jobterm.actions.launch.request import from_file
from jobterm.actions.repeat_foreign import keys_to_clone
from jobterm.backends.project.root import current_folder
from jobterm.core import clock
from jobterm.core.files.changes import written_keys
from jobterm.core.files.keys import Keys, merged
from jobterm.core.files.queuefile import QueueFile
from jobterm.core.files.steps import Overrides
from jobterm.core.job import Job, Site
from jobterm.core.pools import at_home
from jobterm.core.rows import Row
from jobterm.core.secrets import masked_text
from jobterm.core.text import spelled_ids
from jobterm.runner.sites.detect import known_survey
from jobterm.tui.actions.common import copy_progress
from jobterm.tui.actions.forms import (
    as_notes,
    command_line,
    fields,
    keys_from_values,
    launch_switches,
    params_from,
    slurm_fields,
    values_from_keys,
)
from jobterm.tui.app import Console
from jobterm.tui.base_app import Refused
from jobterm.tui.model.changes import Change, Outcome
from jobterm.tui.model.completion import remote_of, spelled
from jobterm.tui.model.listing import Group, acted_on, values_of
from jobterm.tui.render.text import Line, fit
from jobterm.tui.screens.form import Field, FieldError, Form, Values
from jobterm.tui.screens.picker import Choice, FilePicker, Picker

_RESOURCES = "machine gpus cpus memory time sweep"
_PREVIEWED = 6
_NOT_A_REQUEST = ("command", "name")
_Left = Callable[[Values], object] | None  # hears what a form held when it was given up


def new(console: Console) -> object:
    """Open the launch form, as it was left if it was closed by mistake."""

    def keep(values: Values) -> None:
        console.unsent_form = values if values["command"] else {}

    machine = _machine(console) or console.context.config.default_remote or "local"
    values, console.unsent_form = console.unsent_form or {"machine": machine}, {}
    return _command_form(console, "New job", {}, current_folder(), values, keep)


def clone(console: Console) -> None:
    cursor = console.cursor
    if not (row := cursor.row):
        raise Refused("There is no job here to copy.")
    item = acted_on(cursor.item or row)
    members = item.members if isinstance(item, Group) else [row]
    if not row.id:
        form = partial(_command_form, console, f"New job, like {row.ref} {row.name}")
        ask = partial(keys_to_clone, console.context, members)
        console.background(f"details {row.remote}", ask, lambda k: form(k, current_folder(), {}))
        return
    parameters = _parameters(members)

    def show(job: Job) -> object:
        site = {"remote": job.remote or "local", "backend": job.backend}
        site = {"remote": job.pool.name} if job.pool else site
        keys = {**written_keys(at_home(job)), **job.templates, **site}
        title = f"New job, like {row.id} {row.name}"
        return _command_form(console, title, keys, job.place.base, parameters)

    console.background(f"details {row.remote}", partial(console.sources.job, row), show)


def _parameters(points: Sequence[Row]) -> dict[str, str]:
    """Spell the points' parameters for the form. Those that differ become the sweep."""
    values = values_of(points)
    axes = {name: seen for name, seen in values.items() if len(seen) > 1}
    is_grid = prod(map(len, axes.values())) == len(points)
    is_even = all(point.params.keys() == values.keys() for point in points)
    if not (is_grid and is_even) or any("," in value for seen in axes.values() for value in seen):
        raise Refused("The form cannot spell these points as a sweep. Unfold it and clone one.")
    words = {name: shlex.quote(f"{name}={','.join(seen)}") for name, seen in values.items()}
    return {
        "sweep": " ".join(words[name] for name in axes),
        "params": " ".join(word for name, word in words.items() if name not in axes),
    }


def _machine(console: Console) -> str:
    """Name the machine of the cursor's cluster pane, or else the first remote asked for."""
    pane_id = console.cursor.table.pane_id
    return spelled(pane_id) if isinstance(pane_id, Site) else next(iter(console.feed.remotes), "")


def _command_form(
    console: Console, title: str, keys: Keys, folder: str, more: Values, left: _Left = None
) -> object:
    def request(values: Values) -> Request:
        if not (values["command"] or "script" in keys):
            raise FieldError("command", "Type a command. What will be queued shows here.")
        values, switches = launch_switches(values)
        step, params = keys_from_values(values, keys), params_from(values.get("params", ""))
        flags = {"after": step.pop("after")} if "after" in step else {}
        words = step.pop("command", ()) if "script" in step else ()
        overrides = Overrides(flags, arguments=words.split() if isinstance(words, str) else words)
        return Request(QueueFile([step], folder, params=params), overrides, **switches)

    start = values_from_keys(keys)[0] | dict(more)
    names = f"command name {_RESOURCES} {slurm_fields(console, start.get('machine', ''))}"
    names += f" {'params' if more.get('params') else ''} cwd flags"
    return _form(console, title, fields(console, names, folder), request, start, left=left)


def open_file(console: Console) -> object:
    def read(path: str) -> None:
        load = partial(from_file, os.path.expanduser(path))
        console.background("form", load, partial(_pick_step, console))

    return console.push_screen(FilePicker(partial(console.saved_state.history, "file"), read))


def _pick_step(console: Console, queue: QueueFile) -> object:
    if len(queue.steps) == 1:
        return _file_form(console, queue, 0)
    width = min(max(map(len, queue.step_names)), 24)
    choices = []
    for number, (name, step) in enumerate(zip(queue.step_names, queue.steps, strict=True)):
        keys = merged(queue.defaults, step)
        command = values_from_keys(keys)[0].get("command") or str(keys.get("script", ""))
        label = [(f"{number:2} ", "muted"), *fit([(name, "bold")], width + 2 if width else 0)]
        aside = "sweep" if "sweep" in keys else ""
        choices.append(Choice(number, [*label, (masked_text(command), "")], aside))
    then = partial(_file_form, console, queue)
    title = f"Start {queue.name} from step"
    return console.push_screen(Picker(title, choices, then, verb="start from here", wide=True))


def _file_form(console: Console, queue: QueueFile, first: int) -> object:
    def request(values: Values) -> Request:
        values, switches = launch_switches(values)
        overrides = Overrides(keys_from_values(values, {}), params_from(values["params"]))
        return Request(queue, overrides, str(first or ""), **switches)

    examples = {
        "params": " ".join(f"{name}={value}" for name, value in queue.params.items()),
        "flags": "such as --rerun --skip-wait --hold --retries 2",
    }
    shown = [
        field._replace(example=examples.get(field.name) or "as in the file")
        for field in fields(console, f"{_RESOURCES} params flags", queue.folder)
    ]
    given = {key for keys in (queue.defaults, *queue.steps) for key in keys}
    machine = "" if given & {"remote", "hosts"} else _machine(console)
    machine = machine.partition("/")[0] if "backend" in given else machine
    title = f"Launch {os.path.basename(queue.path)}" + (f" from step {first}" if first else "")
    return _form(console, title, shown, request, {"machine": machine})


def _form(
    console: Console,
    title: str,
    shown: Sequence[Field],
    request: Callable[[Values], Request],
    values: Values,
    problem: str = "",
    left: _Left = None,
) -> object:
    def queue(values: Values) -> None:
        def reopen(error: Exception) -> object:
            """Show the form again with the error, so that nothing typed is lost."""
            console.show_error(error)
            return _form(console, title, shown, request, values, str(error), left)

        work = partial(_launch, console, request, values)
        console.change(Change("Queueing", remote_of(values["machine"]), work, reopen))

    def preview(values: Values) -> list[Line | str]:
        return _preview(console, request(values))

    answers: dict[object, str] = {}

    def remark(values: Values) -> str:
        """Ask the scheduler once a minute for each request, however its command is retyped."""
        asked = (clock.monotonic() // 60, *(values[n] for n in values if n not in _NOT_A_REQUEST))
        if asked not in answers:
            answers[asked] = _expected_start(console, request(values))
        return answers[asked]

    form = Form(title, "queue", shown, values, preview, queue, problem, left=left, remark=remark)
    return console.push_screen(form)


def _expected_start(console: Console, request: Request) -> str:
    """Say when the first job would start. A host that was never used is not asked."""
    context = console.context
    due = [job for job in prepare(context, request, offline=True).jobs if job.state == "queued"]
    if not due or (due[0].remote and not known_survey(context, due[0].remote)):
        return ""
    return "".join(expected_start(context, due[0], "the first" if due[1:] else "it"))


def _preview(console: Console, request: Request) -> list[Line | str]:
    prepared = prepare(console.context, request, offline=True)
    due = [job for job in prepared.jobs if job.state != "skipped"]
    first = prepared._replace(jobs=due[:_PREVIEWED])
    lines: list[Line | str] = [[("Will be: ", "muted"), (summary(prepared), "bold")]]
    lines += as_notes(prepared.notes)
    for job, row in zip(first.jobs, planned_rows(console.context, first), strict=True):
        lines += [[(f"  {job.label}", "bold"), (f"  {row.reason}", "muted")], command_line(job)]
    return lines


def _launch(console: Console, build: Callable[[Values], Request], values: Values) -> Outcome:
    request = build(values)
    launched = launch(console.context, request, copy_progress(console))
    _remember(console, {**values, "file": request.queue.path})
    told = f"{launched.summary}."
    if launched.ids:
        told = f"{'Jobs' if len(launched.ids) > 1 else 'Job'} {spelled_ids(launched.ids)}: {told}"
    lines = [told, *launched.refusals, *launched.notes]
    role = "bad" if launched.refusals else "warn" if launched.notes else "good"
    jobs = console.context.jobs(launched.ids[:200])
    due = (
        [job.id for job in jobs if job.state != "skipped"] or launched.duplicate_ids or launched.ids
    )
    return Outcome("\n".join(lines), role, go_to=str(due[0]) if due else "")


def _remember(console: Console, values: Mapping[str, str]) -> None:
    for field in ("command", "cwd", "sweep", "file"):
        if (text := values.get(field)) and masked_text(text) == text:
            console.saved_state.add(field, text)
