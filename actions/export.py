"""The queue file whose launch gives these jobs again."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from itertools import product
from math import prod
from typing import Any, NamedTuple

import tomlkit
from tomlkit.items import Array

from jobterm.actions.view.details import masked_value
from jobterm.core.config import Config
from jobterm.core.errors import BadInput
from jobterm.core.files.changes import written_keys
from jobterm.core.files.drafts import default_name
from jobterm.core.files.kinds import CONDITIONS
from jobterm.core.files.values import texts
from jobterm.core.job import DIRECT, Job
from jobterm.core.pools import at_home
from jobterm.core.resolve import filled, work_dir
from jobterm.core.rows import Row
from jobterm.core.secrets import MASK, is_secret
from jobterm.core.store.table import Table
from jobterm.runner.context import Context

Point = Mapping[str, str]
_WIDTH = 100


class Exported(NamedTuple):
    text: str
    notes: list[str]  # where it differs from the jobs


class _Step(NamedTuple):
    keys: dict[str, Any]
    jobs: list[Job]

    @property
    def points(self) -> list[dict[str, str]]:
        """List the step's distinct parameters. A script's own tasks are one point."""
        once = {tuple(job.params.items()) if job.task else job.id: job for job in self.jobs}
        return [dict(job.params) for job in once.values()]


def export(context: Context, rows: Sequence[Row]) -> Exported:
    if foreign := next((row for row in rows if not row.id), None):
        raise BadInput(f"jobterm did not launch {foreign.ref}: `jobterm launch` takes its script")
    jobs, notes = context.jobs(sorted(row.id for row in rows)), list[str]()
    steps = _steps(context, jobs, notes)
    head = _head(steps, notes)
    _name_apart(steps, notes)
    _link(context, steps, notes)
    params = shared_params([step.points for step in steps])
    for step in steps:
        if sweep := sweep_of(step.points, params):
            step.keys["sweep"] = sweep
    tables = [without_secrets(step.keys, notes) for step in steps]
    if _splits_a_script(context, jobs):
        notes.append("a script queues all of its tasks, whichever of them were exported")
    reminders = _take_out_arguments(tables)
    head, params = masked("wait_for", head, notes), masked("[params]", params, notes)
    text = queue_text(reminders, head, params, tables)
    return Exported(text, list(dict.fromkeys(notes + reminders)))


def _splits_a_script(context: Context, jobs: Sequence[Job]) -> bool:
    ids = {job.id for job in jobs}
    batches = {context.store.batch_of(job.id) for job in jobs if job.task}
    return not all(map(ids.issuperset, batches))


def _take_out_arguments(tables: Sequence[dict[str, Any]]) -> list[str]:
    """Remove scripts' arguments, which only a command line can give, and return reminders."""
    reminders = []
    for number, keys in enumerate(tables):
        if "script" in keys and (arguments := keys.pop("command", None)):
            only = f"launch this step with --only {number}, and " if len(tables) > 1 else ""
            reminders.append(
                f"a file cannot hold the arguments of {keys['script']}: "
                f"{only}add -- {shlex.join(arguments)}"
            )
    return reminders


def _steps(context: Context, jobs: Sequence[Job], notes: list[str]) -> list[_Step]:
    steps: dict[object, _Step] = {}
    for job in jobs:
        keys = portable_keys(job, context.config)
        kind = (job.batch_id, job.step, repr(keys), job.after_steps, _stated_ids(job))
        steps.setdefault(kind, _Step(keys, [])).jobs.append(job)
    if len(steps) > len({(job.batch_id, job.step) for job in jobs}):
        notes.append("points of a sweep that no longer have the same keys are steps of their own")
    return list(steps.values())


def _stated_ids(job: Job) -> tuple[int, ...]:
    """Leave out of `after_ids` the points that `after_each` stands for."""
    return tuple(each for each in job.after_ids if each < job.batch_id or not job.each_steps)


def _head(steps: Sequence[_Step], notes: list[str]) -> dict[str, Any]:
    """Build the keys of the whole file. Jobs of several launches may not agree on them."""
    leads = [step.jobs[0] for step in steps]
    head: dict[str, Any] = {"name": leads[0].batch} if len({j.batch for j in leads}) == 1 else {}
    if len(steps) > 1 and not any(job.in_sequence for job in leads):
        head["order"] = "any"
    if any(job.stop_on_failure for job in leads):
        head["on_failure"] = "stop"
    if len({job.batch_id for job in leads}) > 1 and (
        "on_failure" in head or any(job.in_sequence for job in leads)
    ):
        notes.append("these are several launches, and one order and on_failure now hold for all")
    conditions = [batch_conditions(job) for job in leads]
    if all(each == conditions[0] for each in conditions):
        return head | ({"wait_for": conditions[0]} if conditions[0] else {})
    for step, each in zip(steps, conditions, strict=True):
        if each and step.keys.setdefault("wait_for", each) != each:
            notes.append(f"{step.keys['name']} keeps its own wait_for, and loses its batch's")
    return head


def _name_apart(steps: Sequence[_Step], notes: list[str]) -> None:
    """Make the steps' names unique. Unnamed ones may share the name that their command gives."""
    wanted = [step.keys["name"] for step in steps]
    needed = {other for step in steps for other in step.jobs[0].after_ids}
    taken: set[str] = set()
    for step, name in zip(steps, wanted, strict=True):
        lead = step.jobs[0]
        optional = not (
            lead.step_name or any(s.jobs[0].ended_steps for s in steps)
        ) and needed.isdisjoint(job.id for job in step.jobs)
        if wanted.count(name) > 1 and optional and name == default_name(lead.spec):
            del step.keys["name"]
            continue
        if name in taken or name.isdecimal():  # in `after`, a number is a job's id
            step.keys["name"] = f"{name}-{lead.id}"
            notes.append(f"job {lead.id} is now named {step.keys['name']}, to tell it apart")
        taken.add(name)


def _link(context: Context, steps: Sequence[_Step], notes: list[str]) -> None:
    """Set each step's `after`: exported steps by name, and other jobs by id."""
    names = {job.id: step.keys.get("name") for step in steps for job in step.jobs}
    stored = Table(context.store)
    stored.load({other for step in steps for other in step.jobs[0].after_ids} - names.keys())
    for step in steps:
        lead = step.jobs[0]
        earlier = [
            each
            for each in steps
            if each.jobs[0].batch_id == lead.batch_id and each.jobs[0].step in lead.after_steps
        ]
        named = {
            s.jobs[0].step: s.keys.get("name") for s in steps if s.jobs[0].batch_id == lead.batch_id
        }
        for key, numbers in (("after_each", lead.each_steps), ("after_ended", lead.ended_steps)):
            if found := [name for number in numbers if (name := named.get(number))]:
                step.keys[key] = found
        known = [other for other in _stated_ids(lead) if other in names or other in stored.rows]
        after = [*(each.keys["name"] for each in earlier), *(names.get(i, i) for i in known)]
        if after:
            step.keys["after"] = list(dict.fromkeys(after))
        kept = len(known) + len({each.jobs[0].step for each in earlier})
        if kept < len(_stated_ids(lead)) + len(lead.after_steps):
            notes.append(f"{lead.name} no longer comes after the jobs that are not exported")


def shared_params(steps: Sequence[Sequence[Point]]) -> dict[str, str]:
    """Find the parameters that every job has, each with a value that some whole step has."""
    everywhere = set.intersection(*(set(point) for points in steps for point in points))
    shared: dict[str, str] = {}
    for points in steps:
        for name, value in points[0].items():
            if name in everywhere and _is_always(points, name, value):
                shared.setdefault(name, value)
    return shared


def sweep_of(points: Sequence[Point], shared: Point) -> object:
    """Fold points into a grid if they are one, and else a list. Empty if no sweep is needed."""
    names = [name for name in points[0] if not _is_always(points, name, shared.get(name))]
    listed = [tuple(point[name] for name in names) for point in points]
    axes = {name: list(dict.fromkeys(point[name] for point in points)) for name in names}
    is_grid = prod(map(len, axes.values())) == len(listed) and [*product(*axes.values())] == listed
    # On an axis, a value with two dots may be read as a range.
    if is_grid and not any(".." in value for axis in axes.values() for value in axis):
        return {name: _spelled(axis) for name, axis in axes.items()}
    return [dict(zip(names, values, strict=True)) for values in listed]


def _is_always(points: Sequence[Point], name: str, value: str | None) -> bool:
    return all(point[name] == value for point in points)


def _spelled(axis: list[str]) -> str | list[str]:
    if len(axis) > 2 and re.fullmatch("[0-9]{1,12}", axis[0]):
        run = range(int(axis[0]), int(axis[0]) + len(axis))
        if axis == list(map(str, run)):
            return f"{run[0]}..{run[-1]}"
    return axis


def portable_keys(job: Job, config: Config) -> dict[str, Any]:
    """Return a job's keys, written so that they mean the same from any folder."""
    job = at_home(job)
    keys = written_keys(job) | dict(job.templates)
    if not job.spec.remote_dir:
        keys["cwd"] = _anchored(job, job.place.base, job.spec.cwd)
    if job.pool:
        return {"remote": job.pool.name} | keys
    if not job.spec.hosts and (job.remote or "remote" in config.defaults):
        keys.setdefault("remote", job.remote or "local")
    usual = config.defaults.get("backend", config.local.backend)
    if job.remote or {job.backend, usual} != {DIRECT}:
        keys.setdefault("backend", job.backend)
    return keys


def batch_conditions(job: Job) -> list[dict[str, Any]]:
    """Return the batch's `wait_for`, with its paths anchored at the queue file's folder."""
    folder = work_dir(job._replace(spec=job.spec._replace(cwd="")), persistent=True)
    return [
        each | {key: _anchored(job, folder, each[key]) for key in ("log", "file") if key in each}
        for each in CONDITIONS.write(job.batch_wait_for)
    ]


def _anchored(job: Job, folder: str, path: str) -> str:
    absolute = filled(job, path).startswith(("/", "~"))
    return path if absolute else os.path.normpath(os.path.join(folder, path))


def without_secrets(keys: dict[str, Any], notes: list[str]) -> dict[str, Any]:
    keys = dict(keys)
    for table in ("env", "resume_env"):
        variables = keys.get(table, {})
        for name in [name for name, value in variables.items() if is_secret(name, value)]:
            keys[table] = {each: value for each, value in keys[table].items() if each != name}
            passed = keys.get("pass_env", [])
            keys["pass_env"] = [*([passed] if isinstance(passed, str) else passed), name]
            notes.append(f"{name} looks secret, so it became pass_env: export it before launching")
    if keys.get("notify", "").startswith(("http://", "https://")):
        del keys["notify"]
        notes.append("a webhook's URL is a secret, so it is left out: launch with --notify URL")
    return {key: masked(key, value, notes) for key, value in keys.items() if value != {}}


def masked(key: str, value: Any, notes: list[str]) -> Any:
    safe = masked_value(value)
    if key == "sweep" and isinstance(value, dict):
        for name, axis in value.items():
            if any(is_secret(name, each) for each in texts(axis)):
                safe[name] = MASK
    if safe != value:
        notes.append(f"a secret in {key} became {MASK}: put it back before launching")
    return safe


def queue_text(
    comments: Sequence[str],
    head: Mapping[str, Any],
    params: Mapping[str, str],
    steps: Sequence[Mapping[str, Any]],
) -> str:
    tables = {"params": params} if params else {}
    text = tomlkit.dumps({**_inline(head), **tables, "job": [*map(_inline, steps)]})
    # TOML allows these as they are, but a terminal acts on them.
    text = re.sub("[\x80-\x9f]", lambda found: f"\\u{ord(found[0]):04x}", text)
    return "".join(map(_comment, comments)) + text


def _comment(text: str) -> str:
    """Spell out what cannot be printed, since a comment holds arguments to be typed again."""
    return f"# {''.join(c if c.isprintable() else ascii(c)[1:-1] for c in text)}\n"


def _inline(table: Mapping[str, Any]) -> dict[str, Any]:
    """Keep nested tables on their key's line, and give a long list a line for each item."""
    inline = tomlkit.inline_table()
    inline.update(table)
    items = {key: inline.item(key) for key in table}
    for key, item in items.items():
        if isinstance(item, Array):
            item.multiline(len(f"{key} = {item.as_string()}") >= _WIDTH)
    return items
