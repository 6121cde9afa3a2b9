"""What is free and allowed on a cluster or a machine, and who is using it."""

from typing import Any

from jobterm.actions.view.cluster import overview, tables
from jobterm.backends.registry import site_title
from jobterm.cli.call import Call
from jobterm.cli.parser import Parser
from jobterm.cli.terminal import print_json, print_lines, say
from jobterm.core.job import HERE

EXAMPLE = "jobterm cluster --remote cluster"
_LISTS = ("partitions", "nodes", "accounts", "reservations", "users")


def configure(parser: Parser) -> None:
    parser.takes_json()


def run(call: Call) -> None:
    if not call.args.remote and (usual := call.context.config.default_remote):
        call.args.remote = [usual]
    sites = call.sites() or [HERE]
    lists: dict[str, list[dict[str, Any]]] = {name: [] for name in _LISTS}
    for site in sites:
        found = overview(call.context, site)
        where = {"remote": site.remote or None, "backend": site.backend}
        for name, objects in lists.items():
            objects += [each._asdict() | where for each in getattr(found, name)]
        if not call.args.json:
            print_lines([f"{site_title(site)}:"] * (len(sites) > 1))
            print_lines(line for table in tables(found) for line in (*table, ""))
        for line in found.hidden:
            say(line)
    if call.args.json:
        print_json(lists)
