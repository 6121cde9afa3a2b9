"""What a dialect builds for a submission: parts, and the call that submits each."""

import os
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from jobterm.backends.base import Submission
from jobterm.backends.scheduler.session import Sections, Session
from jobterm.core.job import Job
from jobterm.core.observation import Observation
from jobterm.core.spec import EMPTY

SubmitResults = dict[int, Observation]  # by job id
UNWANTED = "-"  # in place of a token: an entry that a call queues, and that no job is to run


class Part(NamedTuple):
    """The jobs that one call submits."""

    name: str  # the call must leave it on its jobs, for `find_part`
    jobs: Sequence[Job]

    @property
    def lead(self) -> Job:
        return self.jobs[0]

    def heading(self, title: str) -> str:
        """Introduce the part in a dry run."""
        return f"# {title}: {len(self.jobs)} {'job' if len(self.jobs) == 1 else 'jobs'}"


class Call(NamedTuple):
    """One use of the scheduler's submit command."""

    script: str  # shell that calls `offer`: see `sh/submit.sh`
    files: Mapping[str, str] = EMPTY  # by their paths in the batch's folder
    facts: Mapping[str, str] = EMPTY  # kept in each job's handle
    tokens: Mapping[str, str] = EMPTY  # by index in the scheduler; by default 0, 1, 2...
    quota: Hashable = ()  # equal for calls that count against the same limit on queued jobs
    helpers: Sequence[tuple[str, "Call"]] = ()  # named calls that go first, and queue no job's work
    scripts: Iterable[tuple[str, str]] = ()  # further files, each made only as it is packed


class CallBuilder(ABC):
    """Turns one submission into calls. To fail a job or a part, a method raises BadInput."""

    def __init__(self, session: Session, submission: Submission, survey: Sections | None) -> None:
        self.session, self.submission = session, submission
        self.survey = survey  # the answer to `Dialect.survey`; a dry run has none

    def likeness(self, job: Job) -> Hashable:
        """Return what the jobs of a step must have in common to share a call."""
        return job.id

    def part_size(self, job: Job) -> int | None:
        """Return how many jobs like this fit in a call, if there is a limit."""
        return None

    def may_depend_on(self, peer: Job) -> bool:
        """Tell whether a call may name this peer, so that `arrange` needs its present state."""
        return False

    def arrange(self, parts: list[Part], peers: Sequence[Job]) -> tuple[list[Part], SubmitResults]:
        """Put the parts in the order of their calls, and say why any job is left out."""
        return parts, {}

    @abstractmethod
    def call(self, part: Part) -> Call:
        """Build a part's call. Its script finds an earlier part's id in `$id_NAME`."""

    def show(self, parts: Sequence[Part]) -> list[str]:
        """Describe the calls for a dry run, in paragraphs."""
        return [f"{part.heading(part.lead.name)}\n{self.call(part).script}\n" for part in parts]

    def launching_environment(self, job: Job) -> Mapping[str, str]:
        return self.submission.environments.get(job.batch_id, {})


def new_name() -> str:
    return os.urandom(6).hex()


def deferred(scheduler: str, why: str) -> Observation:
    """Leave a job with jobterm, to be offered again."""
    reason = f"not yet with {scheduler} ({why}); jobterm offers it again at each poll"
    return Observation("queued", reason, handle={"deferred": reason})
