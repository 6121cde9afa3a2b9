"""The fields of the launch, edit and resume forms, and how their text maps to job keys."""

import os
import re
import shlex
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from jobterm.core.errors import BadInput, did_you_mean
from jobterm.core.files.keys import JOB_KEYS, SHORTHANDS, Keys, flag_of, keys_from_flags, parse_key
from jobterm.core.files.values import assignment, scalar
from jobterm.core.job import Job, Site
from jobterm.core.resolve import shown_command
from jobterm.core.secrets import masked_env, masked_hook, masked_text
from jobterm.tui.app import Console
from jobterm.tui.model.completion import (
    complete,
    complete_word,
    known_machines,
    site_choices,
    spelled,
)
from jobterm.tui.render.text import LINE_BREAK, Line
from jobterm.tui.screens.form import Field, FieldError, Values

_FOLDER_WIDTH = 48  # fits 80 columns, where a longer word would be wrapped out of sight
_FIELDS = {
    "command": ("Command", "such as python train.py --lr {lr}"),
    "name": ("Name", "default: from the command"),
    "machine": ("Machine", "local, an SSH host, or HOST/BACKEND"),
    "gpus": ("GPUs", "how many (2), which (#0,1), or a share of one (8G)"),
    "cpus": ("CPUs", "such as 8"),
    "memory": ("Memory", "such as 32G"),
    "time": ("Time limit", "such as 90m, 12h or 2d"),
    "partition": ("Partition", "default: the site's"),
    "account": ("Account", "default: your usual one"),
    "qos": ("QOS", "default: your account's"),
    "tasks": ("Tasks", "on each node, for MPI"),
    "sweep": ("Sweep", "such as lr=1e-3,3e-4 seed=1..5"),
    "params": ("Parameters", "such as epochs=5"),
    "cwd": ("Folder", "default: the current one"),
    "flags": ("Flags", "such as --retries 2 --env DEBUG=1 --after 41"),
}
_SIMPLE = ("name", "cwd", "cpus", "memory", "time")
_LAUNCH_SWITCHES = ("--hold", "--rerun", "--skip-wait", "--allow-duplicate")
GPU_KEYS = ("gpu_ids", "gpu_memory", "gpus")


def fields(console: Console, names: str, folder: str = ".") -> list[Field]:
    """Build the named fields. Relative paths are completed from `folder`."""
    history = console.saved_state.history
    flags = [flag_of(key) for key, entry in JOB_KEYS.items() if entry.flag]
    completers: dict[str, Callable[[str], str | None]] = {
        "command": lambda text: complete(text, history("command"), folder),
        "cwd": lambda text: complete(text, history("cwd"), folder),
        "machine": lambda text: complete(text, list(machines(console)), None),
        "sweep": lambda text: complete(text, history("sweep"), None),
        "flags": partial(complete_word, words=flags),
        **{key: partial(_complete_choice, console, key) for key in SHORTHANDS},
    }
    texts = dict(_FIELDS)
    if not _is_current(folder):
        shown = folder if len(folder) <= _FOLDER_WIDTH else f"…{folder[1 - _FOLDER_WIDTH :]}"
        texts["cwd"] = ("Folder", f"default: {shown}")
    return [Field(name, *texts[name], completers.get(name)) for name in names.split()]


def slurm_fields(console: Console, machine: str) -> str:
    """Name the fields that are worth their room only if a form starts on a Slurm cluster."""
    sites = _slurm_sites(console)
    names = {name for site in sites for name in (spelled(site), site.remote)}
    return "partition account qos tasks" if machine in names - {""} else ""


def _slurm_sites(console: Console) -> list[Site]:
    sites = (info.site for info in console.main_screen.view_model.sites)
    return [site for site in sites if site.backend in SHORTHANDS.values()]


def _complete_choice(console: Console, key: str, text: str) -> str | None:
    offered = (site_choices(console.context, site).get(key, ()) for site in _slurm_sites(console))
    return complete(text, [value for each in offered for value in each], None)


def _is_current(folder: str) -> bool:
    try:
        return os.path.samefile(folder, ".")
    except OSError:  # either may have been deleted
        return False


def machines(console: Console) -> dict[str, Site | None]:
    """List the known machines: those on the screen first, and the SSH config's last."""
    shown = (info.site.remote for info in console.main_screen.view_model.sites)
    return known_machines(console.context, [*console.feed.remotes, *shown])


def command_line(job: Job) -> Line:
    return [("    $ ", "muted"), (masked_text(shown_command(job))[:400], "")]


def as_notes(notes: Sequence[str]) -> list[str]:
    return [f"! {note}" for note in notes[:3]]


def keys_from_values(values: Values, before: Keys) -> dict[str, Any]:
    """Parse the fields into job keys. What no field shows of `before` is kept."""
    shown, keys = values_from_keys(before)
    for field, text in values.items():
        if field == "command" and text == shown.get(field):
            keys[field] = before[field]
        elif text and field != "params":
            with _blaming(field):
                keys = _laid_over(keys, _field_keys(field, text, before))
    return keys


def _laid_over(keys: Keys, more: Keys) -> dict[str, Any]:
    """Merge keys, so that a table that the form hides for a secret in it keeps its entries."""
    tables = {k: {**keys[k], **v} for k, v in more.items() if isinstance(keys.get(k), Mapping)}
    return {**keys, **more, **tables}


def without_switches(values: Values, switches: Collection[str]) -> tuple[Values, set[str]]:
    """Take flags that are no job keys out of the Flags field."""
    with _blaming("flags"):
        words = _words(values["flags"])
    rest = shlex.join(word for word in words if word not in switches)
    return {**values, "flags": rest}, set(words).intersection(switches)


def launch_switches(values: Values) -> tuple[Values, dict[str, Any]]:
    values, found = without_switches(values, _LAUNCH_SWITCHES)
    return values, {switch[2:].replace("-", "_"): True for switch in found}


def params_from(text: str) -> dict[str, str]:
    with _blaming("params"):
        return dict(map(assignment, _words(text)))


def values_from_keys(keys: Keys) -> tuple[dict[str, str], dict[str, Any]]:
    """Spell keys as the fields' text, and also return those that a line cannot hold."""
    rest = dict(keys)
    values = {name: scalar(rest.pop(name)) for name in _SIMPLE if name in rest}
    if command := rest.pop("command", ""):
        text = command if isinstance(command, str) else " ".join(map(_quoted, command))
        values["command"] = text.strip().replace("\n", LINE_BREAK)
    if key := next((key for key in GPU_KEYS if key in rest), ""):
        value = rest.pop(key)
        values["gpus"] = "#" + ",".join(map(str, value)) if key == "gpu_ids" else str(value)
    if "remote" in rest or "backend" in rest:
        place = (rest.pop("remote", "") or "local", rest.pop("backend", ""))
        values["machine"] = "/".join(filter(None, place))
    flags = []
    for key in list(rest):
        if not _is_secret(key, rest[key]) and (words := _flag_words(key, rest[key])):
            del rest[key]
            flags += [f"{flag_of(key)} {_quoted(word)}" for word in words]
    return values | {"flags": " ".join(flags)}, rest


def _is_secret(key: str, value: Any) -> bool:
    if key == "notify":
        return masked_hook(str(value)) != str(value)
    return key.endswith("env") and isinstance(value, Mapping) and masked_env(value) != value


def _flag_words(key: str, value: Any) -> list[str]:
    """Spell what follows the key's flag; empty unless that parses back to this very value."""
    try:
        if isinstance(value, Mapping):
            words = [f"{name}={scalar(each)}" for name, each in value.items()]
        else:
            words = [scalar(each) for each in (value if isinstance(value, list) else [value])]
        same = parse_key(key, keys_from_flags({key: words})[key]) == parse_key(key, value)
    except (BadInput, IndexError):
        return []
    return words if same and JOB_KEYS[key].flag and "".join(words).isprintable() else []


def _field_keys(field: str, text: str, before: Keys) -> dict[str, Any]:
    if field == "command":
        code = text.replace(LINE_BREAK, "\n")
        stays_argv = isinstance(before.get(field), list) and not re.search(r"[|&;<>$`*~\n]", code)
        return {field: _words(code) if stays_argv else code}
    if field == "machine":
        remote, _, backend = text.partition("/")
        return keys_from_flags({"remote": [remote]} | ({"backend": [backend]} if backend else {}))
    if field == "gpus":
        if text[0] not in "#.{0123456789":
            raise BadInput("Write how many (2), which (#0,1), or a share of one (8G).")
        key = "gpu_ids" if text[0] == "#" else "gpu_memory" if text[-1].isalpha() else "gpus"
        return keys_from_flags({key: [text.removeprefix("#")]})
    if field == "flags":
        return keys_from_flags(_flags(_words(text)))
    return keys_from_flags({field: _words(text) if field == "sweep" else [text]})


def _flags(words: list[str]) -> dict[str, list[str]]:
    known = {flag_of(key): key for key, entry in JOB_KEYS.items() if entry.flag}
    flags: dict[str, list[str]] = {}
    while words:
        flag, equals, value = words.pop(0).partition("=")
        if flag not in known:
            raise BadInput(f"'{flag}' is not a job flag.{did_you_mean(flag, known)}")
        takes = JOB_KEYS[known[flag]].flag
        if not equals and takes == "BOOL" and words[:1] not in (["true"], ["false"]):
            value = "true"
        elif not equals:
            if not words:
                raise BadInput(f"{flag} needs {takes}. {JOB_KEYS[known[flag]].meaning}")
            value = words.pop(0)
        flags.setdefault(known[flag], []).append(value)
    return flags


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        raise BadInput("A quote is not closed.") from None


def _quoted(word: str) -> str:
    return word if re.fullmatch(r"[\w@%+=:,./{}-]+", word) else shlex.quote(word)


@contextmanager
def _blaming(field: str) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        message = str(error) if field == "flags" else re.sub(r"^--[\w-]+: ", "", str(error))
        raise FieldError(field, message) from None
