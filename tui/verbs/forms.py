"""What the launch, edit and resume forms share."""

import os
from collections.abc import Callable, Sequence
from functools import partial

from jobterm.core.files.keys import JOB_KEYS, flag_of
from jobterm.core.job import Job, Site
from jobterm.core.resolve import shown_command
from jobterm.core.secrets import masked_text
from jobterm.tui.app import Console
from jobterm.tui.completion import complete, complete_word
from jobterm.tui.dialogs.form import Field
from jobterm.tui.draw import Line
from jobterm.tui.machines import known_machines

_FOLDER_WIDTH = 48  # fits 80 columns, where a longer word would be wrapped out of sight
_FIELDS = {
    "command": ("Command", "such as python train.py --lr {lr}"),
    "name": ("Name", "default: from the command"),
    "machine": ("Machine", "local, an SSH host, or HOST/BACKEND"),
    "gpus": ("GPUs", "how many (2), which (#0,1), or a share of one (8G)"),
    "cpus": ("CPUs", "such as 8"),
    "memory": ("Memory", "such as 32G"),
    "time": ("Time limit", "such as 90m, 12h or 2d"),
    "sweep": ("Sweep", "such as lr=1e-3,3e-4 seed=1..5"),
    "params": ("Parameters", "such as epochs=5"),
    "cwd": ("Folder", "default: the current one"),
    "flags": ("Flags", "such as --retries 2 --env DEBUG=1 --after 41"),
}


def fields(console: Console, names: str, folder: str = ".") -> list[Field]:
    """`folder` is what relative paths start from."""
    history = console.memory.history
    flags = [flag_of(key) for key, entry in JOB_KEYS.items() if entry.flag]
    completers: dict[str, Callable[[str], str | None]] = {
        "command": lambda text: complete(text, history("command"), folder),
        "cwd": lambda text: complete(text, history("cwd"), folder),
        "machine": lambda text: complete(text, list(machines(console)), None),
        "sweep": lambda text: complete(text, history("sweep"), None),
        "flags": partial(complete_word, words=flags),
    }
    texts = dict(_FIELDS)
    if not _is_current(folder):
        shown = folder if len(folder) <= _FOLDER_WIDTH else f"…{folder[1 - _FOLDER_WIDTH :]}"
        texts["cwd"] = ("Folder", f"default: {shown}")
    return [Field(name, *texts[name], completers.get(name)) for name in names.split()]


def _is_current(folder: str) -> bool:
    try:
        return os.path.samefile(folder, ".")
    except OSError:  # either may have been deleted
        return False


def machines(console: Console) -> dict[str, Site | None]:
    """Those on the screen come first, and the SSH config's last."""
    shown = (news.site.remote for news in console.desk.scene.sites)
    return known_machines(console.context, [*console.feed.remotes, *shown])


def command_line(job: Job) -> Line:
    return [("    $ ", "muted"), (masked_text(shown_command(job))[:400], "")]


def as_notes(notes: Sequence[str]) -> list[str]:
    return [f"! {note}" for note in notes[:3]]
