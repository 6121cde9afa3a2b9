"""What a scheduler must supply: commands for the engine to run, and readers of their answers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from jobterm.backends.base import BackendContext, Capacity, Control, Poll, ScriptFacts
from jobterm.backends.scheduler.calls import CallBuilder, SubmitResults
from jobterm.backends.scheduler.keys import KeySupport
from jobterm.backends.scheduler.session import Session
from jobterm.backends.scheduler.text import one_line
from jobterm.backends.transport.files import read_spans
from jobterm.core.errors import BadInput
from jobterm.core.job import Job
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

    # Submitting: `submit.py` has the protocol

    builder: type[CallBuilder]
    submit_shell: str  # defines `find_part` and `read_answer`: see `sh/ledger.sh`, `sh/submit.sh`
    keeps_order = True  # if not, jobterm hands each job over when its turn comes
    submit_timeout = 300  # seconds for all the calls of a submission

    @property
    def submitter(self) -> str:
        """Name who answers a submit call, for messages."""
        return self.title

    def survey(self, jobs: Sequence[Job]) -> str:
        """Write shell that prints, in sections, what `builder` must know to submit these jobs."""
        return ""

    def job_id(self, part_id: str, index: str) -> str:
        """Derive a job's id from that of its part, and its index there."""
        return part_id

    def submit_complaint(self, errors: str) -> str:
        """Put what a failed submit call printed into one line."""
        return self.complaint(errors)

    def annotate(self, jobs: Sequence[Job], folder: str) -> list[Job]:
        """Return the taken jobs whose handle or logs follow from what `describe_folder` printed."""
        return []

    def cancel_superseded(self, earlier: Sequence[Job]) -> None:
        """End earlier submissions that may still be queued, or a resumed job would run twice."""
        self.control(earlier, Control("cancel"))

    def after_submit(
        self, jobs: Sequence[Job], peers: Sequence[Job], unwanted: Mapping[str, list[str]]
    ) -> SubmitResults:
        """Do what needs the jobs' ids, and return any results that this changes.

        It is repeated after a cut. `unwanted` has, by folder, the ids of `UNWANTED` entries.
        """
        return {}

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
