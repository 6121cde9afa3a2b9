"""The one decision: which direct jobs start now, on which GPUs, and why each other job waits."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple

from jobterm.core.job import DIRECT
from jobterm.core.machine import Machine
from jobterm.core.policy.order import Order
from jobterm.core.policy.resources import Resources
from jobterm.core.rows import Row


def _met(row: Row, condition: str) -> str:
    return ""


class Facts(NamedTuple):
    machine_id: str
    machines: Mapping[str, Machine | str]  # by remote; or why its jobs must wait
    unmet_condition: Callable[[Row, str], str] = _met  # what a `wait_for` still waits for
    draining: bool = False


class Start(NamedTuple):
    id: int
    gpu_ids: tuple[int, ...]  # the same on each of its hosts


class Plan(NamedTuple):
    starts: list[Start]
    reasons: dict[int, str]  # for each queued job that does not start, where there is one


def hosts_of(row: Row) -> list[str]:
    return list(row.hosts) or [row.remote]


def at_the_limit(row: Row) -> str:
    return f"at most {row.max_parallel} of its sweep may run at once"


def plan(order: Order, facts: Facts, *, explain: bool = True) -> Plan:
    planner = _Planner(order, facts)
    result = Plan([], {})
    for alike in (alike for alike in order.alike if alike[0].state == "queued"):
        for at, row in enumerate(alike):
            verdict = planner.decide(row)
            if isinstance(verdict, str):  # what turns one away turns away those alike behind it
                if verdict and explain:
                    result.reasons.update((each.id, verdict) for each in alike[at:])
                break
            result.starts.append(Start(row.id, verdict))
    return result


class _Planner:
    def __init__(self, order: Order, facts: Facts) -> None:
        self._order, self._facts = order, facts
        self._machines = {
            remote: Resources(machine)
            for remote, machine in facts.machines.items()
            if isinstance(machine, Machine)
        }
        self._running: Counter[tuple[int, int]] = Counter()
        for row in order.active:
            if row.backend == DIRECT and row.machine == facts.machine_id:
                self._hold(row, tuple(row.gpu_ids))

    def _hold(self, row: Row, gpu_ids: tuple[int, ...]) -> None:
        self._running[row.batch_id, row.step] += 1
        for host in hosts_of(row):
            if host in self._machines:
                self._machines[host].hold(row, gpu_ids)

    def decide(self, row: Row) -> tuple[int, ...] | str:
        if obstacle := self._order.obstacle(row):
            return obstacle.reason
        if row.backend != DIRECT:
            return ""
        if row.machine != self._facts.machine_id:
            return f"queued on {row.machine_name}, which alone can start it"
        for condition in row.conditions:
            if waiting := self._facts.unmet_condition(row, condition):
                return waiting
        if self._facts.draining:
            return "the queue is held; `jobterm release --all` lets it go on"
        if row.max_parallel and self._running[row.batch_id, row.step] >= row.max_parallel:
            return at_the_limit(row)
        chosen = self._choose(row)
        if not isinstance(chosen, str):
            self._hold(row, chosen)
        return chosen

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
                    self._facts.machines.get(host, f"{host or 'its machine'} is being checked")
                )
            answer = self._machines[host].choose(
                row._replace(wanted_gpus=chosen) if chosen else row
            )
            if isinstance(answer, str):
                return f"{host}: {answer}" if row.hosts else answer
            chosen = answer
        return chosen
