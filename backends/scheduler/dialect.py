"""What a scheduler must supply: commands for the engine to run, and readers of their answers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from jobterm.backends.base import BackendContext, Capacity, Control, Poll, ScriptFacts, Submission
from jobterm.backends.scheduler.keys import KeySupport
from jobterm.backends.scheduler.session import Session
from jobterm.backends.scheduler.text import one_line
from jobterm.backends.transport.files import read_spans
from jobterm.core.errors import BadInput
from jobterm.core.job import Job
from jobterm.core.observation import Observation
from jobterm.core.spans import Chunk, Span


class Dialect(ABC):
    """One scheduler on one machine."""

    title: str  # what users call it
    keys: KeySupport
    prelude = ""  # shell that begins each of its scripts

    def __init__(self, context: BackendContext) -> None:
        self.site = context.site
        self.session = Session(context.transport, self.prelude, self.complaint)

    def complaint(self, errors: str) -> str:
        """Put what a failed command printed into one line."""
        return one_line(errors.strip().partition("\n")[0])

    # Job keys

    def refusals(self, job: Job) -> dict[str, str]:
        """Say, by key, which values it cannot take. `keys` tells which keys it takes at all."""
        return {}

    def inspect_script(self, job: Job) -> ScriptFacts:
        """Find what a user's own `script` will queue."""
        raise BadInput(f"`script` does not work on {self.title}: use `command`.")

    # Submitting

    @abstractmethod
    def preview(self, submission: Submission) -> str: ...

    @abstractmethod
    def submit(self, submission: Submission) -> dict[int, Observation]: ...

    # Polling

    @abstractmethod
    def observe(self, jobs: Sequence[Job]) -> Poll: ...

    @abstractmethod
    def find(self, scheduler_id: str) -> Sequence[Job]: ...

    @abstractmethod
    def details(self, job: Job) -> Mapping[str, str]: ...

    # Acting on jobs

    @abstractmethod
    def control(self, jobs: Sequence[Job], wanted: Control) -> dict[str, str]: ...

    # The cluster

    def capacity(self) -> Sequence[Capacity]:
        """List what is free."""
        return []

    def read_log(self, spans: Sequence[Span]) -> list[Chunk | None]:
        """Read parts of logs, by default from the submit machine's files."""
        return read_spans(self.session.transport, spans)
