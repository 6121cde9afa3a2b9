"""Who waits for whom: the only code that turns order, `after` and failures into edges.

Edges join jobs. They stay few in two ways: a job names whole sets, such as a step's points, and
jobs with one `edge_key` have the same edges, so only one of them is asked.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from jobterm.core.errors import BadInput
from jobterm.core.job import ACTIVE, LIVE, UNSUCCESSFUL, WAITING, Job
from jobterm.core.rows import Row

if TYPE_CHECKING:
    from jobterm.core.files.sweep import Step

J = TypeVar("J", bound=Job | Row)
Exactly = TypeVar("Exactly", Job, Row)
JobSet = int | tuple[int, int]  # one job by its id, or a step's jobs by batch id and step number
Ids = tuple[int, ...]

_ENDINGS = {"failed": "failed", "cancelled": "was cancelled", "lost": "was lost"}
_ORDER = ("in_sequence", "stop_on_failure", "after_steps", "after_ids", "behind_ids")
edge_key = attrgetter("batch_id", "step", *_ORDER)


# What one job says by itself


def needs(job: Job | Row) -> Sequence[JobSet]:
    """Name the sets whose jobs must all succeed before this one starts."""
    if not job.after_steps:
        return job.after_ids
    return [*[(job.batch_id, step) for step in job.after_steps], *job.after_ids]


def _sets_of(job: Job | Row) -> tuple[JobSet, ...]:
    return job.id, (job.batch_id, job.step)


def named_ids(job: Job | Row) -> Ids:
    """List the jobs that it waits for by id, which may be outside its batch."""
    return (*job.after_ids, *job.behind_ids)


def has_edges(job: Job | Row) -> bool:
    """Tell whether another job can keep this one from starting."""
    stated = job.after_steps or job.after_ids or job.behind_ids
    return bool(job.in_sequence or job.stop_on_failure or stated)


def takes_turns(job: Job | Row) -> bool:
    """Tell whether the steps of its batch run one at a time."""
    return job.in_sequence


def stops_without_waiting(job: Job) -> bool:
    """Tell whether it is held by the failure of a step that it may run beside."""
    return job.stop_on_failure and job.step > 0 and not job.in_sequence


def past_failures(job: Exactly) -> Exactly:
    """Let a job go on although its batch has stopped. What it comes `after` still counts."""
    return job._replace(stop_on_failure=False)


def without_edges(job: Job) -> Job:
    """Let a job wait for no other, as when jobterm itself has seen that its turn has come."""
    return job._replace(**{name: Job._field_defaults[name] for name in _ORDER})


def edges_by_id(job: Job, stand_ins: Mapping[int, Sequence[int]]) -> tuple[Ids, Ids]:
    """Find which must succeed first, and which must end, of another launch's jobs by step."""
    after = {other for step in job.after_steps for other in stand_ins.get(step, ())}
    earlier = {other for step, ids in stand_ins.items() if step < job.step for other in ids}
    after |= earlier if job.stop_on_failure else set()
    end = {other for step in job.ended_steps for other in stand_ins.get(step, ())}
    return tuple(sorted(after)), tuple(sorted((end | earlier if job.in_sequence else end) - after))


def with_edges(job: Job, succeed: Ids, end: Ids) -> Job:
    """Make a job wait for these jobs too."""
    after = tuple(sorted({*job.after_ids, *succeed}))
    return job._replace(after_ids=after, behind_ids=job.behind_ids + end)


def with_point_edges(jobs: Sequence[Job], live: Iterable[Job] = ()) -> list[Job]:
    """Turn `each_steps` and `ended_steps` into ids. `live` are an earlier launch's points."""
    steps: dict[int, list[Job]] = {}
    for job in (*jobs, *live):
        steps.setdefault(job.step, []).append(job)

    @cache
    def by_values(step: int, names: tuple[str, ...]) -> dict[tuple[str, ...], list[int]]:
        found: dict[tuple[str, ...], list[int]] = {}
        for job in steps[step]:
            found.setdefault(tuple(job.params[name] for name in names), []).append(job.id)
        return found

    @cache
    def whole(ended: tuple[int, ...]) -> Ids:
        return tuple(job.id for job in jobs if job.step in ended)

    def matching(job: Job, step: int) -> list[int]:
        names = tuple(name for name in steps[step][0].params if name in job.params)
        if found := by_values(step, names).get(tuple(job.params[name] for name in names)):
            return found
        raise BadInput(f"after_each: {steps[step][0].step_name} has no point like '{job.label}'")

    return [
        with_edges(
            job, (*(i for s in job.each_steps for i in matching(job, s)),), whole(job.ended_steps)
        )
        for job in jobs
    ]


def sequence_as_edges(steps: Sequence["Step"]) -> Iterator[tuple[int, ...]]:
    """Yield each step's `ended_steps` for a pipeline in sequence, whose lines run side by side."""
    lines: dict[int, set[int]] = {}
    for step in steps:
        lines[step.number] = {*step.each_steps, *(n for e in step.each_steps for n in lines[e])}
        ended = {*range(step.number), *step.ended_steps} - lines[step.number]
        yield tuple(sorted(ended - set(step.after_steps)))


def ran_behind(jobs: Iterable[J], ids: Collection[int]) -> list[J]:
    """List the other jobs that are done, and ran once some of these had merely ended."""
    done = (job for job in jobs if job.state == "done" and job.id not in ids)
    return [job for job in done if any(each in ids for each in job.behind_ids)]


def with_ids_moved(job: Job, first: int, distance: int) -> Job:
    """Follow the job's batch, which began at `first`, to other ids."""
    after, behind = (
        tuple(each + distance * (each >= first) for each in ids)
        for ids in (job.after_ids, job.behind_ids)
    )
    return job._replace(after_ids=after, behind_ids=behind)


def with_ids_mapped(job: Job, ids: Mapping[int, int]) -> Job:
    """Follow the jobs that it waits for to other ids. One that has none is no longer waited for."""
    after, behind = (
        tuple(ids[each] for each in named if each in ids)
        for named in (job.after_ids, job.behind_ids)
    )
    return job._replace(after_ids=after, behind_ids=behind)


def with_edges_of(job: Job, other: Job) -> Job:
    return job._replace(**{name: getattr(other, name) for name in _ORDER})


def in_queue_order(jobs: Iterable[J]) -> list[J]:
    return sorted(jobs, key=attrgetter("queue_order", "id"))


def with_same_edges(jobs: Iterable[J]) -> list[list[J]]:
    """Group the neighbours that wait for the same."""
    return [list(group) for _, group in groupby(jobs, edge_key)]


# What jobs say together


class Edges(NamedTuple):
    """The ids of the jobs that decide when one job may start."""

    succeed: list[int]
    end: list[int]  # no matter how. One that is stuck counts as ended.
    not_fail: list[int]  # these are not waited for, and may be cancelled
    apart: list[int]  # never run beside it: the other steps of its sequence, ahead or behind


class Obstacle(NamedTuple):
    reason: str
    failure: int = 0  # the job that must be resumed before this one can run


class Graph(Generic[J]):
    """The edges among `jobs`, by id: whole batches, and the jobs that these wait for.

    `edges` is for a scheduler, which is told everything beforehand. `stuck` and `predecessors` say
    what the edges mean now, at a cost that lets the plan ask at each job's start.
    """

    def __init__(self, jobs: Mapping[int, J]) -> None:
        self.jobs: Mapping[int, J] = jobs
        self.active: list[J] = []
        waiting: list[J] = []
        failed: list[J] = []
        for job in jobs.values():
            if job.state in WAITING:
                waiting.append(job)
            elif job.state in ACTIVE:
                self.active.append(job)
            elif job.state in UNSUCCESSFUL:
                failed.append(job)
        arranged = self._arrange(waiting)
        self.waiting: list[J] = arranged[0]
        self.alike: list[list[J]] = arranged[1]
        self.stuck: dict[int, Obstacle] = {}  # waiting jobs behind a failure
        self._turn: dict[int, J] = {}  # by batch: a job of the step whose turn it is
        self._sequences: dict[int, list[J]] = {}
        if failed:
            self._find_stuck(failed)
        self._find_turns()

    def _arrange(self, waiting: list[J]) -> tuple[list[J], list[list[J]]]:
        """Put the waiting jobs in queue order, and group the neighbours that are alike."""
        queue = in_queue_order(waiting)
        return queue, with_same_edges(queue)

    # Every edge

    def edges(self, job: J) -> Edges:
        """List a live job's edges. Those of a sequence lead only to live jobs."""
        ahead: list[int] = []
        behind: list[int] = []
        side = ahead
        for other in self.sequence(job.batch_id) if job.in_sequence else ():
            if other.step != job.step:
                side.append(other.id)
            elif other.id == job.id:
                side = behind
        earlier = ((job.batch_id, step) for step in range(job.step if job.stop_on_failure else 0))
        end = self._ids(job.behind_ids) + ahead
        return Edges(self.needed(job), end, self._ids(earlier), ahead + behind)

    def needed(self, job: J) -> list[int]:
        """List the jobs that must succeed before this one starts."""
        return self._ids(needs(job))

    def written_before(self, job: J) -> list[int]:
        """List the earlier steps' jobs if it is in a sequence, wherever they have been moved."""
        return self._ids((job.batch_id, step) for step in range(job.step if job.in_sequence else 0))

    def follows(self, job: J) -> list[int]:
        """List the jobs whose files it may expect to find."""
        return [*self.needed(job), *self.written_before(job), *self._ids(job.behind_ids)]

    def _ids(self, sets: Iterable[JobSet]) -> list[int]:
        return [job_id for each in sets for job_id in self._members.get(each, ())]

    @cached_property
    def _members(self) -> dict[JobSet, list[int]]:
        members: dict[JobSet, list[int]] = {}
        for job in self.jobs.values():
            for each in _sets_of(job):
                members.setdefault(each, []).append(job.id)
        return members

    def sequence(self, batch: int) -> list[J]:
        """List a batch's live jobs in the order in which they take turns."""
        if batch not in self._sequences:
            self._sequences[batch] = [job for group in self._in_turn(batch) for job in group]
        return self._sequences[batch]

    def _in_turn(self, batch: int) -> Iterator[list[J]]:
        """Play the turns forward. The first job that needs none of the rest brings its step."""
        groups = (*([job] for job in self.active), *self.alike)
        left = {group[0].id: group for group in groups if group[0].batch_id == batch}
        steps: dict[int, list[J]] = {}
        for group in left.values():
            steps.setdefault(group[0].step, []).append(group[0])
        pending = Counter(s for group in left.values() for job in group for s in _sets_of(job))

        def is_free(job: J) -> bool:
            return job.state in ACTIVE or not any(pending[each] for each in needs(job))

        turn = self._turn.get(batch)
        while left:
            free = (group[0] for group in left.values() if is_free(group[0]))
            first = turn or next(free, None) or next(iter(left.values()))[0]
            due = [j for j in steps[first.step] if j.id in left and (j is first or is_free(j))]
            for group in (left.pop(job.id) for job in due):
                pending.subtract(each for job in group for each in _sets_of(job))
                yield group
            turn = None

    # Walks

    def upstream(self, ids: Iterable[int], follow: Callable[[J], Iterable[int]]) -> set[int]:
        """Find these jobs and all that `follow` leads to from them, however indirectly."""
        reached: set[int] = set()
        new = set(ids)
        while new:
            reached |= new
            jobs = (self.jobs[each] for each in sorted(new) if each in self.jobs)
            groups = groupby(jobs, lambda job: (job.state, edge_key(job)))
            new = {other for _, group in groups for other in follow(next(group))} - reached
        return reached

    def downstream(
        self, ids: Iterable[int], among: Iterable[J], follow: Callable[[Edges], Iterable[int]]
    ) -> list[J]:
        """Find those `among` whose chosen edges lead to these jobs, however indirectly."""
        reached = set(ids)
        rest = with_same_edges(in_queue_order(job for job in among if job.id not in reached))
        found: list[J] = []
        while reached:
            groups, rest = rest, []
            for group in groups:
                if reached.isdisjoint(follow(self.edges(group[0]))):
                    rest.append(group)
                else:
                    found += group
                    reached.update(job.id for job in group)
            if len(rest) == len(groups):
                break
        return found

    def awaited_through(self, ids: Iterable[int], batch: int) -> set[int]:
        """Find all that a job of `batch` would wait for after these. Its own sequence yields."""

        def awaited(job: J) -> list[int]:
            if job.state not in LIVE:
                return []
            end = job.behind_ids if job.batch_id == batch else self.edges(job).end
            return [*self.needed(job), *end]

        return self.upstream(ids, awaited)

    # What holds now

    def predecessors(self, job: J) -> list[J]:
        """Give a live job for each thing that must end before this one starts."""
        needed = needs(job)
        found = self._unfinished(needed) if needed else []
        if job.behind_ids:
            found += self._unfinished(each for each in job.behind_ids if each not in self.stuck)
        turn = self._turn.get(job.batch_id) if job.in_sequence else None
        return [*found, turn] if turn and turn.step != job.step else found

    def _unfinished(self, sets: Iterable[JobSet]) -> list[J]:
        found = []
        for each in sets:
            job = self.jobs.get(each) if isinstance(each, int) else self._first_live.get(each)
            if job and job.state in LIVE:
                found.append(job)
        return found

    @cached_property
    def _first_live(self) -> dict[JobSet, J]:
        return {(job.batch_id, job.step): job for job in reversed(self.active + self.waiting)}

    def may_need(self, job: J, unknown: int) -> bool:
        """Tell whether it may need the success of a job of which only the id is known."""
        if unknown in job.after_ids:
            return True
        if (job.after_steps or job.stop_on_failure) and job.batch_id <= unknown < job.id:
            return True
        before = self.jobs.get(unknown - 1)
        needs_later = any(step > job.step for step in job.after_steps)
        return bool(needs_later and before and before.batch_id == job.batch_id)

    def _find_stuck(self, failed: list[J]) -> None:
        rest = [group for group in self.alike if group[0].stop_on_failure or needs(group[0])]
        failures: dict[JobSet, J] = {}
        stoppers: dict[int, J] = {}  # by batch: the failure of its earliest step
        for job in failed if rest else ():
            for each in _sets_of(job):
                failures.setdefault(each, job)
            if job.state != "cancelled" and job.step < stoppers.setdefault(job.batch_id, job).step:
                stoppers[job.batch_id] = job
        held: dict[JobSet, Obstacle] = {}

        def failure_before(job: J) -> Obstacle | None:
            for each in needs(job):
                if other := failures.get(each):
                    why = f"after {named(other)}, which {_ENDINGS[other.state]}"
                    return Obstacle(f"{why}; resume that to free this", other.id)
                if each in held:
                    return held[each]
            first = stoppers.get(job.batch_id)
            if job.stop_on_failure and first and first.step < job.step:
                why = f"the batch stopped when {named(first)} {_ENDINGS[first.state]}"
                return Obstacle(f"{why}; resume that, or release this", first.id)
            return None

        while True:
            groups, rest = rest, []
            for group in groups:
                if obstacle := failure_before(group[0]):
                    for job in group:
                        self.stuck[job.id] = obstacle
                        for each in _sets_of(job):
                            held.setdefault(each, obstacle)
                else:
                    rest.append(group)
            if len(rest) == len(groups):
                return
            rest.reverse()  # a chain may run either way through the queue

    def _find_turns(self) -> None:
        firsts = [group[0] for group in self.alike]
        hopefuls = [job for job in (*self.active, *firsts) if job.in_sequence]
        # Only an edit makes a job wait for a newer one, and only that can close a circle.
        tangled = hopefuls and any(other > job.id for job in firsts for other in job.after_ids)
        while True:
            self._turn = {}
            for job in hopefuls:
                if job.batch_id not in self._turn and self._may_take_turn(job):
                    self._turn[job.batch_id] = job
            holders = self._turn.values() if tangled else ()
            circling = next(filter(self._awaits_itself, holders), None)
            if circling is None:
                return
            hopefuls.remove(circling)

    def _may_take_turn(self, job: J) -> bool:
        """Pass over one that was moved before a job that it needs, as it would block that job."""
        if job.state in ACTIVE:
            return True
        blocking = any(other.batch_id == job.batch_id for other in self._unfinished(needs(job)))
        return not blocking and job.id not in self.stuck

    def _awaits_itself(self, job: J) -> bool:
        """Look through other batches and their turns. Such a job gives up its own turn."""

        def ahead(last: J) -> list[int]:
            return [other.id for other in self.predecessors(last)] if last.state in WAITING else []

        return job.id in self.upstream(ahead(job), ahead)


def named(job: Job | Row) -> str:
    return f"{job.id} {job.name}"
