"""This machine's GPUs and who is on each; with --remote, what is free there."""

from collections.abc import Iterator, Sequence
from typing import Any

from jobterm.backends.registry import site_title
from jobterm.cli.call import Call
from jobterm.cli.parser import Parser
from jobterm.cli.terminal import print_json, print_lines, say
from jobterm.core.job import HERE, Site
from jobterm.core.machine import Gpu, Machine
from jobterm.core.policy.gpus import occupants, outside_use
from jobterm.core.rows import Row
from jobterm.core.secrets import masked_text
from jobterm.core.text import aligned, one_line
from jobterm.core.units import short_size
from jobterm.runner.gpus import Capacity, capacity

EXAMPLE = "jobterm gpus --remote cluster"


def configure(parser: Parser) -> None:
    parser.takes_json()


def run(call: Call) -> None:
    sites, objects = call.sites() or [HERE], list[dict[str, Any]]()
    call.view.refresh()
    own = [row for row in call.view.order.active if row.machine == call.context.machine_id]
    for site in sites:
        found = capacity(call.context, site)
        ours = [row for row in own if row.site == site or site.remote in row.hosts]
        if isinstance(found, Machine) and not found.gpus:
            say(f"No GPU on {site_title(site)}: {found.gpu_problem or 'it has none'}.")
        elif not found:
            say(f"{site_title(site)} shows no nodes: it may keep them private.")
        elif call.args.json:
            objects += _objects(site, found, ours)
        else:
            lines = _gpu_lines(found, ours) if isinstance(found, Machine) else _offer_lines(found)
            print_lines([f"{site_title(site)}:"] * (len(sites) > 1) + aligned(list(lines)))
    if call.args.json:
        print_json(objects)


def _objects(
    site: Site, found: Machine | Sequence[Capacity], ours: Sequence[Row]
) -> list[dict[str, Any]]:
    where = {"remote": site.remote or None, "backend": site.backend}
    if not isinstance(found, Machine):
        return [offer._asdict() | where for offer in found]
    return [
        {
            "index": gpu.number,
            "name": gpu.name,
            "free": not (_holders(gpu, ours) or outside_use(gpu, found)),
            "jobs": [row.id for row in _holders(gpu, ours)],
            "utilization": gpu.utilization,
            "memory_used": gpu.memory_used,
            "memory_total": gpu.memory_total,
            "temperature": gpu.temperature,
            "power": gpu.power,
            "processes": [
                {
                    "pid": p.pid,
                    "user": p.user,
                    "command": masked_text(p.command),
                    "memory": p.memory,
                }
                for p in gpu.processes
            ],
            "error": gpu.error or None,
            **where,
        }
        for gpu in found.gpus
    ]


def _holders(gpu: Gpu, ours: Sequence[Row]) -> list[Row]:
    return [row for row in ours if gpu.number in row.gpu_ids]


def _gpu_lines(machine: Machine, ours: Sequence[Row]) -> Iterator[Sequence[str]]:
    yield "GPU", "NAME", "USE", "MEMORY", "TEMP", "POWER", "USED BY"
    for gpu in machine.gpus:
        holders = _holders(gpu, ours)
        ids = {row.id for row in holders}
        users = [f"{row.id} {row.label}" for row in holders] + [
            f"{p.user or f'pid {p.pid}'}: {masked_text(p.command)[:60]}".removesuffix(": ")
            for p in occupants(gpu, machine)
            if p.job not in ids
        ]
        used, total = gpu.memory_used, gpu.memory_total
        yield (
            str(gpu.number),
            one_line(gpu.name),
            _figure(gpu.utilization, "%"),
            f"{short_size(used or 0)}/{short_size(total)}" if total else "-",
            _figure(gpu.temperature, "°C"),
            _figure(gpu.power, "W"),
            one_line("; ".join(users) or outside_use(gpu, machine) or "free"),
        )


def _figure(value: int | None, unit: str) -> str:
    return "-" if value is None else f"{value}{unit}"


def _offer_lines(offers: Sequence[Capacity]) -> Iterator[Sequence[str]]:
    yield "WHERE", "GPU TYPE", "FREE GPUS", "FREE CPUS", "NOTE"
    for offer in offers:
        gpus = f"{offer.gpus_free} of {offer.gpus_total}" if offer.gpus_total else "-"
        cpus = f"{offer.cpus_free} of {offer.cpus_total}" if offer.cpus_total else "-"
        yield one_line(offer.name), one_line(offer.gpu_type), gpus, cpus, one_line(offer.note)
