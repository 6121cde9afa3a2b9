"""Changing the order of waiting jobs: exactly within a sequence, and as a hint elsewhere."""

from collections.abc import Mapping, Sequence

from jobterm.backends.slurm import fields, states
from jobterm.backends.slurm.commands import Command, scontrol
from jobterm.backends.slurm.options import passed_through
from jobterm.backends.slurm.order import Order, Step, step_of, with_slurm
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
    commands = []
    for batch in dict.fromkeys(j.batch_id for j in pending if j.ref in refs and j.in_sequence):
        members = [
            job
            for job in (*waiting, *(p for p in peers if p.id not in listed))
            if job.id and job.batch_id == batch
        ]
        commands += _rechain(
            [_as_seen(job, records) for job in members if job.ref in records], records
        )
    return commands + _renice(pending, records)


def _as_seen(job: Job, records: Mapping[str, Record]) -> Job:
    return job._replace(state=states.state_of(records[job.ref]))


def _rechain(members: Sequence[Job], records: Mapping[str, Record]) -> list[Command]:
    """Held meanwhile, and cleared first: Slurm refuses a circle, even one that would not last."""
    live = [job for job in members if with_slurm(job)]
    order = Order(live)
    groups: dict[tuple[Step, str, bool], list[Job]] = {}
    for job in live:
        if records[job.ref].state == "PENDING":
            key = step_of(job), records[job.ref].dependency, job.stop_on_failure
            groups.setdefault(key, []).append(job)
    begun = {step_of(job) for job in live if job.state in ACTIVE}
    step_by_base = {fields.base_of(job.attempt.scheduler_id): step_of(job) for job in live}
    clearing, setting = [], []
    for (step, dependency, _), jobs in groups.items():
        if step in begun or "?" in dependency:
            continue
        kept = _unrelated(jobs[0], dependency, step_by_base)
        earlier, later = order.neighbours(jobs[0])
        kind = "afterok" if jobs[0].stop_on_failure else "afterany"
        chain = [f"{kind}:{each}" for each in slurm_ids(earlier)]
        chain += [
            f"afterany:{each}" for each in slurm_ids([j for j in later if step_of(j) in begun])
        ]
        clearing += scontrol("update", jobs, "Dependency=" + ",".join(kept))
        setting += scontrol("update", jobs, "Dependency=" + ",".join(kept + chain))
    free = [job for jobs in groups.values() for job in jobs if job.state == "queued"]
    return scontrol("uhold", free) + clearing + setting + scontrol("release", free)


def _unrelated(job: Job, dependency: str, step_by_base: Mapping[str, Step]) -> list[str]:
    """The dependencies that do not come from the order of the steps."""
    kept = []
    for kind, each in fields.dependencies(dependency):
        step = step_by_base.get(fields.base_of(each))
        if step in (None, step_of(job)) or (
            step and kind == "afterok" and step[1] in job.after_steps
        ):
            kept.append(f"{kind}:{each}" if each else kind)
    return kept


def _renice(pending: Sequence[Job], records: Mapping[str, Record]) -> list[Command]:
    """Slurm takes equals in order of submission, so `nice` rises only where that order is left."""
    changes: dict[int, list[Job]] = {}
    level, last = 0, (0, 0)
    for job in pending:
        base, _, task = job.attempt.scheduler_id.partition("_")
        place = fields.whole(fields.base_of(base)), fields.whole(task)
        level += _NICE_STEP * (place < last)
        last = place
        own = passed_through(job).get("nice", "") if job.id else records[job.ref].nice % _NICE_STEP
        nice = level + fields.whole(str(own))
        if nice != records[job.ref].nice:
            changes.setdefault(nice, []).append(job)
    return [
        each for nice, jobs in changes.items() for each in scontrol("update", jobs, f"Nice={nice}")
    ]
