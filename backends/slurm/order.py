"""Which jobs a job must wait for. Slurm is then told so as dependencies."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from jobterm.core.job import ACTIVE, LIVE, WAITING, Job

Step = tuple[int, int]  # the batch's id, and the step's number


class Wants(NamedTuple):
    succeeded: list[Job]
    ended: list[Job]
    followers: list[Job]  # already with Slurm, and to be made to wait for this one


def step_of(job: Job) -> Step:
    return job.batch_id, job.step


def with_slurm(job: Job) -> bool:
    return job.state in LIVE and bool(job.attempt.scheduler_id) and job.holder != "dependency"


def stops_for(job: Job, earlier: Job) -> bool:
    """A failure stops the steps that are written after it, wherever they have been moved."""
    return job.stop_on_failure and earlier.step < job.step


class Order:
    """The steps of each batch, by rank."""

    def __init__(self, jobs: Iterable[Job]) -> None:
        self._jobs = {job.id: job for job in jobs}
        self._steps: dict[Step, list[Job]] = {}
        for job in self._jobs.values():
            self._steps.setdefault(step_of(job), []).append(job)
        self._batches: dict[int, list[Step]] = {}
        for step in self._in_turn(sorted(self._steps, key=self._rank)):
            self._batches.setdefault(step[0], []).append(step)

    def _in_turn(self, ranked: Sequence[Step]) -> list[Step]:
        """A step that was moved before one that it needs would wait for itself, so it yields."""
        needs = {step: self._needs(step) for step in ranked}
        placed: dict[Step, None] = {}
        yielding: list[Step] = []
        for step in ranked:
            yielding.append(step)
            while due := next((s for s in yielding if all(n in placed for n in needs[s])), None):
                yielding.remove(due)
                placed[due] = None
        return [*placed, *yielding]

    def _needs(self, step: Step) -> set[Step]:
        """The other steps of its batch that it comes `after`."""
        live = [job for job in self._steps[step] if job.state in LIVE]
        needed = {(step[0], other) for job in live for other in job.after_steps}
        for ids in {job.after_ids for job in live}:
            needed.update(map(step_of, self._named(ids)))
        return {each for each in needed - {step} if each[0] == step[0] and each in self._steps}

    def _rank(self, step: Step) -> tuple[float, int]:
        members = self._steps[step]
        return min(
            job.queue_order for job in [j for j in members if j.state in LIVE] or members
        ), step[1]

    def siblings(self, job: Job) -> list[Job]:
        return self._steps[step_of(job)]

    def neighbours(self, job: Job) -> tuple[list[Job], list[Job]]:
        """The jobs of the steps before this one's, and of those after it."""
        steps = self._batches[job.batch_id]
        at = steps.index(step_of(job))
        return self._members(steps[:at]), self._members(steps[at + 1 :])

    def _members(self, steps: Iterable[Step]) -> list[Job]:
        return [job for step in steps for job in self._steps.get(step, ())]

    def _named(self, ids: Sequence[int]) -> list[Job]:
        return [self._jobs[each] for each in ids if each in self._jobs]

    def wants(self, job: Job) -> Wants:
        succeeded = self._members((job.batch_id, step) for step in job.after_steps)
        succeeded += self._named(job.after_ids)
        ended = self._named(job.behind_ids)
        if not job.in_sequence:
            return Wants(succeeded, ended, [])
        earlier, later = self.neighbours(job)
        stopping = [each for each in earlier if stops_for(job, each)]  # but not by a cancel
        succeeded += [j for j in stopping if j.state != "cancelled" and j.holder != "dependency"]
        ended += [each for each in earlier if not stops_for(job, each)]
        later = [each for each in later if with_slurm(each)]
        ahead = self._staying_ahead(job, later) if later else set()
        ended += [each for each in later if step_of(each) in ahead]
        return Wants(succeeded, ended, [each for each in later if step_of(each) not in ahead])

    def _staying_ahead(self, job: Job, later: list[Job]) -> set[Step]:
        """The later steps that a resumed one must wait for. The others will wait for it."""
        batch = self._members(self._batches[job.batch_id])
        locks = {each.spec.lock for each in batch if each.state in WAITING and not with_slurm(each)}
        # Slurm grants a lock in order of submission, so nothing goes ahead of one that it shares.
        if any(each.spec.lock in locks for each in later if each.spec.lock):
            return {step_of(each) for each in later}
        return {step_of(each) for each in later if each.state in ACTIVE}
