"""What forms suggest: paths, earlier entries and machines. It reads files, so it may block."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import islice, takewhile

from jobterm.core.errors import ActionFailed
from jobterm.core.job import Site
from jobterm.runner.context import Context
from jobterm.runner.sites.detect import known_backends, known_remotes

_MOST_ENTRIES = 5000
_LOCAL = "local"


def paths_starting(text: str, base: str) -> list[str]:
    """List the paths that `text` may go on to be, as typed. Folders end in a slash."""
    folder, slash, start = text.rpartition("/")
    try:
        with os.scandir(os.path.join(base, os.path.expanduser(folder + slash))) as entries:
            names = [
                entry.name + "/" * entry.is_dir()
                for entry in islice(entries, _MOST_ENTRIES)
                if entry.name.startswith(start) and (start or not entry.name.startswith("."))
            ]
    except (OSError, ValueError):
        return []
    return [folder + slash + name for name in sorted(names)]


def complete(text: str, earlier: Sequence[str], base: str | None) -> str | None:
    """Suggest an earlier entry that starts with the text, or complete its last word as a path."""
    if entry := next((old for old in earlier if old.startswith(text) and old != text), None):
        return entry
    word = text.rpartition(" ")[2]
    if base is None or not word:
        return None
    shared = _shared_start(paths_starting(word, base))
    return text + shared[len(word) :] if len(shared) > len(word) and shared.isprintable() else None


def _shared_start(texts: Sequence[str]) -> str:
    columns = zip(*texts, strict=False)
    return "".join(each[0] for each in takewhile(lambda each: len(set(each)) == 1, columns))


def complete_word(text: str, words: Sequence[str]) -> str | None:
    start = text.rpartition(" ")[2]
    found = next((word for word in words if len(start) > 2 and word.startswith(start)), None)
    return found and text + found[len(start) :]


@lru_cache(8)
def site_choices(context: Context, site: Site) -> Mapping[str, Sequence[str]]:
    """Ask a scheduler, once, which values its keys can have."""
    try:
        return context.queue_backend(site).choices()
    except ActionFailed:
        return {}


def spelled(site: Site) -> str:
    """Spell a site as forms do: `local/direct`, `cluster/condor`."""
    return f"{site.remote or _LOCAL}/{site.backend}"


def remote_of(machine: str) -> str:
    remote = machine.strip().partition("/")[0]
    return "" if remote == _LOCAL else remote


def known_machines(context: Context, in_use: Iterable[str]) -> dict[str, Site | None]:
    """Map each machine's name to its site, or to None if the host was never asked what it has.

    A bare name is the machine's usual backend; its others follow. No connection is opened.
    """
    found: dict[str, Site | None] = {}
    for remote in dict.fromkeys(["", *in_use, *known_remotes(context)]):
        sites = [Site(remote, backend) for backend in known_backends(context, remote)]
        found[remote or _LOCAL] = sites[0] if sites else None
        found |= {spelled(site): site for site in sites[1:]}
    return found
