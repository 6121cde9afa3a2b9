"""A job as one flat row: all that listings and the plan need, and cheap to load by thousands."""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from jobterm.core.job import WAITING, Holder, Job, Site, State
from jobterm.core.pools import candidates, results_are_due, with_edits
from jobterm.core.resolve import log_path, other_logs, shown_command, written_command
from jobterm.core.secrets import masked_text
from jobterm.core.spec import Condition


class Ask(NamedTuple):
    """What a pool's job needs of one member. All but the last stand in for fields of its row."""

    remote: str
    backend: str
    lock: str
    gpus: int
    wanted_gpus: Sequence[int]
    visible_gpus: Sequence[int] | None
    cpu_mask: Sequence[int]
    gpu_type: str
    gpu_memory: int | None
    cpus: int | None
    memory: int | None
    ready: bool

    @property
    def site(self) -> Site:
        return Site(self.remote, self.backend)


class Row(NamedTuple):
    id: int
    name: str
    label: str  # the name and the parameters that tell it from its siblings
    command: str
    written_command: str  # with its placeholders and its whole length, if that is not `command`
    state: State
    reason: str
    holder: Holder
    stopping: bool
    exit_code: int | None
    attempt: int
    remote: str
    backend: str
    scheduler_id: str
    submit_attempted: bool
    machine: str
    machine_name: str
    host: str
    project: str
    launched_in: str  # the queue file's folder, or the one that `run` was typed in
    batch: str
    batch_id: int
    joins_batch: bool
    tags: Sequence[str]
    note: str
    commit: str
    step: int
    step_name: str
    params: Mapping[str, str]
    gpu_ids: Sequence[int]  # the ones it was given
    log: str
    other_logs: Sequence[str]  # its stderr and its `watch` files
    patterns: Sequence[str]  # the `progress` key and then `metrics`, if either is set
    run_dir: str
    created: float
    started: float | None
    ended: float | None
    earlier_time: float  # seconds that the attempts before this one ran
    progress: float | None
    metrics: Mapping[str, float]
    stale_metrics: Sequence[str] | None
    identity: str
    notify: bool
    pool: str
    results_due: bool  # they are on their way home
    # What the plan reads.
    queue_order: float
    members: Sequence[Sequence[Any]]  # while it waits, an `Ask` for each that it may go to
    leaving: bool  # it is being taken back from its scheduler
    shares_files: bool
    in_sequence: bool
    stop_on_failure: bool
    after_steps: Sequence[int]
    after_ids: Sequence[int]
    behind_ids: Sequence[int]
    needs: Sequence[str]
    conditions: Sequence[str]  # one name for each `wait_for` that must have held
    max_parallel: int | None
    undrawn: bool
    lock: str
    gpus: int
    wanted_gpus: Sequence[int]
    visible_gpus: Sequence[int] | None
    cpu_mask: Sequence[int]
    gpu_type: str
    gpu_memory: int | None
    cpus: int | None
    memory: int | None
    hosts: Sequence[str]
    time: float | None
    launch_id: int = 0
    max_failures: int | None = None
    halted: float = 0.0
    prune: bool = False
    is_packed: bool = False
    has_checkpoint: bool = False  # as a key, whether or not one is written yet
    origins: Sequence[str] = ()
    partition: str = ""  # the one that it runs in, or asks for
    goal: str = ""  # as the user set it. `core.metrics.goal` reads this and the next three.
    best_goal: str = ""
    best_step: float | None = None
    best_metrics: Mapping[str, float] = {}
    warnings: Sequence[str] = ()
    usage: Mapping[str, float] = {}  # the latest sample; once it has ended, means and peaks
    part_of: str = ""  # if another job submitted it, as a DAG does its nodes: that one's `group`
    # Read from a running job's log, and never stored.
    position: str = ""
    remaining: float | None = None
    last_line: str = ""

    @property
    def site(self) -> Site:
        return Site(self.remote, self.backend)

    @property
    def ref(self) -> str:
        """Return what a user types to name this job."""
        return str(self.id) if self.id else f"{self.backend}:{self.scheduler_id}"

    @property
    def key(self) -> str:
        """Return a name that is unique among all rows, those of several clusters included."""
        return str(self.id) if self.id else f"{self.ref}@{self.remote}"

    @property
    def group(self) -> str:
        """Return a value shared by rows that fold into one: a step's sweep, an array or a DAG."""
        if self.id:
            return f"{self.batch_id}.{self.step}"
        return self.part_of or f"{self.backend}:{self.batch_id or self.scheduler_id}@{self.remote}"

    def run_time(self, now: float) -> float:
        """Add up the time of all its attempts."""
        return self.earlier_time + ((self.ended or now) - self.started if self.started else 0)

    @property
    def asks(self) -> list[Ask]:
        return [Ask(*each) for each in self.members]

    def asking(self, ask: Ask) -> "Row":
        """Return the row as it would be on that member of its pool."""
        fields: dict[str, Any] = ask._asdict()
        del fields["ready"]
        return self._replace(**fields)

    def with_reason(self, reason: str) -> "Row":
        """Copy the row with a reason, at a third of what `_replace` would cost a listing."""
        fields = list(self)
        fields[_REASON] = reason
        return tuple.__new__(Row, fields)


_REASON = Row._fields.index("reason")


def without_parts(rows: Sequence[Row]) -> list[Row]:
    """Leave out the jobs that another of these has submitted."""
    leaders = {row.group for row in rows if not row.part_of}
    return [row for row in rows if row.part_of not in leaders]


def condition_sets(job: Job) -> dict[str, tuple[Condition, ...]]:
    """Name the job's `wait_for` lists, so that jobs which share one are freed together."""
    return {
        f"gate-{zlib.crc32(ascii(conditions).encode()):08x}": conditions
        for conditions in (job.batch_wait_for, job.spec.wait_for)
        if conditions
    }


def _asks_of(job: Job) -> list[Ask]:
    shared = with_edits(job).spec
    return [
        Ask(
            each.remote,
            each.backend,
            (spec := each.spec or shared).lock,
            spec.gpu_count,
            spec.gpu_ids,
            None if each.remote else job.visible_gpus,
            () if each.remote else job.cpu_mask,
            spec.gpu_type,
            spec.gpu_memory,
            spec.cpus,
            spec.memory,
            each.ready,
        )
        for each in candidates(job)
    ]


def row_of(job: Job) -> Row:
    spec, attempt = job.spec, job.attempt
    ran_in = attempt.handle.get("ran_in") if attempt.started else ""
    written = written_command(job)[:4000]
    shown = (written if job.undrawn else shown_command(job))[:300]
    return Row(
        id=job.id,
        name=job.name,
        label=job.label,
        command=masked_text(shown),
        written_command="" if written == shown else masked_text(written),
        state=job.state,
        reason=job.reason,
        holder=job.holder,
        stopping=bool(attempt.stop) and attempt.outcome is None,
        exit_code=attempt.exit_code,
        attempt=attempt.number,
        remote=job.remote,
        backend=job.backend,
        scheduler_id=attempt.scheduler_id,
        submit_attempted=attempt.submit_attempted,
        machine=job.machine,
        machine_name=job.machine_name,
        host=attempt.host,
        project=job.place.project,
        launched_in=job.place.base,
        batch=job.batch,
        batch_id=job.batch_id,
        joins_batch=job.joins_batch,
        tags=spec.tags,
        note=job.note,
        commit=job.place.commit,
        step=job.step,
        step_name=job.step_name,
        params={} if job.undrawn else job.params or {},
        gpu_ids=attempt.gpu_ids,
        log=log_path(job),
        other_logs=other_logs(job),
        patterns=(spec.progress, *spec.metrics) if spec.progress or spec.metrics else (),
        run_dir=job.run_dir,
        created=job.created,
        started=attempt.started,
        ended=attempt.ended,
        earlier_time=sum(a.ended - a.started for a in job.attempts[:-1] if a.started and a.ended),
        progress=job.progress,
        metrics=job.metrics or {},
        stale_metrics=job.stale_metrics,
        identity=job.identity,
        notify=bool(spec.notify),
        pool=job.pool.name if job.pool else "",
        results_due=results_are_due(job),
        queue_order=job.queue_order,
        members=_asks_of(job) if job.pool and job.state in WAITING else (),
        leaving=job.sending is not None,
        shares_files=job.shares_files,
        in_sequence=job.in_sequence,
        stop_on_failure=job.stop_on_failure,
        after_steps=job.after_steps,
        after_ids=job.after_ids,
        behind_ids=job.behind_ids,
        needs=job.needs,
        conditions=tuple(condition_sets(job)),
        max_parallel=spec.max_parallel,
        undrawn=job.undrawn,
        launch_id=job.launch_id,
        max_failures=spec.max_failures,
        halted=job.halted,
        prune=spec.prune,
        has_checkpoint=bool(spec.checkpoint),
        is_packed=bool(spec.pack) and job.site.scheduled,
        origins=job.origins,
        partition=ran_in or spec.partition_on(job.backend),
        lock=spec.lock,
        gpus=spec.gpu_count,
        wanted_gpus=spec.gpu_ids,
        visible_gpus=None if job.remote else job.visible_gpus,
        cpu_mask=() if job.remote else job.cpu_mask,
        gpu_type=spec.gpu_type,
        gpu_memory=spec.gpu_memory,
        cpus=spec.cpus,
        memory=spec.memory,
        hosts=spec.hosts,
        time=spec.time,
        goal=spec.goal,
        best_goal=job.best_goal,
        best_step=job.best_step,
        best_metrics=job.best_metrics or {},
        warnings=job.warnings,
        usage=attempt.sampled or {},
    )


def condition_key(row: Row, name: str) -> str:
    """Name one `wait_for` of one batch."""
    return f"{row.batch_id} {name}"
