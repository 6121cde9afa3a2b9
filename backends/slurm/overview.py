"""The whole cluster: its partitions, nodes and reservations, my accounts, and everyone's jobs."""

import re
from collections.abc import Iterator, Sequence

from jobterm.backends.scheduler.listing import foreign_job
from jobterm.backends.scheduler.session import Sections, Session
from jobterm.backends.script.sh_files import shell_file
from jobterm.backends.slurm import fields, states
from jobterm.backends.slurm.capacity import takes_jobs
from jobterm.core import cluster
from jobterm.core.cluster import Account, Cluster, Demand, Node, Partition, Reservation
from jobterm.core.job import Job, Site
from jobterm.core.observation import Observation
from jobterm.core.spec import Spec

_LIMITS = ("time", "running", "queued", "resources")
_PRIVATE = {
    "jobs": "other people's jobs",
    "nodes": "its nodes",
    "partitions": "its partitions",
    "reservations": "reservations",
}
_EVERYONE = "JobArrayID UserName State Partition tres-alloc StartTime NodeList Reason Name"


def overview(session: Session) -> Cluster:
    script = shell_file("checkup", __file__) + shell_file("overview", __file__)
    return parse_overview(session.ask(script, "ask Slurm"))


def parse_overview(answer: Sections) -> Cluster:
    nodes, queue = _nodes(answer["nodes"]), list(_queue(answer["queue"]))
    members: dict[str, list[Node]] = {}
    for node in nodes:
        for name in node.partitions:
            members.setdefault(name, []).append(node)
    partitions = {
        name: Partition(
            name.removesuffix("*"), state.lower(), name.endswith("*"), fields.duration(limit)
        )
        for name, state, limit in fields.cut(answer["partitions"], 3)
    }
    private = [_PRIVATE[word] for word in answer["private"].strip().split(",") if word in _PRIVATE]
    listed = " and ".join(filter(None, (", ".join(private[:-1]), *private[-1:])))
    hidden = [f"This site hides {listed}."] if private else []
    if not answer["qos"].strip():
        hidden.append("Slurm's accounting does not answer here, so accounts are not shown.")
    return Cluster(
        [cluster.summed(each, members.get(each.name, []), queue) for each in partitions.values()],
        nodes,
        _accounts(answer),
        list(_reservations(answer["reservations"])),
        cluster.users_of(queue),
        hidden,
    )


def _nodes(text: str) -> list[Node]:
    nodes: dict[str, Node] = {}
    for name, partition, state, cpus, gres, used, reason in fields.cut(text, 7):
        if known := nodes.get(name):
            nodes[name] = known._replace(partitions=[*known.partitions, partition])
            continue
        idle, total = fields.idle_and_total(cpus)
        is_open, gpus, busy = takes_jobs(state), fields.gpus(gres), fields.gpus(used)
        free = {k: max(0, n - busy.get(k, busy.get("", 0))) * is_open for k, n in gpus.items()}
        why = "" if is_open else state if reason in ("none", "") else reason
        nodes[name] = Node(name, state, why, [partition], idle * is_open, total, free, gpus)
    return list(nodes.values())


def _queue(text: str) -> Iterator[Demand]:
    for counted, state, partitions, tres, per_node in fields.cut(text, 5):
        jobs, _, user = counted.partition(" ")
        cpus = fields.whole(fields.tres(tres).get("cpu", ""))
        gpus = fields.gpus(tres) or fields.gpus(per_node)
        yield Demand(fields.whole(jobs), user, state != "PD", partitions.split(","), cpus, gpus)


def _accounts(answer: Sections) -> list[Account]:
    by_qos = {name: _limits(rest) for name, *rest in fields.cut(answer["qos"], 5)}
    shares = {name: share for name, share in fields.cut(answer["shares"], 2) if share[:1].isdigit()}
    accounts = {
        name: Account(
            name,
            float(shares[name]) if name in shares else None,
            _limits(rest),
            {each: by_qos.get(each, {}) for each in qos.split(",") if each},
        )
        for name, qos, *rest in fields.cut(answer["associations"], 6)
    }
    return list(accounts.values())


def _limits(cells: Sequence[str]) -> dict[str, str]:
    return {name: cell for name, cell in zip(_LIMITS, cells, strict=True) if cell}


def _reservations(text: str) -> Iterator[Reservation]:
    for line in text.splitlines():
        said = {name: fields.given(value) for name, value in re.findall(r"(\w+)=(\S*)", line)}
        if name := said.get("ReservationName"):
            start, end = (fields.moment(said.get(key, "")) for key in ("StartTime", "EndTime"))
            yield Reservation(name, start, end, said.get("Nodes", ""), said.get("Flags", ""))


def everyones_jobs(session: Session, site: Site) -> list[tuple[str, Job]]:
    layout = ":|,".join(_EVERYONE.split()) + ":"
    script = f"section queue; ask squeue --noheader --all --Format='{layout}' || exit 1"
    jobs = []
    for cells in fields.cut(session.ask(script, "ask Slurm")["queue"], len(_EVERYONE.split())):
        key, user, word, partition, tres, start, nodes, reason, name = cells
        state = states.verdict(word).state
        seen = Observation(state, host=fields.first_host(nodes), started=fields.moment(start))
        if state == "queued":
            seen = Observation(state, states.plain_reason(reason))
        spec = Spec(gpus=sum(fields.gpus(tres).values()) or None, slurm={"partition": partition})
        jobs.append((user, foreign_job(site, key, seen, name=name, spec=spec)))
    return jobs
