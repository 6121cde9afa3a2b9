"""The order of the sbatch calls, and what each waits for."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from jobterm.backends.scheduler.verdicts import DROPPED
from jobterm.backends.slurm.fields import base_of
from jobterm.backends.slurm.ledger import deferred
from jobterm.backends.slurm.order import Order, Step, Wants, step_of, with_slurm
from jobterm.backends.slurm.parts import Part
from jobterm.core.job import LIVE, SUCCEEDED, Job
from jobterm.core.observation import Observation

_MOST_IDS = 4000  # that fit in one argument


class Call(NamedTuple):
    """Waits are Slurm ids, or `$id_NAME` for a part that the same script submits first."""

    part: Part
    afterok: Sequence[str]
    afterany: Sequence[str]
    followers: Sequence[str]


class Plan(NamedTuple):
    calls: list[Call]
    kept: dict[int, Observation]  # jobs that are not submitted now


def make_plan(parts: Sequence[Part], peers: Sequence[Job]) -> Plan:
    planner = _Planner(parts, peers)
    waiting = list(parts)
    while waiting:
        later = [part for part in waiting if not planner.place(part)]
        if len(later) == len(waiting):
            for part in later:
                planner.keep(part, deferred("a job that it waits for is not there yet"))
            break
        waiting = later
    return planner.plan


def slurm_ids(jobs: Sequence[Job], known: Sequence[Job] = ()) -> list[str]:
    """An array's id replaces those of its tasks if the others, in `known`, have succeeded."""
    ids = list(dict.fromkeys(job.attempt.scheduler_id for job in jobs))
    harmless = {job.attempt.scheduler_id for job in known if job.state in SUCCEEDED}
    counts = Counter(base_of(each) for each in harmless.union(ids))
    sizes = {base_of(job.attempt.scheduler_id): job.attempt.handle.get("size") for job in jobs}
    whole = {base for base, size in sizes.items() if size == str(counts[base])}
    return list(dict.fromkeys(base_of(each) if base_of(each) in whole else each for each in ids))


class _Planner:
    def __init__(self, parts: Sequence[Part], peers: Sequence[Job]) -> None:
        self.plan = Plan([], {})
        self._part_of = {job.id: part for part in parts for job in part.jobs}
        self._order = Order([*peers, *(job for part in parts for job in part.jobs)])
        self._placed: set[str] = set()
        self._lanes: dict[Step, list[Part]] = {}

    def keep(self, part: Part, why: Observation) -> None:
        self.plan.kept.update(dict.fromkeys((job.id for job in part.jobs), why))

    def place(self, part: Part) -> bool:
        """False while something that it waits for has no place itself."""
        wants = self._order.wants(part.lead)
        if any(self._is_broken(job) for job in wants.succeeded):
            self.keep(part, DROPPED)
            return True
        needed = [job for job in wants.succeeded if job.state in LIVE]
        ended = [job for job in wants.ended if job.state in LIVE and not self._is_broken(job)]
        if not all(self._is_there(job) for job in (*needed, *ended)):
            return False
        afterok = self._references(needed, wants.succeeded)
        afterany = self._in_order(part, wants, ended) + self._throttle(part)
        if len(afterok) + len(afterany) > _MOST_IDS:
            return False
        followers = dict.fromkeys(base_of(job.attempt.scheduler_id) for job in wants.followers)
        self.plan.calls.append(Call(part, afterok, list(dict.fromkeys(afterany)), list(followers)))
        self._placed.add(part.name)
        self._lanes.setdefault(step_of(part.lead), []).append(part)
        return True

    def _is_broken(self, job: Job) -> bool:
        if job.id in self._part_of:
            return self.plan.kept.get(job.id) is DROPPED
        return job.holder == "dependency" or job.state not in (*LIVE, *SUCCEEDED)

    def _is_there(self, job: Job) -> bool:
        part = self._part_of.get(job.id)
        return part.name in self._placed if part else with_slurm(job)

    def _references(self, jobs: Sequence[Job], known: Sequence[Job]) -> list[str]:
        new = dict.fromkeys(self._part_of[job.id].name for job in jobs if job.id in self._part_of)
        old = [job for job in jobs if job.id not in self._part_of]
        return [f"$id_{name}" for name in new] + slurm_ids(old, known)

    def _in_order(self, part: Part, wants: Wants, ended: Sequence[Job]) -> list[str]:
        """Every earlier step is named: with only the last, cancelling it would start this one."""
        same_batch = [job for job in ended if job.batch_id == part.lead.batch_id]
        others = [job for job in ended if job.batch_id != part.lead.batch_id]
        steps = [
            base_of(each) if each[0] != "$" else each for each in self._references(same_batch, ())
        ]
        return steps + self._references(others, wants.ended)

    def _throttle(self, part: Part) -> list[str]:
        """`%N` counts within one array, so the parts of a step take turns."""
        limit = part.lead.spec.max_parallel
        if not limit or part.lead.spec.lock:
            return []
        siblings = self._order.siblings(part.lead)
        live = [job for job in siblings if job.id not in self._part_of and with_slurm(job)]
        if len(live) + sum(job.id in self._part_of for job in siblings) <= limit:
            return []
        before = self._lanes.get(step_of(part.lead), [])
        if all(len(each.jobs) == 1 for each in (*before, part)):
            before = before[len(before) % limit :: limit]
        old = dict.fromkeys(base_of(job.attempt.scheduler_id) for job in live)
        return [*old, *(f"$id_{each.name}" for each in before)]
