"""Which remotes there are, and what each has: its schedulers, and the user's home."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from jobterm.backends.registry import backend_title, scheduler_of
from jobterm.core import clock
from jobterm.core.config import ssh_config_path
from jobterm.core.errors import ActionFailed, BadInput, did_you_mean
from jobterm.core.job import DIRECT, Site, machine_title
from jobterm.core.resolve import expand_home
from jobterm.core.schedulers import all_schedulers
from jobterm.runner.context import Context
from jobterm.runner.sites.status import known_sites

_TRUSTED_FOR = 86400
_NO_SCHEDULER_HERE = "add --remote with the cluster's name, or run it here with `jobterm run`"
_HOST_OR_INCLUDE = r"(?im)^[ \t]*(Host|Include)[ \t=]+([^#\n]*)"
_INCLUDE_DEPTH = 4  # a file may include itself


class Survey(NamedTuple):
    home: str
    schedulers: list[str]
    when: float = 0.0


def known_survey(context: Context, remote: str) -> Survey | None:
    """Return the last survey of a remote, however old, without connecting."""
    try:
        return Survey(*context.cache.get("surveys", _name(context, remote)))
    except TypeError:
        return None


def survey(context: Context, remote: str, *, fresh: bool = False) -> Survey:
    if not remote:
        from shutil import which

        found = [name for name, each in all_schedulers().items() if which(each.command)]
        return Survey(os.path.expanduser("~"), found)
    known = None if fresh else known_survey(context, remote)
    if known and abs(clock.now() - known.when) < _TRUSTED_FOR:
        return known
    from jobterm.backends.transport.files import checked

    tests = "".join(
        f"command -v {each.command} >/dev/null && echo {name}; "
        for name, each in all_schedulers().items()
    )
    try:
        answer = checked(context.transport(remote), tests + "echo :; pwd", "look for a scheduler")
    except ActionFailed as error:
        names = [*context.config.remotes, *context.config.pools]
        raise type(error)(f"{error}{did_you_mean(remote, names) * (remote not in names)}") from None
    schedulers, _, home = os.fsdecode(answer).partition(":\n")
    known = Survey(home.removesuffix("\n"), schedulers.split(), clock.now())
    context.cache.put("surveys", _name(context, remote), known)
    return known


def _name(context: Context, remote: str) -> str:
    return f"{remote} {context.config.remote(remote).host}"


def configured_backend(context: Context, remote: str) -> str:
    return context.config.remote(remote).backend if remote else context.config.local.backend


def known_backends(context: Context, remote: str) -> list[str]:
    """List a machine's backends without connecting, the usual one first. None if never asked."""
    seen = known_survey(context, remote) if remote else survey(context, remote)
    usual = configured_backend(context, remote)
    if not (usual or seen):
        return []
    schedulers = seen.schedulers if seen else []
    return list(dict.fromkeys(filter(None, [usual, *schedulers, DIRECT])))


def site_for(context: Context, remote: str, backend: str = "") -> Site:
    """Choose the site for a job. Refuse a scheduler that the machine does not have."""
    if members := context.config.members(remote):
        names = ", ".join(dict.fromkeys(each.remote or "local" for each in members))
        raise BadInput(f"'{remote}' is a pool, and this takes one machine: name one of {names}")
    backend = backend or configured_backend(context, remote)
    if not backend:
        return Site(remote, next(iter(survey(context, remote).schedulers), DIRECT))
    site = Site(remote, backend)
    if backend != DIRECT and not _has_scheduler(context, site):
        fix = "choose another --backend" if remote else _NO_SCHEDULER_HERE
        raise BadInput(
            f"{machine_title(remote)} has no {backend_title(backend)} "
            f"({scheduler_of(site).command} is not on its PATH): {fix}"
        )
    return site


def _has_scheduler(context: Context, site: Site) -> bool:
    """Tell whether the machine has the scheduler. Only a fresh survey may say no."""
    surveys = (survey(context, site.remote, fresh=fresh) for fresh in (False, True))
    return any(site.backend in each.schedulers for each in surveys)


def sites_of(context: Context, remote: str, backend: str = "") -> list[Site]:
    """What there is to watch on a machine: each of its schedulers, or else its direct queue."""
    if backend or configured_backend(context, remote):
        return [site_for(context, remote, backend)]
    return [Site(remote, name) for name in survey(context, remote).schedulers or [DIRECT]]


def folders_of(context: Context, remote: str, *, offline: bool = False) -> tuple[str, str]:
    """The user's home and jobterm's own folder on that machine."""
    if not remote:
        return os.path.expanduser("~"), context.store.home
    found = known_survey(context, remote) if offline else survey(context, remote)
    home = found.home if found else "/~"  # stands for a home that has never been seen
    root = os.path.join(home, expand_home(context.config.remote(remote).root, home))
    return home, os.path.normpath(root)


def known_remotes(context: Context) -> list[str]:
    """List the remotes: the config's, those that were used, and then the SSH config's hosts."""
    used = (site.remote for site in known_sites(context) if site.remote)
    path = ssh_config_path() or os.path.expanduser("~/.ssh/config")
    return list(dict.fromkeys([*context.config.remotes, *used, *_ssh_hosts(path)]))


def _ssh_hosts(path: str, depth: int = 0) -> Iterator[str]:
    with suppress(OSError), open(path, errors="replace") as config:
        for keyword, words in re.findall(_HOST_OR_INCLUDE, config.read()):
            if keyword.lower() == "host":
                yield from (name for name in words.split() if re.fullmatch(r"\w[\w.-]*", name))
            elif depth < _INCLUDE_DEPTH:
                for included in _files_named(words):
                    yield from _ssh_hosts(included, depth + 1)


def _files_named(words: str) -> Iterator[str]:
    from glob import glob

    for word in words.split():
        pattern = os.path.join(os.path.expanduser("~/.ssh"), os.path.expanduser(word.strip('"')))
        yield from sorted(glob(pattern))
