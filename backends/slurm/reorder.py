"""Changing the order of waiting jobs: exactly within a sequence, and as a hint elsewhere."""

from collections.abc import Iterator, Mapping, Sequence, Set

from jobterm.backends.scheduler.commands import Command
from jobterm.backends.slurm import fields, states
from jobterm.backends.slurm.commands import scontrol
from jobterm.backends.slurm.options import passed_through
from jobterm.backends.slurm.plan import dependencies, slurm_ids, with_slurm
from jobterm.backends.slurm.records import Record
from jobterm.core.graph import Graph, edge_key, past_failures, takes_turns
from jobterm.core.job import ACTIVE, Job

_NICE_STEP = 100


def reorder_commands(
    waiting: Sequence[Job],
    moved: Sequence[str],
    records: Mapping[str, Record],
    peers: Sequence[Job],
) -> list[Command]:
    """Build the commands for a new order. `records` has each job's row in the queue, by ref."""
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
    for batch in dict.fromkeys(j.batch_id for j in pending if j.ref in refs and takes_turns(j)):
        commands += _rechain([job for job in ranked if job.batch_id == batch], records, failing)
    return commands + _renice(pending, records)


def _may_have_failed(gone: Job) -> bool:
    """Judge a job that has left the queue, perhaps since the last poll."""
    return with_slurm(gone) or gone.state in ("failed", "lost")


def _rechain(
    members: Sequence[Job], records: Mapping[str, Record], failing: Set[str]
) -> list[Command]:
    """Rewrite a sequence's dependencies, with its jobs held meanwhile.

    They are cleared first: Slurm refuses a circle, even one that would not last.
    """
    live = [job for job in members if with_slurm(job)]
    steps = {fields.base_of(job.attempt.scheduler_id): job.step for job in live}
    begun = {job.step for job in live if job.state in ACTIVE}
    if any(past_failures(job) != job for job in live):
        begun |= {step for base, step in steps.items() if base in failing}
    graph = Graph({j.id: j._replace(state="running") if j.step in begun else j for j in live})
    groups: dict[object, list[Job]] = {}
    for job in live:
        if records[job.ref].state == "PENDING":
            groups.setdefault((edge_key(job), records[job.ref].dependency), []).append(job)
    clearing, setting = [], []
    for jobs in groups.values():
        job, dependency = jobs[0], records[jobs[0].ref].dependency
        if job.step in begun or "?" in dependency:
            continue
        # Only the array's own id still tells of a task that has failed and left the queue.
        needed = {graph.jobs[each].step for each in graph.needed(job)}
        needed |= begun if past_failures(job) != job else set()
        kept = [
            f"{kind}:{each}" if each else kind
            for kind, each in fields.dependencies(dependency)
            if (step := steps.get(fields.base_of(each))) in (None, job.step)
            or (kind == "afterok" and step in needed)
        ]
        succeed, end, _ = dependencies(graph, job)
        chain = [f"afterok:{each}" for each in slurm_ids(succeed)]
        chain += [f"afterany:{each}" for each in slurm_ids(end)]
        clearing += scontrol("update", jobs, "Dependency=" + ",".join(kept))
        setting += scontrol("update", jobs, "Dependency=" + ",".join(dict.fromkeys(kept + chain)))
    free = [job for jobs in groups.values() for job in jobs if job.state == "queued"]
    return scontrol("uhold", free) + clearing + setting + scontrol("release", free)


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
    """Give each job a level. Slurm starts equals as submitted, so only overtaken ones drop."""
    level, last, latest, previous = 0, (0, 0), (0, 0), Job()
    for job in pending:
        key = job.attempt.scheduler_id
        place = fields.whole(fields.base_of(key)), fields.whole(key.partition("_")[2])
        if takes_turns(job) and job.batch_id == previous.batch_id:  # its steps never compete
            overtaken = job.step == previous.step and place < last
        else:
            overtaken = place < latest
        level += overtaken
        last, latest, previous = place, place if overtaken else max(place, latest), job
        yield level
