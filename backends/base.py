"""What every backend offers. Each call takes many jobs, and costs a fixed number of round trips.

A call that gets no trustworthy answer raises ActionFailed (Unreachable for a cut connection).
A failed poll is never an empty queue.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from jobterm.backends.transport.base import Transport
from jobterm.core.config import Config, LocalSettings
from jobterm.core.job import Job, Site
from jobterm.core.machine import Machine
from jobterm.core.observation import Observation
from jobterm.core.spans import Chunk, Span

if TYPE_CHECKING:
    from jobterm.core.cluster import Cluster


class Capabilities(NamedTuple):
    """How a site's backend differs from others. Known without importing it or connecting."""

    own_queue: bool  # it takes jobs while they wait, and decides when each starts
    allocates: bool  # it chooses hosts and GPUs; if not, the plan does, from its `Machine`
    shared: bool  # any machine with this state folder can follow its jobs, not only their own
    reports_pauses: bool  # it tells a paused job from a running one
    stages_outputs: bool  # it may make a job's output folders before the job runs
    poll_every: float  # seconds between polls of a remote, unless the config says otherwise


_SCHEDULER = Capabilities(
    own_queue=True,
    allocates=True,
    shared=True,
    reports_pauses=True,
    stages_outputs=True,
    poll_every=30.0,
)
_MACHINE = Capabilities(
    own_queue=False,
    allocates=False,
    shared=False,
    reports_pauses=False,
    stages_outputs=False,
    poll_every=5.0,
)


def capabilities(site: Site) -> Capabilities:
    return _SCHEDULER if site.scheduled else _MACHINE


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
    with_wrapper: bool = False  # a preview shows the run script too
    shares: Mapping[int, "Submission"] = {}  # by id of a worker that sees no files: its points


class Poll(NamedTuple):
    seen: Mapping[int, Observation]  # by job id; a job left out stays as it is
    # The user's other jobs there, with id 0. Those that fold together share a `batch_id`.
    others: Sequence[Job] = ()


class Control(NamedTuple):
    """An order for jobs that a backend has.

    `cancel` uses each attempt's `stop_signal`. `edit` and `reorder` get the jobs as wanted:
    for `reorder`, all that wait at the site, in their new order.
    """

    verb: Literal["cancel", "signal", "hold", "release", "pause", "unpause", "edit", "reorder"]
    signal: str = ""
    changed: Sequence[str] = ()  # for `edit`: job keys; for `reorder`: the refs that were moved
    peers: Sequence[Job] = ()


class ScriptFacts(NamedTuple):
    """What a user's own sbatch script or submit file will queue."""

    name: str = ""
    tasks: Sequence[str] = ("",)  # one job each, kept as `Job.task`


UNQUOTED = "its arguments were recorded without quotes, and are read as"  # begins a note


class Repeat(NamedTuple):
    """How to run again jobs that were submitted without jobterm."""

    keys: Mapping[str, Any]
    notes: Sequence[str] = ()
    script: str = ""  # the text of their `script`, where no file has it


class Capacity(NamedTuple):
    """What is free in one partition or on one node of a cluster."""

    name: str
    gpu_type: str
    gpus_free: int
    gpus_total: int
    cpus_free: int
    cpus_total: int
    note: str = ""
    is_partition: bool = False  # partitions may share nodes, so they cannot be added up
    is_closed: bool = False


class SiteFact(NamedTuple):
    """Something that `doctor` learns of a site by asking its scheduler."""

    text: str
    settings: Mapping[str, object] = {}  # the site settings that it calls for, as in the config
    needed: bool = True  # whether jobs fail without those settings
    fix: str = ""  # for trouble that no setting mends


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
        with no scheduler id, is submitted again after the next poll.
        """

    def observe(self, jobs: Sequence[Job]) -> Poll: ...

    def control(self, jobs: Sequence[Job], control: Control) -> Mapping[str, str]:
        """Act on jobs, jobterm's or not. Returns why it failed, by `Job.ref`, for those it did.

        `cancel` is safe to repeat, and finds a submitted job with no scheduler id by its token.
        """

    def read_log(self, spans: Sequence[Span]) -> list[Chunk | None]: ...

    def capacity(self) -> Machine | Sequence[Capacity]: ...

    def find(self, scheduler_id: str) -> Sequence[Job]:
        """The job or array with this id, whoever launched it, live or ended."""

    def details(self, job: Job) -> Mapping[str, str]:
        """What the backend can add about one job on request, such as why it does not start."""


class QueueBackend(Backend, Protocol):
    """A backend with a queue of its own, at a site with rules of its own."""

    def capacity(self) -> Sequence[Capacity]: ...

    def observe_own(self, jobs: Sequence[Job]) -> Mapping[int, Observation]:
        """`observe` these jobs alone, which asks less of the scheduler."""

    def noted_exits(self, jobs: Sequence[Job]) -> Mapping[int, int]:
        """Read, by id, the exit codes that jobs have noted themselves. It asks no scheduler."""

    def checkup(self, root: str, *, trial: bool) -> Sequence[SiteFact]:
        """Find out the site's rules, whatever the config says. Only a `trial` queues a job."""

    def choices(self) -> Mapping[str, Sequence[str]]:
        """List, by job key, the values that the site offers this user."""

    def overview(self) -> "Cluster": ...

    def everyones_jobs(self) -> Sequence[tuple[str, Job]]:
        """List the live jobs of all users, each with its owner."""

    def on_node(self, job: Job, script: str, *, terminal: bool) -> str:
        """Write shell that runs a script within a running job, with the streams that it has."""

    def script_of(self, job: Job) -> str:
        """Return the script or submit file that was submitted."""

    def how_to_repeat(self, jobs: Sequence[Job]) -> Repeat:
        """Tell how to run these foreign jobs, of one submission, again."""

    def objection(self, job: Job) -> str:
        """Ask why it would refuse the job, without queueing it. Empty if it would not."""

    def expected_waits(self, jobs: Sequence[Job]) -> Sequence[float | None]:
        """Ask in how many seconds each would start if it were queued now. None if unknown."""


class MachineBackend(Backend, Protocol):
    """A backend with no queue of its own: it starts at once what the runner's plan gives it."""

    def capacity(self) -> Machine: ...

    def discard(self, jobs: Sequence[Job]) -> None:
        """Remove the run folders of ended jobs."""


class HostBackend(MachineBackend, Protocol):
    """A plain host's backend, whose jobs end unseen unless it is asked."""

    def await_end(self, jobs: Sequence[Job], seconds: int) -> list[Job]:
        """Wait at most that long for some of these running jobs to end, and return those."""


class LocalBackend(MachineBackend, Protocol):
    """This machine's backend, whose jobs are the runner's children."""

    revive: Sequence[str]  # the command that a job's script runs if its runner has died

    @property
    def has_strays(self) -> bool:
        """Whether some attempt's end will bring no SIGCHLD, and has to be looked for."""

    def capacity(self, patience: float = ...) -> Machine:
        """Look at the GPUs, waiting at most this many seconds for the driver."""

    def use_settings(self, settings: LocalSettings) -> None: ...

    def forestall(self, job: Job) -> bool:
        """Keep an attempt that has not begun from ever running. False if it is too late."""

    def forget(self, job: Job) -> None:
        """Close the run folder's record of an attempt whose end is in the store."""
