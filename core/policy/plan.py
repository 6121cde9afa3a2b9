"""The one decision: which direct jobs start now, on which GPUs, and why each other job waits."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from jobterm.core.job import DIRECT, Site
from jobterm.core.machine import Machine
from jobterm.core.policy.order import Order
from jobterm.core.policy.resources import Resources
from jobterm.core.pools import member_name
from jobterm.core.rows import Ask, Row


def _met(row: Row, condition: str) -> str:
    return ""


_PROMPT = 60.0  # seconds; a scheduler that expects a longer wait has no room
BETWEEN_MEMBERS = " | "  # in the reason of a job that waits on each member of its pool


class Outlook(NamedTuple):
    """What a pool knows of one scheduler."""

    problem: str = ""
    free: Sequence[tuple[str, int, int]] = ()  # a GPU type, GPUs and CPUs, for each part of it
    waits: Mapping[str, float] = {}  # by `Row.group`: the seconds until it expects to start one


class Facts(NamedTuple):
    machine_id: str
    machines: Mapping[str, Machine | str]  # by remote; or why its jobs must wait
    unmet_condition: Callable[[Row, str], str] = _met  # what a `wait_for` still waits for
    draining: bool = False
    outlooks: Mapping[Site, Outlook] = {}


class Start(NamedTuple):
    id: int
    gpu_ids: tuple[int, ...]  # the same on each of its hosts


class Plan(NamedTuple):
    starts: list[Start]
    reasons: dict[int, str]  # for each queued job that does not start, where there is one
    sites: dict[int, Site]  # the member that each pool job starts on, or a scheduler that has room


def hosts_of(row: Row) -> list[str]:
    return list(row.hosts) or [row.remote]


def at_the_limit(row: Row) -> str:
    return f"at most {row.max_parallel} of its sweep may run at once"


def by_member(said: Mapping[Site, str]) -> str:
    lines = (f"{member_name(site, list(said))}: {why}" for site, why in said.items())
    return BETWEEN_MEMBERS.join(lines)


def plan(order: Order, facts: Facts, *, explain: bool = True) -> Plan:
    return Planner(order, facts).plan(explain=explain)


class Planner:
    """Gives out what the machines have. `core.policy.pools` goes on with what a plan leaves."""

    def __init__(self, order: Order, facts: Facts) -> None:
        self.order, self.facts = order, facts
        self._machines = {
            remote: Resources(machine)
            for remote, machine in facts.machines.items()
            if isinstance(machine, Machine)
        }
        self._running: Counter[tuple[int, int]] = Counter()  # a pool's with schedulers too
        self._queued: Counter[Site] = Counter()  # pool jobs
        self._left_pool: Counter[tuple[int, int]] = Counter()  # with a scheduler, and in no pool
        self._sites: dict[int, Site] = {}
        for row in order.active:
            if row.backend == DIRECT and row.machine == facts.machine_id:
                self._hold(row, tuple(row.gpu_ids))
            elif row.pool:
                self._running[row.batch_id, row.step] += 1
            elif row.backend != DIRECT:
                self._left_pool[row.batch_id, row.step] += 1
        for first, size in ((alike[0], len(alike)) for alike in order.alike):
            if first.backend != DIRECT and first.state == "queued" and first.pool:
                self.queue_with(first.site, first, size)
            elif first.backend != DIRECT and first.state == "queued":
                self._left_pool[first.batch_id, first.step] += size

    def plan(self, *, explain: bool) -> Plan:
        result = Plan([], {}, self._sites)
        for alike in (alike for alike in self.order.alike if alike[0].state == "queued"):
            for at, row in enumerate(alike):
                verdict = self._decide(row)
                if isinstance(verdict, str):  # what turns one away turns away those alike behind it
                    if verdict and explain:
                        result.reasons.update((each.id, verdict) for each in alike[at:])
                    break
                if not (row.pool and self._sites[row.id].scheduled):
                    result.starts.append(Start(row.id, verdict))
        return result

    def _hold(self, row: Row, gpu_ids: tuple[int, ...]) -> None:
        self._running[row.batch_id, row.step] += 1
        for host in hosts_of(row):
            if host in self._machines:
                self._machines[host].hold(row, gpu_ids)

    def queue_with(self, site: Site, row: Row, count: int = 1) -> None:
        """Count a pool's jobs that wait in a scheduler, where they may start at any moment."""
        self._running[row.batch_id, row.step] += count
        self._queued[site] += count

    def _decide(self, row: Row) -> tuple[int, ...] | str:
        if row.backend != DIRECT:
            return obstacle.reason if (obstacle := self.order.obstacle(row)) else ""
        if waiting := self.why_not_yet(row):
            return waiting
        if row.pool:
            return self._bind(row)
        chosen = self._choose(row)
        if not isinstance(chosen, str):
            self._hold(row, chosen)
        return chosen

    def why_not_yet(self, row: Row) -> str:
        """Say why a job may not start now even where there is room."""
        if obstacle := self.order.obstacle(row):
            return obstacle.reason
        if row.machine != self.facts.machine_id:
            return f"queued on {row.machine_name}, which alone can start it"
        for condition in row.conditions:
            if waiting := self.facts.unmet_condition(row, condition):
                return waiting
        if self.facts.draining:
            return "the queue is held; `jobterm release --all` lets it go on"
        step = row.batch_id, row.step
        taken = self._running[step] + (self._left_pool[step] if row.pool else 0)
        if row.max_parallel and taken >= row.max_parallel:
            return at_the_limit(row)
        return ""

    def _bind(self, row: Row) -> tuple[int, ...] | str:
        """Give a pool's job the first member with room. One that is being checked is awaited."""
        asks, said = row.asks, {}
        for ask in asks:
            if ask.ready and ask.site.scheduled and self.has_room(row, ask):
                self._sites[row.id] = ask.site
                self.queue_with(ask.site, row)
                return ()
            if not isinstance(answer := self.offer(row, ask), str):
                self._sites[row.id] = ask.site
                self._running[row.batch_id, row.step] += 1
                return answer
            said[ask.site] = answer
            if self.is_being_checked(ask):
                break
        return by_member(said) or "no member of its pool can take it; `jobterm show` says why"

    def offer(self, row: Row, ask: Ask) -> tuple[int, ...] | str:
        """Take room for a job on a member that is no scheduler, or say why it does not go there."""
        if not ask.ready:
            return "it has not answered, or not got the code, since the launch"
        if ask.site.scheduled:
            problem = self.facts.outlooks.get(ask.site, Outlook()).problem
            return problem or "it is queued there if no other has room"
        if ask.remote not in self._machines:
            return str(self.facts.machines.get(ask.remote, "being checked"))
        there = row.asking(ask)
        chosen = self._machines[ask.remote].choose(there)
        if not isinstance(chosen, str):
            self._machines[ask.remote].hold(there, chosen)
        return chosen

    def is_being_checked(self, ask: Ask) -> bool:
        return ask.ready and not ask.site.scheduled and ask.remote not in self.facts.machines

    def has_room(self, row: Row, ask: Ask) -> bool:
        """Tell whether a scheduler could start one more such job than pools have queued there."""
        outlook = self.facts.outlooks.get(ask.site, Outlook())
        room = (
            min(gpus // ask.gpus if ask.gpus else cpus, cpus // (ask.cpus or 1))
            for kind, gpus, cpus in outlook.free
            if ask.gpu_type.lower() in kind.lower()
        )
        is_prompt = not outlook.problem and outlook.waits.get(row.group, 0) < _PROMPT
        return is_prompt and max(room, default=0) > self._queued[ask.site]

    def _free_on_every_host(self, row: Row) -> tuple[int, ...]:
        free = [
            self._machines[host].gpus.available(row) for host in row.hosts if host in self._machines
        ]
        common = sorted(set.intersection(*free)) if free else []
        return tuple(common[: row.gpus]) if len(common) >= row.gpus else ()

    def _choose(self, row: Row) -> tuple[int, ...] | str:
        chosen = self._free_on_every_host(row) if row.hosts and not row.wanted_gpus else ()
        for host in hosts_of(row):
            if host not in self._machines:
                return str(
                    self.facts.machines.get(host, f"{host or 'its machine'} is being checked")
                )
            answer = self._machines[host].choose(
                row._replace(wanted_gpus=chosen) if chosen else row
            )
            if isinstance(answer, str):
                return f"{host}: {answer}" if row.hosts else answer
            chosen = answer
        return chosen
