"""Machines as the launch form and the send menu spell them: `local`, `box`, `cluster/condor`."""

from collections.abc import Iterable

from jobterm.actions.view.remotes import known_remotes
from jobterm.core.job import Site
from jobterm.runner.context import Context
from jobterm.runner.sites.detect import known_backends

_LOCAL = "local"


def spelled(site: Site) -> str:
    return f"{site.remote or _LOCAL}/{site.backend}"


def remote_of(machine: str) -> str:
    remote = machine.strip().partition("/")[0]
    return "" if remote == _LOCAL else remote


def known_machines(context: Context, in_use: Iterable[str]) -> dict[str, Site | None]:
    """Each name with its site, or None if the host was never asked what it has.

    A bare name is the machine's usual backend; its others follow. No connection is opened.
    """
    found: dict[str, Site | None] = {}
    for remote in dict.fromkeys(["", *in_use, *known_remotes(context)]):
        sites = [Site(remote, backend) for backend in known_backends(context, remote)]
        found[remote or _LOCAL] = sites[0] if sites else None
        found |= {spelled(site): site for site in sites[1:]}
    return found
