"""What a scheduler must supply: commands for the engine to run, and readers of their answers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from shlex import join
from typing import Any

from jobterm.backends.base import BackendContext, Capacity, Repeat, ScriptFacts, SiteFact
from jobterm.backends.scheduler.calls import CallBuilder, SubmitResults
from jobterm.backends.scheduler.commands import Controller
from jobterm.backends.scheduler.keys import KeySupport
from jobterm.backends.scheduler.layout import by_folder
from jobterm.backends.scheduler.listing import Listing
from jobterm.backends.scheduler.session import Sections, Session
from jobterm.backends.script.options import ScriptOptions
from jobterm.backends.transport.files import read_spans
from jobterm.core.cluster import Cluster
from jobterm.core.config import SiteSettings
from jobterm.core.errors import BadInput
from jobterm.core.job import Job
from jobterm.core.observation import Observation
from jobterm.core.spans import Chunk, Span
from jobterm.core.text import short_line


class Dialect(ABC):
    """One scheduler on one machine."""

    title: str  # what users call it
    keys: KeySupport
    prelude = ""  # shell that begins each of its scripts

    def __init__(self, context: BackendContext) -> None:
        self.site = context.site
        settings = context.config.site(context.site.remote)
        prelude = self.prelude + self.site_shell(settings)
        self.session = Session(context.transport, prelude, self.complaint, settings)

    def site_shell(self, settings: SiteSettings) -> str:
        """Write the shell that tells its scripts of the site's settings."""
        return ""

    def complaint(self, errors: str) -> str:
        """Put what a failed command printed into one line."""
        return short_line(errors.strip().partition("\n")[0])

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
    may_miss_jobs = True  # a job that was taken for lost may be in its queue all the same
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

    def annotate(self, jobs: Iterable[Job], folder: str) -> list[Job]:
        """Return the taken jobs whose handle or logs follow from what `describe_folder` printed."""
        return []

    def after_submit(
        self, jobs: Iterable[Job], peers: Sequence[Job], unwanted: Mapping[str, list[str]]
    ) -> SubmitResults:
        """Do what needs the jobs' ids, and return any results that this changes.

        It is repeated after a cut. `unwanted` has, by folder, the ids of `UNWANTED` entries.
        """
        return {}

    def shares_no_files(self, job: Job) -> bool:
        """Tell whether a job's node will not see the submit machine's files."""
        return False

    def share_files(
        self, worker: Job, points: Sequence[Job], options: ScriptOptions
    ) -> Mapping[str, str]:
        """Write, by name in such a worker's run folder, `share.sh` and its points' scripts."""
        raise NotImplementedError

    # Polling: `polling.py` asks, and `status.py` judges

    @abstractmethod
    def poll_script(self, jobs: Sequence[Job], *, history: bool, recent: bool) -> str:
        """Write shell that prints the user's queue in sections, and fails if it cannot.

        It adds the records of these jobs for `history`, and of any that ended lately for `recent`.
        """

    @abstractmethod
    def read_listing(self, sections: Sections, jobs: Sequence[Job]) -> Listing:
        """Parse what `poll_script` or `lookup_script` printed."""

    def lookup_script(self, scheduler_id: str, job: Job | None = None) -> str:
        """Write shell that prints one id's jobs, whoever owns them, and details if given the job.

        Raises BadInput if that cannot be one of its ids.
        """
        return self.poll_script([job] if job else [], history=True, recent=True)

    def started_jobs(self, jobs: Sequence[Job]) -> tuple[str, str]:
        """Return a command, and its input, that says whose notes to read: see `sh/poll.sh`."""
        wrapped = [job for job in jobs if not job.spec.script]
        lines = (f"{job.attempt.token} {job.attempt.number}\n" for job in wrapped)
        return join(["linked_jobs", *by_folder(wrapped)]), "".join(lines)

    def after_poll(
        self, jobs: Sequence[Job], listing: Listing, seen: Mapping[int, Observation]
    ) -> dict[int, Observation]:
        """Mend what a poll has found amiss, and return any observations that this changes."""
        return {}

    # Acting on jobs: `control.py` checks each order, and runs its commands

    controller: type[Controller[Any]]

    def on_node(self, job: Job, script: str, *, terminal: bool) -> str:
        """Write shell that runs a script within a running job, with the streams that it has."""
        raise BadInput(f"{self.title} has no way into a running job.")

    def script_of(self, job: Job) -> str:
        """Return the script or submit file of a job that does not run jobterm's run script."""
        raise BadInput(f"{self.title} keeps no script of its jobs.")

    def how_to_repeat(self, jobs: Sequence[Job]) -> Repeat:
        """Tell how to run these foreign jobs, of one submission, again."""
        raise BadInput("jobterm did not launch it, so cannot repeat it: `jobterm launch` its file")

    # The cluster

    def overview(self) -> Cluster:
        return Cluster(hidden=[f"{self.title} does not describe its cluster."])

    def everyones_jobs(self) -> Sequence[tuple[str, Job]]:
        """List the live jobs of all users, each with its owner."""
        raise BadInput(f"{self.title} does not list other people's jobs.")

    def capacity(self) -> Sequence[Capacity]:
        """List what is free."""
        return []

    def objection(self, job: Job) -> str:
        """Ask why it would refuse the job, without queueing it. Empty if it would not."""
        return ""

    def expected_waits(self, jobs: Sequence[Job]) -> Sequence[float | None]:
        """Ask in how many seconds each would start, without queueing it. None if unknown."""
        return [None] * len(jobs)

    def checkup(self, root: str, *, trial: bool) -> Sequence[SiteFact]:
        """Find out which of `session.settings` the site needs. Only a `trial` queues a job."""
        return []

    def choices(self) -> Mapping[str, Sequence[str]]:
        """List, by job key, the values that the site offers this user."""
        return {}

    def read_log(self, spans: Sequence[Span]) -> list[Chunk | None]:
        """Read parts of logs, by default from the submit machine's files."""
        return read_spans(self.session.transport, spans)
