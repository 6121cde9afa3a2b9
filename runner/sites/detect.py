"""What a remote has: its schedulers, and the user's home."""

import os
from typing import NamedTuple

from jobterm.backends.registry import backend_title, scheduler_of
from jobterm.core import clock
from jobterm.core.errors import BadInput
from jobterm.core.job import DIRECT, Site, machine_title
from jobterm.core.resolve import expand_home
from jobterm.core.schedulers import all_schedulers
from jobterm.runner.context import Context

_TRUSTED_FOR = 86400
_NO_SCHEDULER_HERE = "add --remote with the cluster's name, or run it here with `jobterm run`"


class Survey(NamedTuple):
    home: str
    schedulers: list[str]
    when: float = 0.0


def known_survey(context: Context, remote: str) -> Survey | None:
    """The last answer, however old. It opens no connection."""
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
    answer = checked(context.transport(remote), tests + "echo :; pwd", "look for a scheduler")
    names, _, home = os.fsdecode(answer).partition(":\n")
    known = Survey(home.removesuffix("\n"), names.split(), clock.now())
    context.cache.put("surveys", _name(context, remote), known)
    return known


def _name(context: Context, remote: str) -> str:
    return f"{remote} {context.config.remote(remote).host}"


def configured_backend(context: Context, remote: str) -> str:
    return context.config.remote(remote).backend if remote else context.config.local.backend


def known_backends(context: Context, remote: str) -> list[str]:
    """The usual one first; none if the host was never asked. It opens no connection."""
    seen = known_survey(context, remote) if remote else survey(context, remote)
    usual = configured_backend(context, remote)
    if not (usual or seen):
        return []
    schedulers = seen.schedulers if seen else []
    return list(dict.fromkeys(filter(None, [usual, *schedulers, DIRECT])))


def site_for(context: Context, remote: str, backend: str = "") -> Site:
    """Where a job goes. Refuses a scheduler that the machine does not have."""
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
    """Only a fresh answer may say no, since it could have been installed since the last."""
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
