"""The jobs that a launch would make, before they have ids or places."""

import os
import re
import shlex
from collections.abc import Mapping
from typing import NamedTuple

from jobterm.core.config import Config
from jobterm.core.errors import BadInput
from jobterm.core.files.keys import BadValue, Keys, placeholders_in
from jobterm.core.files.queuefile import QueueFile
from jobterm.core.files.specs import (
    filled_value,
    needs_of,
    parse_keys,
    spec_of,
    templated,
    with_overrides,
)
from jobterm.core.files.steps import Overrides, lay_out_steps, step_warnings
from jobterm.core.files.sweep import FileFinder, Step
from jobterm.core.job import Job, Place
from jobterm.core.secrets import is_secret
from jobterm.core.spec import Spec

_WARNINGS_ENOUGH = 20
_RUNNERS = {"sh", "bash", "zsh", "torchrun", "accelerate", "launch", "uv", "run", "env"}
_RUNNERS |= {"nice", "time", "Rscript", "julia"}
_SCRIPT_ENDINGS = (".py", ".sh", ".R", ".jl", ".sbatch", ".slurm", ".sub", ".submit")


class Drafts(NamedTuple):
    jobs: list[Job]  # `backend` is empty where the machine's default applies
    warnings: list[str]
    written: dict[int, Keys]  # by step: the keys that are not from the config


def draft_jobs(
    queue: QueueFile, overrides: Overrides, config: Config, find_files: FileFinder = lambda *_: ()
) -> Drafts:
    steps = lay_out_steps(queue, overrides, config, find_files)
    takes_turns = queue.order == "sequence" and not any(step.each_steps for step in steps)
    params = {**queue.params, **overrides.params}
    shared = Job(
        batch=queue.name,
        file=queue.path,
        in_sequence=takes_turns and len(steps) > 1,
        stop_on_failure=queue.on_failure == "stop",
        batch_wait_for=parse_keys({"wait_for": queue.wait_for}, params)["wait_for"],
        place=Place(base=queue.folder),
    )
    drafts, names = Drafts([], [], {}), queue.step_names
    for step in steps:
        drafts.written[step.number] = step.written
        try:
            drafts.jobs.extend(_points(shared, names[step.number], step, params))
        except BadInput as error:
            key = error.key if isinstance(error, BadValue) else ""
            raise BadInput(f"{queue.where(step.number, key)}{error}") from None
        if len(drafts.warnings) < _WARNINGS_ENOUGH:
            drafts.warnings.extend(step_warnings(queue, step, params))
    return drafts


def _points(shared: Job, step_name: str, step: Step, params: Mapping[str, str]) -> list[Job]:
    points = step.sweep.expand()
    keys, written = with_overrides(step.keys, list({**params, **dict.fromkeys(step.sweep.names)}))
    step = step._replace(keys=dict(keys))
    late = templated(step.keys, {*params, *step.sweep.names})
    common = parse_keys({key: step.keys[key] for key in step.keys.keys() - late.keys()}, {})
    named = placeholders_in(step.keys.get("name"))
    differing = (name for name in step.sweep.names if len({each[name] for each in points}) > 1)
    # One column of a sheet most often names its rows.
    rows = {tuple(each[name] for name in step.given if name in each) for each in points}
    if step.given and len({row[:1] for row in rows}) == len(rows):
        differing = (name for name in differing if name not in step.given[1:])
    # A single command's parameters tell it from the other launches of that command.
    given = () if shared.file else (n for n, v in params.items() if not is_secret(n, v))
    shared = shared._replace(
        step=step.number,
        step_name=step_name,
        after_steps=step.after_steps,
        after_ids=step.after_ids,
        each_steps=step.each_steps,
        ended_steps=step.ended_steps,
        space=step.space,
        undrawn=bool(step.space),
        axes=tuple(name for name in dict.fromkeys([*given, *differing]) if name not in named),
        templates=late | written,
    )
    jobs: list[Job] = []
    for point in points:
        values = {**params, **point}
        if late or not jobs:
            parsed = common | parse_keys(late, values)
            spec = spec_of(parsed)
            name = parsed.get("name") or default_name(spec)
            shared = shared._replace(
                name=name,
                spec=spec,
                needs=needs_of(spec, ["space"] * bool(step.space)),
                is_trial=bool(step.samples or spec.prune),
                remote=parsed.get("remote", ""),
                backend=parsed.get("backend", ""),
            )
        jobs.append(shared._replace(params=values, batch=shared.batch or shared.name))
    _check_formats(step, jobs)
    return jobs


def _check_formats(step: Step, jobs: list[Job]) -> None:
    """Refuse a format that does not suit its value, so that it stops the launch and not the job."""
    if placeholders_in(step.keys) and re.search(r"\{[\w.-]+:[^{}\s]+\}", repr(step.keys)):
        for job in jobs:
            reserved = {"id": "1", "gpus": "1", "nnodes": "1", "attempt": "1", "node_rank": "0"}
            filled_value(step.keys, {**job.params, **reserved, "name": job.name, "run_dir": "/"})


def default_name(spec: Spec) -> str:
    """Name a job after its program: `python -u train.py --lr 1` is called train."""
    words = (spec.script,) if spec.script else spec.command
    if isinstance(code := words, str):
        try:
            words = tuple(shlex.split(code[:500], comments=True))
        except ValueError:
            words = tuple(code.split())
    names = [os.path.basename(word) for word in words if "=" not in word]
    for name in names:
        if name == "-c":
            break
        if _is_word(name) and not _is_runner(name):
            return os.path.splitext(name)[0] if name.endswith(_SCRIPT_ENDINGS) else name
    return (names[0][:40] if names else "") or "job"


def _is_runner(name: str) -> bool:
    return name in _RUNNERS or name.rstrip("0123456789.") == "python"


def _is_word(name: str) -> bool:
    """Tell whether this is neither a flag, a number nor shell code."""
    return name[:1].isidentifier() and all(each.isalnum() or each in "_.+-" for each in name)
