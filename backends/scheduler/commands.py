"""What a dialect supplies to cancel, hold, signal, edit and reorder jobs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

from jobterm.backends.base import Control
from jobterm.backends.scheduler import starter
from jobterm.backends.scheduler.listing import Listing, Live
from jobterm.backends.scheduler.session import Session
from jobterm.core.job import Job
from jobterm.core.spec import EMPTY

OwnListing = TypeVar("OwnListing", bound=Listing)


class Command(NamedTuple):
    line: str
    jobs: Sequence[Job] = ()  # those that have failed if it does


class Controller(ABC, Generic[OwnListing]):
    """Builds the commands for one order, from a fresh look at the queue. Most need `commands`."""

    cannot: Mapping[str, str] = EMPTY  # by verb, why the scheduler has no such command
    limits_running_jobs = False  # whether `edit` can change `time` after the start

    def __init__(
        self, session: Session, look: Callable[..., OwnListing], jobs: Sequence[Job], order: Control
    ) -> None:
        self.session, self.look, self.jobs, self.order = session, look, jobs, order
        self.submitted = [j for j in jobs if j.attempt.scheduler_id and j.holder != "dependency"]
        self.listing = look(self.submitted)
        self.live = self.find_live()

    def find_live(self) -> dict[str, Live]:
        """Find, by ref, which of the jobs and their peers the scheduler still has."""
        jobs = (*self.order.peers, *self.submitted)
        return {job.ref: live for job in jobs if (live := self.listing.live(job))}

    def obstacle(self, job: Job) -> str:
        """Say why the order cannot be given to a live job whose state suits it."""
        return ""

    def editable(self, job: Job, keys: set[str]) -> set[str]:
        """Adjust for one job the keys that the dialect's table lets an edit change."""
        return keys

    @abstractmethod
    def commands(self, jobs: Sequence[Job]) -> list[Command]:
        """Build the commands for these live jobs. An edit has at most one for each job."""

    def job_script(self, job: Job) -> str:
        """Write the run script of an edited job."""
        return starter.job_script(job, job.attempt.handle["part"])

    def blame(self, command: Command, failed: bool, said: str) -> Mapping[str, str]:
        """Say, by ref, what a command's answer holds against each of its jobs."""
        why = self.session.complaint(said) or "nothing"
        return {job.ref: why for job in command.jobs} if failed else {}

    def follow_up(self, done: Sequence[Job]) -> Mapping[str, str]:
        """Do what must follow the commands, and say by ref for which jobs they proved to fail."""
        return {}
