"""Between job keys as written and a Spec."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from jobterm.core.errors import BadInput
from jobterm.core.files.keys import JOB_KEYS, Keys, parse_key, placeholders_in
from jobterm.core.job import FEATURES
from jobterm.core.placeholders import fill
from jobterm.core.spec import Spec


def filled_value(value: Any, params: Mapping[str, str]) -> Any:
    if isinstance(value, Mapping):
        return {name: filled_value(each, params) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [filled_value(each, params) for each in value]
    return fill(value, params) if isinstance(value, str) else value


def templated(keys: Keys, names: set[str]) -> dict[str, Any]:
    """The keys that a launch must fill in for each point, before they can be parsed."""
    return {
        key: filled_value(value, {})
        for key, value in keys.items()
        if not JOB_KEYS[key].kind.text and key != "sweep" and placeholders_in(value) & names
    }


def uses_overrides(keys: Keys, names: Collection[str]) -> bool:
    """Tell whether the command has `{overrides}`. A parameter of that name comes first."""
    return "overrides" not in names and "overrides" in placeholders_in(keys.get("command"))


def with_overrides(keys: Keys, names: Collection[str]) -> tuple[Keys, dict[str, Any]]:
    """Spell `{overrides}` out as `lr={lr} seed={seed}`. Also return the command as it was."""
    if not uses_overrides(keys, names):
        return keys, {}
    command, words = keys["command"], [f"{name}={{{name}}}" for name in names]
    together = {"overrides": " ".join(words)}
    spelled: str | list[Any]
    if isinstance(command, str):
        spelled = fill(command, together)
    else:
        parts = (words if w == "{overrides}" else [filled_value(w, together)] for w in command)
        spelled = [word for part in parts for word in part]
    return {**keys, "command": spelled}, {"command": filled_value(command, {})}


def parse_keys(keys: Keys, params: Mapping[str, str]) -> dict[str, Any]:
    late = templated(keys, set(params))
    return {
        key: parse_key(key, filled_value(value, params) if key in late else value)
        for key, value in keys.items()
    }


def spec_of(parsed: Mapping[str, Any]) -> Spec:
    spec = Spec(**{key: value for key, value in parsed.items() if key in Spec._fields})
    if problem := _contradiction(spec):
        raise BadInput(problem)
    return spec


def needs_of(spec: Spec, had: Sequence[str] = ()) -> tuple[str, ...]:
    """List a job's `needs`: the features named after keys that it sets, and any others it `had`."""
    keys = (key for key in sorted(FEATURES) if getattr(spec, key, None))
    return (*(each for each in had if each not in Spec._fields), *keys)


def _contradiction(spec: Spec) -> str:
    if not (spec.command or spec.script):
        return 'it needs a command, such as command = ["python", "train.py"], or a script'
    if spec.gpu_ids and spec.gpus not in (None, len(spec.gpu_ids)):
        return f"gpus = {spec.gpus} contradicts gpu_ids = {list(spec.gpu_ids)}: keep one"
    if spec.gpus == 0 and (spec.gpu_memory or spec.gpu_type):
        return "gpu_memory and gpu_type need a GPU, but gpus = 0: keep one"
    if spec.prune and not spec.goal:
        return 'prune needs a goal, such as goal = "min val_loss"'
    if spec.nodes and spec.hosts:
        return "nodes is for a scheduler and hosts for plain SSH hosts: keep one"
    if spec.python_env and spec.container:
        return "python_env is built outside the container, so would not work in it: keep one"
    if spec.python_env and spec.hosts:
        return "python_env is built on one machine: with hosts, enter an environment in setup"
    if spec.warn and not (spec.time or spec.script):
        return "warn comes before a time limit: set time too"
    if spec.warn and spec.time and spec.warn.before >= spec.time:
        return "warn would come before the job starts: make `before` shorter than time"
    if isinstance(spec.command, str) and spec.resume_args and "{resume_args}" not in spec.command:
        return "a string command must say where resume_args go: put {resume_args} in it"
    if not spec.checkpoint and "checkpoint" in placeholders_in([spec.resume_args, spec.resume_env]):
        return '{checkpoint} needs the checkpoint key, such as checkpoint = "{run_dir}/*.pt"'
    return ""


def keys_of(spec: Spec) -> dict[str, Any]:
    """The spec as a user would write it."""
    return {key: JOB_KEYS[key].kind.write(value) for key, value in spec.given().items()}
