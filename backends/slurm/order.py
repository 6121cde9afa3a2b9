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


class Order:
    """The steps of each batch, by rank."""

    def __init__(self, jobs: Iterable[Job]) -> None:
        self._jobs = {job.id: job for job in jobs}
        self._steps: dict[Step, list[Job]] = {}
        for job in self._jobs.values():
            self._steps.setdefault(step_of(job), []).append(job)
        self._batches: dict[int, list[Step]] = {}
        for step in sorted(self._steps, key=self._rank):
            self._batches.setdefault(step[0], []).append(step)

    def _rank(self, step: Step) -> tuple[float, int]:
        members = self._steps[step]
        return min(job.rank for job in [j for j in members if j.state in LIVE] or members), step[1]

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
        if not job.in_sequence and not job.stop_on_failure:
            return Wants(succeeded, ended, [])
        earlier, later = self.neighbours(job)
        if not job.in_sequence:  # side by side, only what has already failed can stop it
            return Wants(
                succeeded + [each for each in earlier if each.state == "failed"], ended, []
            )
        (succeeded if job.stop_on_failure else ended).extend(earlier)
        return Wants(succeeded, *self._around(job, ended, [j for j in later if with_slurm(j)]))

    def _around(self, job: Job, ended: list[Job], later: list[Job]) -> tuple[list[Job], list[Job]]:
        """A resumed step waits for a later one that has begun. Those that have not wait for it."""
        # Slurm grants a lock in order of submission, so it cannot go ahead of one that it shares.
        locks = (
            {
                each.spec.lock
                for each in self._members(self._batches[job.batch_id])
                if not with_slurm(each) and each.state in WAITING
            }
            if later
            else set()
        )
        if any(each.spec.lock and each.spec.lock in locks for each in later):
            return ended + later, []
        begun = {step_of(each) for each in later if each.state in ACTIVE}
        return (
            ended + [each for each in later if step_of(each) in begun],
            [each for each in later if step_of(each) not in begun],
        )
