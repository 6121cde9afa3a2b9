"""What every backend offers. Each call takes many jobs, and costs a fixed number of round trips.

A call that gets no trustworthy answer raises ActionFailed (Unreachable for a cut connection).
A failed poll is never an empty queue.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

from jobterm.backends.transport.base import Transport
from jobterm.core.config import Config
from jobterm.core.job import Job, Site
from jobterm.core.machine import Machine
from jobterm.core.observation import Observation
from jobterm.core.spans import Chunk, Span


class BackendContext(NamedTuple):
    """What a backend is built from."""

    site: Site
    transport: Transport
    config: Config
    state_dir: str  # on this machine
    reach: Callable[[str], Transport] | None = None  # other remotes, for a job on several hosts


class Submission(NamedTuple):
    jobs: Sequence[Job]  # in queue order; one that is `held` is submitted held
    peers: Sequence[Job] = ()  # the site's other jobs that these wait for or share a batch with
    environments: Mapping[int, Mapping[str, str]] = {}  # by batch id: see `forwarded_environment`


class Poll(NamedTuple):
    seen: Mapping[int, Observation]  # by job id; a job left out stays as it is
    # The user's other jobs there, with id 0. Those that fold together share a `batch_id`.
    others: Sequence[Job] = ()


class Control(NamedTuple):
    """`cancel` uses each attempt's `stop_signal`. `edit` and `reorder` get the jobs as wanted:
    for `reorder`, all that wait at the site, in their new order."""

    verb: Literal["cancel", "signal", "hold", "release", "pause", "unpause", "edit", "reorder"]
    signal: str = ""
    changed: Sequence[str] = ()  # for `edit`: job keys; for `reorder`: the refs that were moved
    peers: Sequence[Job] = ()


class ScriptFacts(NamedTuple):
    """What a user's own sbatch script or submit file will queue."""

    name: str = ""
    tasks: Sequence[str] = ("",)  # one job each, kept as `Job.task`


class Capacity(NamedTuple):
    """What is free in one partition or on one node of a cluster."""

    name: str
    gpu_type: str
    gpus_free: int
    gpus_total: int
    cpus_free: int
    cpus_total: int
    note: str = ""


class Backend(Protocol):
    def refusals(self, job: Job) -> dict[str, str]:
        """By key, why this job cannot run here, and the fix. Called for each job: keep it cheap."""

    def inspect_script(self, job: Job) -> ScriptFacts:
        """Raises BadInput if the job's `script` is not one that this backend can submit."""

    def preview(self, submission: Submission) -> str:
        """What `submit` would send, for a dry run. Holds no secret."""

    def submit(self, submission: Submission) -> Mapping[int, Observation]:
        """Hand jobs over. Safe to repeat: with `submit_attempted`, it is first looked for.

        A refused job is `failed`, in the scheduler's words. One that is left out, or `queued`
        with no scheduler id, is offered again after the next poll.
        """

    def observe(self, jobs: Sequence[Job]) -> Poll: ...

    def control(self, jobs: Sequence[Job], control: Control) -> Mapping[str, str]:
        """Act on jobs, jobterm's or not. Returns why it failed, by `Job.ref`, for those it did.

        `cancel` is safe to repeat, and finds an offered job with no scheduler id by its token.
        """

    def read_log(self, spans: Sequence[Span]) -> list[Chunk | None]: ...

    def capacity(self) -> Machine | Sequence[Capacity]: ...

    def find(self, scheduler_id: str) -> Sequence[Job]:
        """The job or array with this id, whoever launched it, live or ended."""

    def details(self, job: Job) -> Mapping[str, str]:
        """What the backend can add about one job on request, such as why it does not start."""
