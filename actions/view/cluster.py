"""A site at a glance, for `jobterm cluster` and its screen."""

from collections.abc import Iterator, Mapping, Sequence

from jobterm.backends.base import capabilities
from jobterm.core import clock, cluster
from jobterm.core.cluster import Account, Cluster, Node, Partition, User
from jobterm.core.job import Site, machine_title
from jobterm.core.machine import Machine
from jobterm.core.policy.gpus import occupants, outside_use
from jobterm.core.policy.resources import cpus_of
from jobterm.core.rows import Row
from jobterm.core.text import aligned, one_line
from jobterm.core.units import short_moment, spell_duration
from jobterm.runner.context import Context
from jobterm.runner.gpus import capacity
from jobterm.runner.live_jobs import live_table

_MOST_LINES = 15
Cells = Sequence[str]


def overview(context: Context, site: Site) -> Cluster:
    if capabilities(site).own_queue:
        return context.queue_backend(site).overview()
    machine = capacity(context, site)
    rows = live_table(context).rows.values()
    own = [row for row in rows if row.site == site and row.machine == context.machine_id]
    return _of_machine(site, machine, own) if isinstance(machine, Machine) else Cluster()


def _of_machine(site: Site, machine: Machine, rows: Sequence[Row]) -> Cluster:
    """Describe a machine without a scheduler as a cluster of one node."""
    name = machine.name or machine_title(site.remote)
    queue = [
        cluster.Demand(1, "you", bool(row.started), [name], cpus_of(row), {"": row.gpus})
        for row in rows
        if row.state in ("queued", "running", "paused")
    ]
    taken = {number for row in rows if not row.ended for number in row.gpu_ids}
    ids, others = {row.id for row in rows}, dict[str, set[int]]()
    free, total = dict[str, int](), dict[str, int]()
    for gpu in machine.gpus:
        is_free = gpu.number not in taken and not outside_use(gpu, machine)
        free[gpu.name] = free.get(gpu.name, 0) + is_free
        total[gpu.name] = total.get(gpu.name, 0) + 1
        for process in (each for each in occupants(gpu, machine) if each.job not in ids):
            others.setdefault(process.user or "someone", set()).add(gpu.number)
    cpus = max(0, machine.cpus - sum(each.cpus for each in queue if each.is_running))
    node = Node(name, "up", machine.disk_problem, [name], cpus, machine.cpus, free, total)
    users = [*cluster.users_of(queue), *(User(n, gpus=len(held)) for n, held in others.items())]
    return Cluster([cluster.summed(Partition(name), [node], queue)], [node], users=users)


def tables(found: Cluster) -> list[list[str]]:
    """Lay out a cluster as tables, each with its headings first."""
    parts = (_partitions, _closed_nodes, _reservations, _accounts, _users)
    cells = ([list(map(one_line, line)) for line in part(found)] for part in parts)
    return [aligned(each) for each in cells if len(each) > 1]


def _partitions(found: Cluster) -> Iterator[Cells]:
    yield "PARTITION", "LIMIT", "NODES", "FREE CPUS", "FREE GPUS", "WAITING"
    for each in found.partitions:
        marks = ["default"] * each.default + [each.state] * (each.state != "up")
        kinds = [
            f"{each.gpus_free.get(kind, 0):,} of {total:,} {kind}".strip()
            for kind, total in each.gpus_total.items()
        ]
        yield (
            each.name + (f" ({', '.join(marks)})" if marks else ""),
            spell_duration(each.time_limit) if each.time_limit else "",
            f"{each.nodes:,}" if each.nodes else "",
            f"{each.cpus_free:,} of {each.cpus_total:,}" if each.nodes else "",
            kinds[0] if kinds else "",
            _waiting(each),
        )
        yield from (("", "", "", "", kind, "") for kind in kinds[1:])


def _waiting(partition: Partition) -> str:
    if not (jobs := partition.jobs_waiting):
        return ""
    wanted = partition.gpus_waiting.items()
    gpus = [f"{n:,} {kind or 'GPU' + 's' * (n > 1)}" for kind, n in wanted if n]
    return f"{jobs:,} job{'s' * (jobs > 1)}" + (f", for {', '.join(gpus)}" if gpus else "")


def _closed_nodes(found: Cluster) -> Iterator[Cells]:
    yield "NODES OUT", "STATE", "WHY"
    alike: dict[tuple[str, str], list[str]] = {}
    for node in (node for node in found.nodes if node.reason):
        alike.setdefault((node.state, node.reason), []).append(node.name)
    for why, names in sorted(alike.items(), key=lambda item: -len(item[1]))[:_MOST_LINES]:
        yield ", ".join(names[:2]) + (f" and {len(names) - 2:,} more" if names[2:] else ""), *why
    yield from _left_out(len(alike), 3)


def _reservations(found: Cluster) -> Iterator[Cells]:
    yield "RESERVATION", "FROM", "TO", "NODES", "FLAGS"
    for each in found.reservations:
        times = (short_moment(at, clock.now()) if at else "" for at in (each.start, each.end))
        yield each.name, *times, each.nodes[:40], each.flags


def _accounts(found: Cluster) -> Iterator[Cells]:
    yield "ACCOUNT", "FAIR SHARE", "QOS", "AT MOST"
    for account in found.accounts:
        first: Cells = (account.name, _share(account))
        for name, limits in (account.qos or {"": {}}).items():
            yield *first, name, _limits({**account.limits, **limits})
            first = ("", "")


def _share(account: Account) -> str:
    return "" if account.fair_share is None else f"{account.fair_share:.2f}"


def _limits(limits: Mapping[str, str]) -> str:
    counted = ("running", "queued")
    return ", ".join(f"{n} {name}" if name in counted else n for name, n in limits.items())


def _users(found: Cluster) -> Iterator[Cells]:
    yield "USER", "RUNNING", "WAITING", "CPUS", "GPUS"
    for name, *counts in found.users[:_MOST_LINES]:
        yield str(name), *(f"{count:,}" for count in counts)
    yield from _left_out(len(found.users), 5)


def _left_out(count: int, columns: int) -> list[Cells]:
    more = count - _MOST_LINES
    return [[f"… {more:,} more", *[""] * (columns - 1)]] if more > 0 else []
