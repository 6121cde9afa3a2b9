"""A cluster at a glance. The field names are those of `jobterm cluster --json`."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple


class Node(NamedTuple):
    name: str
    state: str = ""
    reason: str = ""  # why it takes no jobs
    partitions: Sequence[str] = ()
    cpus_free: int = 0
    cpus_total: int = 0
    gpus_free: Mapping[str, int] = {}  # by type
    gpus_total: Mapping[str, int] = {}


class Partition(NamedTuple):
    name: str
    state: str = "up"
    default: bool = False
    time_limit: float | None = None
    nodes: int = 0
    cpus_free: int = 0
    cpus_total: int = 0
    gpus_free: Mapping[str, int] = {}
    gpus_total: Mapping[str, int] = {}
    jobs_waiting: int = 0
    gpus_waiting: Mapping[str, int] = {}  # those of any type are under ""


class Account(NamedTuple):
    name: str
    fair_share: float | None = None
    limits: Mapping[str, str] = {}
    qos: Mapping[str, Mapping[str, str]] = {}  # the limits of each


class Reservation(NamedTuple):
    name: str
    start: float | None = None
    end: float | None = None
    nodes: str = ""
    flags: str = ""


class User(NamedTuple):
    name: str
    running: int = 0
    waiting: int = 0
    cpus: int = 0  # in use
    gpus: int = 0


class Cluster(NamedTuple):
    partitions: Sequence[Partition] = ()
    nodes: Sequence[Node] = ()
    accounts: Sequence[Account] = ()
    reservations: Sequence[Reservation] = ()
    users: Sequence[User] = ()
    hidden: Sequence[str] = ()  # a line for each thing that the site does not tell


class Demand(NamedTuple):
    """What some alike jobs of one user hold, or wait for."""

    jobs: int
    user: str
    is_running: bool
    partitions: Sequence[str]
    cpus: int  # of each
    gpus: Mapping[str, int]


def summed(partition: Partition, nodes: Sequence[Node], queue: Iterable[Demand]) -> Partition:
    """Fill in a partition from its nodes, and from the jobs that wait for it."""
    waiting = [each for each in queue if not each.is_running and partition.name in each.partitions]
    is_open = partition.state == "up"
    return partition._replace(
        nodes=len(nodes),
        cpus_free=sum(node.cpus_free for node in nodes) * is_open,
        cpus_total=sum(node.cpus_total for node in nodes),
        gpus_free=_total((node.gpus_free, is_open) for node in nodes),
        gpus_total=_total((node.gpus_total, 1) for node in nodes),
        jobs_waiting=sum(each.jobs for each in waiting),
        gpus_waiting=_total((each.gpus, each.jobs) for each in waiting),
    )


def _total(counts: Iterable[tuple[Mapping[str, int], int]]) -> dict[str, int]:
    total = Counter[str]()
    for gpus, times in counts:
        for kind, count in gpus.items():
            total[kind] += count * times
    return dict(total)


def users_of(queue: Iterable[Demand]) -> list[User]:
    """Add up each user's jobs, the largest user first."""
    totals: dict[str, Counter[str]] = {}
    for each in queue:
        total = totals.setdefault(each.user, Counter())
        if each.is_running:
            gpus = sum(each.gpus.values())
            total.update(running=each.jobs, cpus=each.jobs * each.cpus, gpus=each.jobs * gpus)
        else:
            total.update(waiting=each.jobs)
    users = (User(name, **total) for name, total in totals.items())
    return sorted(users, key=lambda user: (-user.gpus, -user.cpus, -user.waiting, user.name))
