"""Changing the order of waiting jobs: exactly within a sequence, and as a hint elsewhere."""

from collections.abc import Iterator, Mapping, Sequence, Set

from jobterm.backends.slurm import fields, states
from jobterm.backends.slurm.commands import Command, scontrol
from jobterm.backends.slurm.options import passed_through
from jobterm.backends.slurm.order import Order, Step, step_of, stops_for, with_slurm
from jobterm.backends.slurm.plan import slurm_ids
from jobterm.backends.slurm.records import Record
from jobterm.core.job import ACTIVE, Job

_NICE_STEP = 100


def reorder_commands(
    waiting: Sequence[Job],
    moved: Sequence[str],
    records: Mapping[str, Record],
    peers: Sequence[Job],
) -> list[Command]:
    """`records` holds the queue's row for each waiting job and peer, by `Job.ref`."""
    refs = set(moved)
    pending = [job for job in waiting if job.ref in records and records[job.ref].state == "PENDING"]
    listed = {job.id for job in waiting}
    ranked = [
        job._replace(queue_order=queue_order, state=states.state_of(records[job.ref]))
        for queue_order, job in enumerate(
            [*(job for job in peers if job.id not in listed), *waiting]
        )
        if job.id and job.ref in records
    ]
    failing = {
        fields.base_of(job.attempt.scheduler_id)
        for job in (*peers, *waiting)
        if job.ref not in records and _may_have_failed(job)
    }
    commands = []
    for batch in dict.fromkeys(j.batch_id for j in pending if j.ref in refs and j.in_sequence):
        commands += _rechain([job for job in ranked if job.batch_id == batch], records, failing)
    return commands + _renice(pending, records)


def _may_have_failed(gone: Job) -> bool:
    """For a job that has left the queue, perhaps since the last poll."""
    return with_slurm(gone) or gone.state in ("failed", "lost")


def _rechain(
    members: Sequence[Job], records: Mapping[str, Record], failing: Set[str]
) -> list[Command]:
    """Held meanwhile, and cleared first: Slurm refuses a circle, even one that would not last."""
    live = [job for job in members if with_slurm(job)]
    order = Order(live)
    groups: dict[tuple[Step, str, bool], list[Job]] = {}
    for job in live:
        if records[job.ref].state == "PENDING":
            key = step_of(job), records[job.ref].dependency, job.stop_on_failure
            groups.setdefault(key, []).append(job)
    step_by_base = {fields.base_of(job.attempt.scheduler_id): step_of(job) for job in live}
    begun = {step_of(job) for job in live if job.state in ACTIVE}
    if any(job.stop_on_failure for job in live):
        begun |= {step for base, step in step_by_base.items() if base in failing}
    clearing, setting = [], []
    for (step, dependency, _), jobs in groups.items():
        if step in begun or "?" in dependency:
            continue
        kept = _unrelated(jobs[0], dependency, step_by_base, begun)
        earlier, later = order.neighbours(jobs[0])
        needed = [job for job in earlier if stops_for(jobs[0], job)]
        ended = [job for job in earlier if not stops_for(jobs[0], job)]
        ended += [job for job in later if step_of(job) in begun]
        chain = [f"afterok:{each}" for each in slurm_ids(needed)]
        chain += [f"afterany:{each}" for each in slurm_ids(ended)]
        clearing += scontrol("update", jobs, "Dependency=" + ",".join(kept))
        setting += scontrol("update", jobs, "Dependency=" + ",".join(dict.fromkeys(kept + chain)))
    free = [job for jobs in groups.values() for job in jobs if job.state == "queued"]
    return scontrol("uhold", free) + clearing + setting + scontrol("release", free)


def _unrelated(
    job: Job, dependency: str, step_by_base: Mapping[str, Step], begun: Set[Step]
) -> list[str]:
    """The dependencies that do not come from the order of the steps."""
    kept = []
    for kind, each in fields.dependencies(dependency):
        step = step_by_base.get(fields.base_of(each))
        # Only the array's own id still tells of a task that has failed and left the queue.
        stops = job.stop_on_failure and step in begun
        needed = step is not None and kind == "afterok" and (stops or step[1] in job.after_steps)
        if needed or step in (None, step_of(job)):
            kept.append(f"{kind}:{each}" if each else kind)
    return kept


def _renice(pending: Sequence[Job], records: Mapping[str, Record]) -> list[Command]:
    changes: dict[int, list[Job]] = {}
    for job, level in zip(pending, nice_levels(pending), strict=True):
        had = records[job.ref].nice
        own = fields.whole(str(passed_through(job).get("nice"))) if job.id else had % _NICE_STEP
        if (nice := level * _NICE_STEP + own) != had:
            changes.setdefault(nice, []).append(job)
    return [
        each for nice, jobs in changes.items() for each in scontrol("update", jobs, f"Nice={nice}")
    ]


def nice_levels(pending: Sequence[Job]) -> Iterator[int]:
    """Slurm starts equals in order of submission, so only an overtaken job needs a new level."""
    level, last, latest, previous = 0, (0, 0), (0, 0), Job()
    for job in pending:
        key = job.attempt.scheduler_id
        place = fields.whole(fields.base_of(key)), fields.whole(key.partition("_")[2])
        if job.in_sequence and job.batch_id == previous.batch_id:  # its steps never compete
            overtaken = job.step == previous.step and place < last
        else:
            overtaken = place < latest
        level += overtaken
        last, latest, previous = place, place if overtaken else max(place, latest), job
        yield level
