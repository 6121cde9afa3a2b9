"""The graph's edges as Slurm's dependencies, and an order of sbatch calls that can name them."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from jobterm.backends.scheduler.calls import Part, deferred
from jobterm.backends.scheduler.listing import DROPPED
from jobterm.backends.slurm.fields import base_of
from jobterm.core.graph import Graph
from jobterm.core.job import LIVE, SUCCEEDED, Job
from jobterm.core.observation import Observation

_MOST_IDS = 4000  # that fit in one argument


class Call(NamedTuple):
    """A part and its dependencies: Slurm ids, or `$id_NAME` for a part submitted just before."""

    part: Part
    afterok: Sequence[str]
    afterany: Sequence[str]
    followers: Sequence[str]


class Plan(NamedTuple):
    calls: list[Call]
    kept: dict[int, Observation]  # jobs that are not submitted now


def with_slurm(job: Job) -> bool:
    return job.state in LIVE and bool(job.attempt.scheduler_id) and job.holder != "dependency"


def dependencies(graph: Graph[Job], job: Job) -> tuple[list[Job], list[Job], list[Job]]:
    """List the jobs for `afterok`, those for `afterany`, and those that must wait for this one.

    Slurm cannot heed a failure without waiting, so it is told only of jobs that are ahead.
    """
    edges = graph.edges(job)
    ahead = set(edges.end)
    stopping = {
        other.id: other
        for other in (graph.jobs[each] for each in edges.not_fail)
        if (other.id in ahead or other.state not in LIVE)
        and other.state != "cancelled"
        and other.holder != "dependency"
    }
    return (
        [*(graph.jobs[each] for each in edges.succeed), *stopping.values()],
        [graph.jobs[each] for each in edges.end if each not in stopping],
        [graph.jobs[each] for each in edges.apart if each not in ahead],
    )


def make_plan(parts: Sequence[Part], peers: Sequence[Job]) -> Plan:
    planner = _Planner(parts, peers)
    waiting = list(parts)
    while waiting:
        later = [part for part in waiting if not planner.place(part)]
        if len(later) == len(waiting):
            for part in later:
                planner.keep(part, deferred("Slurm", "a job that it waits for is not there yet"))
            break
        waiting = later
    return planner.plan


def slurm_ids(jobs: Sequence[Job], known: Sequence[Job] = ()) -> list[str]:
    """Name jobs to Slurm, by their array's id if its other tasks, in `known`, have succeeded."""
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
        jobs = (*peers, *(job for part in parts for job in part.jobs))
        self._graph = Graph({job.id: job for job in jobs})
        self._placed: set[str] = set()
        self._lanes: dict[tuple[int, int], list[Part]] = {}  # by batch and step

    def keep(self, part: Part, why: Observation) -> None:
        self.plan.kept.update(dict.fromkeys((job.id for job in part.jobs), why))

    def place(self, part: Part) -> bool:
        """Give a part its call. False while something that it waits for has no place itself."""
        succeed, end, later = dependencies(self._graph, part.lead)
        if any(map(self._is_broken, succeed)):
            self.keep(part, DROPPED)
            return True
        later = list(filter(with_slurm, later))
        if self._share_a_lock(later):
            end, later = end + later, []
        needed = [job for job in succeed if job.state in LIVE]
        ended = [job for job in end if job.state in LIVE and not self._is_broken(job)]
        if not all(self._is_there(job) for job in (*needed, *ended)):
            return False
        afterok = self._references(needed, succeed)
        afterany = self._in_order(part, ended, end) + self._throttle(part)
        if len(afterok) + len(afterany) > _MOST_IDS:
            return False
        self.plan.calls.append(Call(part, afterok, list(dict.fromkeys(afterany)), _arrays(later)))
        self._placed.add(part.name)
        self._lanes.setdefault((part.lead.batch_id, part.lead.step), []).append(part)
        return True

    def _share_a_lock(self, later: Sequence[Job]) -> bool:
        """Tell whether a new job shares a lock with these, as Slurm grants it oldest first."""
        locks = {(job.batch_id, job.spec.lock) for job in later if job.spec.lock}
        new = (job for job in self._graph.waiting if not with_slurm(job)) if locks else ()
        return any((job.batch_id, job.spec.lock) in locks for job in new)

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

    def _in_order(self, part: Part, ended: Sequence[Job], known: Sequence[Job]) -> list[str]:
        """Name every step ahead: with only the last, cancelling it would start this one."""
        same_batch = [job for job in ended if job.batch_id == part.lead.batch_id]
        others = [job for job in ended if job.batch_id != part.lead.batch_id]
        steps = [
            base_of(each) if each[0] != "$" else each for each in self._references(same_batch, ())
        ]
        return steps + self._references(others, known)

    def _throttle(self, part: Part) -> list[str]:
        """Make the parts of a step take turns, since `%N` counts within one array."""
        limit = part.lead.spec.max_parallel
        if not limit or part.lead.spec.lock:
            return []
        step = part.lead.batch_id, part.lead.step
        siblings = [job for job in self._graph.jobs.values() if (job.batch_id, job.step) == step]
        live = [job for job in siblings if job.id not in self._part_of and with_slurm(job)]
        if len(live) + sum(job.id in self._part_of for job in siblings) <= limit:
            return []
        before = self._lanes.get(step, [])
        if all(len(each.jobs) == 1 for each in (*before, part)):
            before = before[len(before) % limit :: limit]
        return [*_arrays(live), *(f"$id_{each.name}" for each in before)]


def _arrays(jobs: Sequence[Job]) -> list[str]:
    return list(dict.fromkeys(base_of(job.attempt.scheduler_id) for job in jobs))
