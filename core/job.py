"""The one Job model that every backend shares."""

from collections.abc import Iterable, Mapping
from typing import Any, Final, Literal, NamedTuple

from jobterm.core.spec import EMPTY, Condition, Spec

State = Literal[
    "queued",
    "held",
    "running",
    "paused",
    "done",
    "failed",
    "cancelled",
    "skipped",
    "pruned",
    "lost",
]
WAITING: Final = ("queued", "held")
ACTIVE: Final = ("running", "paused")
LIVE: Final = WAITING + ACTIVE
SUCCEEDED: Final = ("done", "skipped", "pruned")
UNSUCCESSFUL: Final = ("failed", "cancelled", "lost")
ENDED: Final = SUCCEEDED + UNSUCCESSFUL
STATES: Final = LIVE + ENDED

DIRECT: Final = "direct"
ADOPTED: Final = "adopted"  # as a job's `machine`: another has taken it over, and this one follows

# What a job's `needs` may name. A release adds a word here for each key that an earlier one must
# not ignore.
FEATURES: Final[frozenset[str]] = frozenset(
    {"fail_if", "pool", "python_env", "tasks", "max_failures", "pack", "prune", "space"}
)

# What ended an attempt, where that was not the command itself. These call for `auto_resume`.
Cause = Literal["", "timeout", "preempted", "node"]
# Who holds a job. "dependency": its scheduler dropped it, so it must be submitted again.
Holder = Literal["", "user", "scheduler", "dependency"]


class Site(NamedTuple):
    """One queue: a backend on a machine. The remote is empty for this machine."""

    remote: str = ""
    backend: str = DIRECT

    @property
    def scheduled(self) -> bool:
        """Tell whether a scheduler, and not jobterm's runner, decides what starts here."""
        return self.backend != DIRECT


HERE: Final = Site()


def machine_title(remote: str) -> str:
    return remote or "this machine"


def missing_features(needs: Iterable[str]) -> str:
    """Say why this release cannot start a job with these `needs`, or nothing if it can."""
    missing = ", ".join(name for name in needs if name not in FEATURES)
    return missing and f"it needs {missing}, which this jobterm lacks: upgrade jobterm"


class Attempt(NamedTuple):
    """One execution. A waiting job's last attempt is the one still to come."""

    number: int = 1
    token: str = ""  # unique: marks the attempt's processes and its entry in a scheduler
    fresh: bool = False  # runs without `resume_args`
    automatic: Literal["", "retry", "auto_resume"] = ""
    submit_attempted: bool = False  # its backend may have it, whatever the answer was
    scheduler_id: str = ""
    handle: Mapping[str, str] = EMPTY  # what else its backend needs to find it again
    host: str = ""
    gpu_ids: tuple[int, ...] = ()
    started: float | None = None
    ended: float | None = None
    clock: float | None = None  # the monotonic start, moved on by each pause
    paused_at: float | None = None  # monotonic too
    stop: Literal["", "cancel", "timeout"] = ""  # the intent, saved before any signal
    stop_signal: str = ""
    stop_as: State | None = None  # where jobterm itself cancels it: how it then ends, and why
    stop_reason: str = ""
    warned: bool = False
    outcome: State | None = None
    cause: Cause = ""
    reason: str = ""
    exit_code: int | None = None
    log: str = ""  # only where the backend chose it
    stderr: str = ""
    container: str = ""
    usage: Mapping[str, str] = EMPTY  # for display, such as {"memory": "3.1G of 8G"}
    sampled: Mapping[str, float] = EMPTY  # once it has ended: see `core.metrics.samples`
    folder_version: int = 1  # of its batch's folders on a remote or a cluster
    fetched: bool = False  # with `shares_files`: its results have come home


class Place(NamedTuple):
    """Where a job's files are. `base` and `project` are paths on the launching machine."""

    base: str = ""  # what a relative `cwd` starts from
    project: str = ""
    source_dir: str = ""  # the persistent project folder on the job's machine
    frozen: str = ""  # the copy that the job runs in, if any
    fingerprint: str = ""
    commit: str = ""  # of the frozen copy; without one, of the project when the job last started
    frozen_folders: tuple[
        str, ...
    ] = ()  # hold a `log`, but also code, so are copied and not linked
    mixed_folders: tuple[str, ...] = ()  # the same for a `creates`; what is not code is linked
    root: str = ""  # jobterm's folder on the job's machine
    home: str = ""  # the user's home there
    roots: tuple[str, ...] = ()  # with `hosts`: `root` and `home` on each of them
    homes: tuple[str, ...] = ()
    python_env: str = ""  # the environment that was built for it


class Member(NamedTuple):
    """One site of a job's pool, and what the job is there."""

    remote: str = ""
    backend: str = ""  # empty for the machine's usual one, until it has answered
    spec: Spec | None = None  # where its `defaults` change the pool's
    place: Place = Place()
    ready: bool = False  # it has the code. If not, it gets it once it answers.
    refusal: str = ""  # why it cannot take the job

    @property
    def site(self) -> Site:
        return Site(self.remote, self.backend)


class Pool(NamedTuple):
    """Where a job may run. See `core.pools`."""

    name: str = ""  # as it was typed
    members: tuple[Member, ...] = ()  # in order of preference
    spec: Spec = Spec()  # with `place`, what the job is on the launching machine
    place: Place = Place()
    came_back: bool = False  # a scheduler has kept it waiting, so is preferred no more


class Destination(NamedTuple):
    """What a job becomes once its scheduler has let go of it. See `core.sending`."""

    remote: str = ""
    backend: str = DIRECT
    machine: str = ""
    machine_name: str = ""
    identity: str = ""
    run_dir: str = ""
    batch_wait_for: tuple[Condition, ...] = ()
    spec: Spec = Spec()
    place: Place = Place()
    pool: Pool | None = None
    held: bool = False  # by the user, who finds it so there too
    secured: bool = False  # its scheduler holds it, or has dropped it


class Stay(NamedTuple):
    """Where a job made its first attempts, before it was sent elsewhere."""

    remote: str = ""
    backend: str = DIRECT
    run_dir: str = ""
    spec: Spec = Spec()
    place: Place = Place()
    last_attempt: int = 1


class Job(NamedTuple):
    id: int = 0  # 0: launched by other means, and known only from a poll
    name: str = ""
    state: State = "queued"
    reason: str = ""
    holder: Holder = ""
    remote: str = ""
    backend: str = DIRECT
    machine: str = ""  # the id of the machine that queued it
    machine_name: str = ""
    adoptions: int = 0  # how often its batch had been adopted when this machine got it
    id_shift: int = 0  # from its id on the machine that launched it
    created: float = 0.0
    queue_order: float = 0.0
    batch: str = ""
    batch_id: int = 0  # the id of the batch's first job
    joins_batch: bool = False  # its batch's name also means the earlier launches of that name
    note: str = ""
    file: str = ""
    step: int = 0
    step_name: str = ""
    task: str = ""  # which of a script's array tasks or processes this is
    in_sequence: bool = False
    stop_on_failure: bool = False
    after_steps: tuple[int, ...] = ()
    after_ids: tuple[int, ...] = ()
    behind_ids: tuple[int, ...] = ()  # must have ended, no matter how
    # The steps whose points its launch put in those two: the matching ones, and all.
    each_steps: tuple[int, ...] = ()
    ended_steps: tuple[int, ...] = ()
    halted: float = 0.0  # when `max_failures` held it. Earlier failures no longer count.
    is_trial: bool = False  # it was drawn or may be pruned, so a later launch does not repeat it
    earlier_trials: tuple[int, ...] = ()  # of its search, in earlier launches
    space: Mapping[str, tuple[str, ...]] = EMPTY  # what a search draws its parameters from
    undrawn: bool = False  # its parameters are only stand-ins
    duplicate_ids: tuple[
        int, ...
    ] = ()  # on a batch's first job: live jobs that its launch left out
    batch_wait_for: tuple[Condition, ...] = ()
    identity: str = ""  # equal for duplicates
    origins: tuple[str, ...] = ()  # the foreign jobs that it resumes
    visible_gpus: tuple[int, ...] | None = None  # the launcher's CUDA_VISIBLE_DEVICES
    cpu_mask: tuple[int, ...] = ()  # the launcher's, if it leaves out some of this machine's CPUs
    run_dir: str = ""
    progress: float | None = None
    params: Mapping[str, str] = EMPTY
    axes: tuple[str, ...] = ()  # the parameters that differ within the step
    metrics: Mapping[str, float] = EMPTY
    # Set while part of its output is unread: the metrics whose last value may be in that part.
    stale_metrics: tuple[str, ...] | None = None
    best_goal: str = ""  # its goal, or the guess, as "min val_loss"
    best_step: float | None = None
    best_metrics: Mapping[str, float] = EMPTY  # as they were at that step
    warnings: tuple[str, ...] = ()  # those about its metrics, which outlast it
    templates: Mapping[str, Any] = EMPTY  # keys as written, where a launch filled them in
    spec: Spec = Spec()
    place: Place = Place()
    attempts: tuple[Attempt, ...] = (Attempt(),)
    pool: Pool | None = None
    shares_files: bool = False  # its results come home, and it gets those of jobs that it follows
    sending: Destination | None = None
    stays: tuple[Stay, ...] = ()
    needs: tuple[str, ...] = ()  # features that a release must have to start it
    unknown: tuple[Any, ...] = ()  # a later release's fields, which `core.store.codec` writes back

    @property
    def attempt(self) -> Attempt:
        return self.attempts[-1]

    @property
    def site(self) -> Site:
        return Site(self.remote, self.backend)

    @property
    def ref(self) -> str:
        """Return what a user types to name this job."""
        return str(self.id) if self.id else f"{self.backend}:{self.attempt.scheduler_id}"

    @property
    def launch_id(self) -> int:
        """Return the id that its scripts and paths know it by, whoever has adopted it since."""
        return self.id - self.id_shift

    @property
    def label(self) -> str:
        axes = () if self.undrawn else self.axes
        return " ".join([self.name, *(f"{axis}={self.params[axis]}" for axis in axes)])

    def at_each_stay(self) -> list["Job"]:
        """Return the job as it was in each place where it has left files, and as it is now."""
        earlier = []
        for stay in self.stays:
            fields = stay._asdict()
            attempts = self.attempts[: fields.pop("last_attempt")]
            there = self._replace(**fields, stays=())
            earlier.append(there._replace(attempts=attempts, state=attempts[-1].outcome or "lost"))
        return [*earlier, self]

    def at_attempt(self, number: int) -> "Job":
        """Return the job as it was in the place where it made that attempt."""
        return next((each for each in self.at_each_stay() if each.attempt.number >= number), self)

    def with_attempt(self, **changes: Any) -> "Job":
        return self._replace(attempts=(*self.attempts[:-1], self.attempt._replace(**changes)))


def with_quick_replace(kind: Any) -> None:
    """Give a record of many fields a `_replace` that looks only at the changed ones.

    The usual one takes three times as long, and each of a sweep's jobs meets it twenty times.
    """
    places = {name: at for at, name in enumerate(kind._fields)}

    def replace(record: Any, /, **changes: Any) -> Any:
        values = [*record]
        for name, value in changes.items():
            values[places[name]] = value
        return tuple.__new__(kind, values)

    kind._replace = replace


with_quick_replace(Job)
with_quick_replace(Attempt)
