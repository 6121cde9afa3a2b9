"""What the launch, edit and resume forms share."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from jobterm.actions.sites.remotes import known_remotes
from jobterm.actions.sites.status import known_sites
from jobterm.core.files.keys import JOB_KEYS, flag_of
from jobterm.core.job import Job, Site
from jobterm.core.resolve import shown_command
from jobterm.core.secrets import masked_text
from jobterm.tui.app import Console
from jobterm.tui.completion import complete, complete_word
from jobterm.tui.dialogs.form import Field
from jobterm.tui.draw import Line

_FIELDS = {
    "command": ("Command", "such as python train.py --lr {lr}"),
    "name": ("Name", "default: from the command"),
    "machine": ("Machine", "local, an SSH host, or HOST/BACKEND"),
    "gpus": ("GPUs", "how many (2), which (#0,1), or a share of one (8G)"),
    "cpus": ("CPUs", ""),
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
        "machine": lambda text: complete(text, machines(console), None),
        "sweep": lambda text: complete(text, history("sweep"), None),
        "flags": partial(complete_word, words=flags),
    }
    return [Field(name, *_FIELDS[name], completers.get(name)) for name in names.split()]


def machines(console: Console) -> list[str]:
    """As the Machine field takes them: those in use first, and the SSH config's last."""
    context = console.context
    sites = [*(news.site for news in console.desk.scene.sites), *known_sites(context)]
    names = ["local", *console.feed.remotes, *(site.remote for site in sites)]
    schedulers = [site for site in dict.fromkeys(sites) if site.scheduled]
    choices = Counter(["", *(site.remote for site in schedulers)])
    names += [spelled(site) for site in schedulers if choices[site.remote] > 1]
    return list(dict.fromkeys(filter(None, [*names, *known_remotes(context)])))


def spelled(site: Site) -> str:
    return f"{site.remote or 'local'}/{site.backend}"


def command_line(job: Job) -> Line:
    return [("    $ ", "muted"), (masked_text(shown_command(job))[:400], "")]


def as_notes(notes: Sequence[str]) -> list[str]:
    return [f"! {note}" for note in notes[:3]]
