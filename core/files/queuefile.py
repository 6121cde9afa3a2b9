"""A queue file, read and checked, with nothing expanded yet."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from jobterm.core.errors import BadInput, did_you_mean
from jobterm.core.files import kinds
from jobterm.core.files.document import Document, KeyPath, read_text
from jobterm.core.files.keys import JOB_KEYS, Key, Keys, check_key
from jobterm.core.files.sweep import parse_params
from jobterm.core.spec import EMPTY

FILE_KEYS: Mapping[str, Key] = {
    "name": Key(kinds.WORD, "", "The batch's name. Default: the file's."),
    "order": Key(
        kinds.choice("sequence", "any"),
        "",
        "sequence, the default: steps run in turn. any: as `after` and resources allow.",
    ),
    "on_failure": Key(
        kinds.choice("continue", "stop"), "", "continue, the default, or stop: hold later steps."
    ),
    "wait_for": Key(kinds.CONDITIONS, "", "The batch starts once any one of these holds."),
}
MAX_STEPS = 10_000
_BATCH_WIDE = ("wait_for", "on_failure")
_SECTIONS = ("params", "defaults", "job")


class QueueFile(NamedTuple):
    """A queue file's checked contents. One command or script is a file of one step."""

    steps: Sequence[Keys]
    folder: str  # what relative paths start from
    path: str = ""
    name: str = ""
    order: str = "sequence"
    on_failure: str = "continue"
    wait_for: Any = ()  # as written
    params: Mapping[str, str] = {}
    defaults: Keys = EMPTY
    document: Document | None = None

    @property
    def step_names(self) -> list[str]:
        return [str(step.get("name", "")) for step in self.steps]

    def where(self, step: int, key: str = "") -> str:
        """Make a prefix for a message about a step."""
        if self.document is None:
            return ""
        path: KeyPath = ("job", step, key) if key in self.steps[step] else ("job", step)
        if key in self.defaults and key not in self.steps[step]:
            path = ("defaults", key)
        elif key in _BATCH_WIDE and key not in self.steps[step] and key in self.document.table:
            path = (key,)
        return f"{self.document.where(path)}: "


def read_queue_file(path: str) -> QueueFile:
    document = Document(path, read_text(path))
    table = document.table
    for key in table:
        if key in JOB_KEYS and key not in FILE_KEYS:
            raise BadInput(f"{document.where((key,))}: put '{key}' under [[job]] or [defaults]")
    document.refuse_unknown(table, [*FILE_KEYS, *_SECTIONS])
    settings = {}
    for key in FILE_KEYS.keys() & table.keys():
        with document.blame(key):
            if key == "wait_for":
                check_key(key, table[key])
            settings[key] = (
                table[key] if key == "wait_for" else FILE_KEYS[key].kind.parse(table[key])
            )
    settings.setdefault("name", os.path.splitext(os.path.basename(path))[0])
    with document.blame("params"):
        params = parse_params(table.get("params", {}))
    defaults = checked_keys(document, document.section(table, "defaults"), "defaults")
    path = os.path.abspath(path)
    folder = os.path.dirname(path)
    steps = _steps(document)
    return QueueFile(
        steps, folder, path, params=params, defaults=defaults, document=document, **settings
    )


def checked_keys(document: Document, keys: Keys, *path: str | int) -> Keys:
    for key, value in keys.items():
        with document.blame(*path, key):
            if key in FILE_KEYS and key not in JOB_KEYS:
                raise BadInput(f"'{key}' belongs at the top of a queue file, before any table")
            check_key(key, value)
    return keys


def _steps(document: Document) -> list[Keys]:
    steps = document.table.get("job", [])
    if not isinstance(steps, list) or not all(isinstance(step, dict) for step in steps):
        raise BadInput(f"{document.where(('job',))}: write [[job]], with two brackets")
    if not steps:
        raise BadInput(f"{document.name}:1: it has no step: add a [[job]] with a command")
    if len(steps) > MAX_STEPS:
        raise BadInput(f"{document.name} is over the limit of {MAX_STEPS:,} steps: use a sweep")
    named: dict[str, int] = {}
    for number, step in enumerate(steps):
        checked_keys(document, step, "job", number)
        if "name" in step and named.setdefault(str(step["name"]), number) != number:
            where = document.where(("job", number, "name"))
            raise BadInput(f"{where}: two steps are named '{step['name']}': rename one")
    return steps


def find_step(names: Mapping[int, str], wanted: str) -> int:
    """Find the number of the step that a user called by its number or name."""
    for number, name in names.items():
        if wanted == str(number) or (wanted == name and not wanted.isdecimal()):
            return number
    listing = ", ".join(f"{number} {name}".strip() for number, name in list(names.items())[:20])
    hint = did_you_mean(wanted, filter(None, names.values()))
    raise BadInput(f"there is no step '{wanted}'.{hint} The steps are: {listing}")
