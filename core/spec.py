"""What a job asks for: its job keys, parsed. Unset keys are empty or None."""

import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from jobterm.core.errors import BadInput

EMPTY: Mapping[str, Any] = MappingProxyType({})
ANY_LOCK_FILE = "true"  # as `python_env`: whichever the project has


class Warn(NamedTuple):
    signal: str = "USR1"
    before: float = 300.0


class Condition(NamedTuple):
    """One way for a `wait_for` to hold."""

    gpu_free: tuple[int, ...] = ()
    log: str = ""
    matches: str = ""
    finished: bool = False
    if_missing: str = "wait"
    file: str = ""
    pid_exit: int = 0
    at: float = 0.0


class Container(NamedTuple):
    image: str = ""
    mounts: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    setup: str = ""


class Pack(NamedTuple):
    workers: int = 1
    slots: int = 1  # points at once in each
    time: float | None = None  # of a worker


class Patterns(NamedTuple):
    """The user's regular expressions. Each kind replaces the built-in reading of that kind."""

    progress: str | None = None
    metrics: tuple[str, ...] = ()

    def without_guesses(self) -> "Patterns":
        """Read no metrics but the user's. Any pattern turns guessing off."""
        return self if self.metrics else self._replace(metrics=(r"(?P<nothing>(?!))",))


class Spec(NamedTuple):
    """A job's keys, in seconds and MiB. Text may hold placeholders: see `core.resolve`."""

    command: str | tuple[str, ...] = ()
    script: str = ""
    cwd: str = ""
    setup: str = ""
    env: Mapping[str, str] = EMPTY
    pass_env: tuple[str, ...] = ()
    log: str = ""
    watch: tuple[str, ...] = ()
    gpus: int | None = None
    gpu_ids: tuple[int, ...] = ()
    gpu_type: str = ""
    gpu_memory: int | None = None
    cpus: int | None = None
    memory: int | None = None
    time: float | None = None
    warn: Warn | None = None
    nodes: int | None = None
    tasks: int | None = None
    hosts: tuple[str, ...] = ()
    max_parallel: int | None = None
    max_failures: int | None = None
    pack: Pack | None = None
    prune: bool = False
    wait_for: tuple[Condition, ...] = ()
    creates: str = ""
    lock: str = ""
    retries: int = 0
    auto_resume: int = 0
    checkpoint: str = ""
    resume_args: tuple[str, ...] = ()
    resume_env: Mapping[str, str] = EMPTY
    snapshot: bool = False
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    runs_dir: str = ""
    remote_dir: str = ""
    python_env: str = ""
    container: tuple[Container, ...] = ()
    discard_under: float | None = None
    notify: str = ""
    tags: tuple[str, ...] = ()
    progress: str = ""
    metrics: tuple[str, ...] = ()
    metrics_from: tuple[str, ...] = ()
    goal: str = ""
    fail_if: tuple[str, ...] = ()
    slurm: Mapping[str, str | bool] = EMPTY
    condor: Mapping[str, str | bool] = EMPTY

    @property
    def account(self) -> str:
        """Name what the job is charged to, if it says."""
        return str(self.slurm.get("account") or self.condor.get("accounting_group") or "")

    def partition_on(self, backend: str) -> str:
        """Name the partition that it asks for. A backend reads only the options of its own name."""
        options = {"slurm": self.slurm, "condor": self.condor}.get(backend, EMPTY)
        return str(options.get("partition", ""))

    @property
    def gpu_count(self) -> int:
        """Count the GPUs on each node, however they were asked for."""
        if self.gpu_ids:
            return len(self.gpu_ids)
        if self.gpus is not None:
            return self.gpus
        return 1 if self.gpu_memory or self.gpu_type else 0

    @property
    def node_count(self) -> int:
        return len(self.hosts) or self.nodes or 1

    @property
    def copies(self) -> int:
        """Count the ranks that jobterm starts, each with its own run script and log."""
        return 1 if self.script or self.tasks else self.node_count

    def given(self) -> dict[str, Any]:
        """List the keys that were set."""
        return {
            key: value
            for key, value in zip(self._fields, self, strict=True)
            if value != self._field_defaults[key]
        }


class Mount(NamedTuple):
    source: str
    target: str  # empty for the source's own path
    read_only: bool


def parse_mount(text: str) -> Mount:
    """Read one of a container's `mounts`, written SOURCE[:TARGET][:ro|:rw]."""
    source, *rest = re.split(r":(?![^{}]*\})", text)  # a placeholder's format has a colon too
    mode = rest.pop() if rest and rest[-1] in ("ro", "rw") else "rw"
    if not source or len(rest) > 1 or (rest and not rest[0].startswith(("/", "{"))):
        raise BadInput(
            f"the mount '{text}' is not SOURCE, SOURCE:/TARGET, or one of those with :ro or :rw"
        )
    return Mount(source, "".join(rest), mode == "ro")
