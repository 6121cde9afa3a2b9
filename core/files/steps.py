"""Each step's keys once the config, the file and the flags are laid over each other."""

import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from jobterm.core.config import Config
from jobterm.core.errors import BadInput, did_you_mean
from jobterm.core.files import values
from jobterm.core.files.keys import Keys, keys_with_role, merged, parse_key, placeholders_in
from jobterm.core.files.queuefile import QueueFile
from jobterm.core.files.sweep import MAX_JOBS, Axis, FileFinder, Step, check_names
from jobterm.core.placeholders import RESERVED, variable
from jobterm.core.spec import EMPTY

_SHAPING = ("sweep_from", "samples", "search", "after_each", "after_ended")
_NAMES_GUESSED = 20
_LOOKALIKES = {
    r"\*": "for a job for each file, use --sweep-from 'data/{sample}.fq'",
    r"\.[ct]sv$": "for a job for each of its rows, use --sweep-from",
    r"^(?:uniform|loguniform|int) ?\(": "to draw from it, set `samples`",
}
MAX_JOB_BYTES = 4 << 20
MAX_LAUNCH_BYTES = 512 << 20
# A user's own script has its directives, which only what was set for it should override.
_DEFAULTS_FOR_SCRIPTS = {"remote", "backend", "remote_dir", "pass_env", "notify"}
_DEFAULTS_FOR_SCRIPTS |= keys_with_role("options")


class Overrides(NamedTuple):
    keys: Keys = EMPTY  # job flags
    params: Mapping[str, str] = {}  # --set
    arguments: Sequence[str] = ()  # after --


def lay_out_steps(
    queue: QueueFile, overrides: Overrides, config: Config, find_files: FileFinder
) -> list[Step]:
    numbers = {name: number for number, name in enumerate(queue.step_names) if name}
    steps = [_step(queue, n, numbers, overrides, config) for n in range(len(queue.steps))]
    shaped = any(key in step.keys for step in steps for key in _SHAPING)
    if shaped:
        from jobterm.core.files import shaping

        steps = shaping.with_sources(queue, steps, overrides.params, find_files)
    if queue.path:  # on a single command, a parameter may be only a label
        _check_set(queue, steps, overrides.params)
    steps = _with_flag_axes(steps, overrides)
    _refuse_cycle(queue, steps)
    if shaped:
        steps = shaping.with_points(queue, steps)
    for step in steps:
        check_names({**queue.params, **overrides.params, **dict.fromkeys(step.sweep.names)})
    if (total := sum(step.sweep.size for step in steps)) > MAX_JOBS:
        largest = max(steps, key=lambda step: step.sweep.size).number
        raise BadInput(
            f"{queue.where(largest, 'sweep')}this would make {min(total, 10**30):,} jobs, and the "
            f"limit for one launch is {MAX_JOBS:,}: launch it in parts with --sweep"
        )
    _refuse_bulk(queue, steps, {**queue.params, **overrides.params})
    return steps


def _refuse_bulk(queue: QueueFile, steps: Sequence[Step], params: Mapping[str, str]) -> None:
    """Refuse a long text times a large sweep. Each job is stored whole, so it fills the disk."""
    total = 0
    for step in steps:
        lengths = {name: len(value) for name, value in params.items()} | step.sweep.longest
        text = repr(step.keys)
        used = re.findall(r"\{([\w.-]+)", text) if lengths else ()
        filled = sum(lengths.get(name, 0) for name in used)
        each = len(text) + sum(lengths.values()) + filled
        total += each * step.sweep.size
        if each > MAX_JOB_BYTES or total > MAX_LAUNCH_BYTES:
            raise BadInput(
                f"{queue.where(step.number)}with its placeholders filled in, this is over the "
                f"limit of {MAX_JOB_BYTES >> 20} MiB for a job or {MAX_LAUNCH_BYTES >> 20} MiB "
                "for a launch: keep long text in a file, and pass its path"
            )


def _step(
    queue: QueueFile, number: int, numbers: Mapping[str, int], overrides: Overrides, config: Config
) -> Step:
    own = queue.steps[number]
    if "command" in own and "script" in own:
        raise BadInput(f"{queue.where(number, 'script')}give a command or a script, not both")
    flags = {key: value for key, value in overrides.keys.items() if key not in ("sweep", "after")}
    written = merged(queue.defaults, own, flags)
    remote = ",".join(values.texts(written.get("remote", config.default_remote)))
    remote = next(iter(parse_key("hosts", written.get("hosts", []))), remote)
    defaults = merged(config.defaults, config.remote(remote).defaults)
    if "script" in written:
        defaults = {key: defaults[key] for key in defaults if key in _DEFAULTS_FOR_SCRIPTS}
    keys = _with_arguments(merged(defaults, queue.defaults, own, flags), overrides.arguments)
    sweep = parse_key("sweep", keys.pop("sweep", {}))
    after = [*parse_key("after", keys.pop("after", []))]
    after += parse_key("after", overrides.keys.get("after", []))
    for name in after:
        if isinstance(name, str) and name not in numbers:
            raise BadInput(
                f"{queue.where(number, 'after')}after: no step is named '{name}'."
                + (did_you_mean(name, numbers) or " Give a step's name or a job's id.")
            )
    steps = {numbers[each] for each in after if isinstance(each, str)}
    if "after" not in own:
        steps.discard(number)  # `after` in [defaults] is not meant for the step that it names
    ids = {each for each in after if isinstance(each, int)}
    return Step(number, keys, sweep, tuple(sorted(steps)), tuple(sorted(ids)), written)


def _with_arguments(keys: dict[str, Any], arguments: Sequence[str]) -> dict[str, Any]:
    command = keys.get("command", [])
    if not arguments or not (command or "script" in keys):
        return keys
    if isinstance(command, str):
        return {**keys, "command": f"{command.rstrip()} {shlex.join(arguments)}"}
    return {**keys, "command": [*command, *arguments]}


def uses(step: Step, name: str) -> bool:
    named = not placeholders_in(step.keys).isdisjoint((name, "overrides"))
    return named or variable(name) in repr(step.keys)


def _check_set(queue: QueueFile, steps: Sequence[Step], params: Mapping[str, str]) -> None:
    known = {*queue.params, *(name for step in steps for name in step.sweep.names)}
    for name in params:
        if name not in known and not any(uses(step, name) for step in steps):
            hint = did_you_mean(name, known) or " Add it to [params], or use --env."
            raise BadInput(f"--set: nothing uses a parameter '{name}'.{hint}")


def _with_flag_axes(steps: list[Step], overrides: Overrides) -> list[Step]:
    """Add `--sweep` to the steps that have or use its axis; if there are none, to every step."""
    for name, axis in parse_key("sweep", overrides.keys.get("sweep", {})).axes.items():
        chosen = {step.number for step in steps if name in step.sweep.names or uses(step, name)}
        steps = [
            step._replace(sweep=step.sweep.with_axis(name, axis))
            if step.number in chosen or not chosen
            else step
            for step in steps
        ]
    for name, value in overrides.params.items():
        steps = [
            step._replace(sweep=step.sweep.with_axis(name, [[value]]))
            if name in step.sweep.names
            else step
            for step in steps
        ]
    return steps


def _refuse_cycle(queue: QueueFile, steps: Sequence[Step]) -> None:
    awaited = {s.number: (*s.after_steps, *s.each_steps, *s.ended_steps) for s in steps}
    if not any(awaited.values()):
        return
    from graphlib import CycleError, TopologicalSorter

    try:
        TopologicalSorter(awaited).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        chain = " after ".join(queue.step_names[number] for number in cycle)
        raise BadInput(
            f"{queue.where(cycle[0], 'after')}after forms a cycle ({chain}): remove one link"
        ) from None
    for step in steps if queue.order == "sequence" else ():
        if later := [number for number in awaited[step.number] if number > step.number]:
            raise BadInput(
                f"{queue.where(step.number, 'after')}after names the later step "
                f"'{queue.step_names[later[0]]}', but steps run in turn: move it up, "
                'or set order = "any"'
            )


def _is_an_options_value(name: str, step: Step) -> bool:
    """Tell whether it is used as in `--lr {lr}`. Other braces are likely awk's or Python's."""
    command = step.keys.get("command", "")
    text = command if isinstance(command, str) else " ".join(map(str, command))
    return bool(re.search(rf"\s--[\w.-]+[ =]\{{{re.escape(name)}[:}}]", text))


def _is_lone_text(axis: Axis) -> bool:
    return len(axis) == 1 and isinstance(axis[0], list)


def step_warnings(queue: QueueFile, step: Step, params: Mapping[str, str]) -> list[str]:
    known = {*params, *step.sweep.names, *RESERVED, "overrides"}
    found = [
        f"the axis '{name}' is in no placeholder; the job gets it only as ${variable(name)}"
        for name in step.sweep.names
        if not (name in step.given or uses(step, name))
    ]
    found += [
        f"the parameter '{name}' is in no placeholder; the job gets it only as ${variable(name)}"
        for name in (() if queue.path else params)
        if not uses(step, name)
    ]
    for name in sorted(placeholders_in(step.keys) - known)[:_NAMES_GUESSED]:
        hint = did_you_mean(name, known) if len(name) > 1 else ""
        if not hint and _is_an_options_value(name, step):
            hint = f" Give it values, as in --sweep {name}=1,2."
        if hint:
            found.append(f"{{{name}}} is no parameter, and is passed on as it is.{hint}")
    lone = {name: str(*axis[0]) for name, axis in step.sweep.axes.items() if _is_lone_text(axis)}
    found += [
        f"the axis '{name}' has the one value {value}; a range is {value.replace('-', '..')}"
        for name, value in lone.items()
        if re.fullmatch("[0-9]+-[0-9]+", value)
    ]
    found += [
        f"the axis '{name}' has the one value {value}; {hint}"
        for name, value in lone.items()
        for pattern, hint in _LOOKALIKES.items()
        if re.search(pattern, value) and name not in params
    ]
    found += [
        f"after waits for all of {name}; after_each waits only for the matching point"
        for name in (queue.step_names[number] for number in step.after_steps)
        if placeholders_in(name) & set(step.sweep.names)
    ]
    found += [
        f"after = {number} means job {number}; to wait for step {number}, use its name"
        for number in step.after_ids
        if number < step.number
    ]
    return [queue.where(step.number) + warning for warning in found]
