"""Jobs that jobterm did not launch, as Jobs with no id."""

import math
import os
from collections.abc import Container, Iterator
from functools import lru_cache

from jobterm.backends.scheduler.foreign_jobs import other_job
from jobterm.backends.slurm import fields, states
from jobterm.backends.slurm.directives import submitted_with
from jobterm.backends.slurm.gate import is_gate
from jobterm.backends.slurm.logpaths import log_paths
from jobterm.backends.slurm.records import Record
from jobterm.backends.slurm.snapshot import Snapshot
from jobterm.core.job import ACTIVE, Job, Site
from jobterm.core.observation import Observation
from jobterm.core.poll_memo import PollMemo
from jobterm.core.spec import Spec


def latest_records(snapshot: Snapshot) -> Iterator[tuple[str, Record]]:
    arrays = {fields.base_of(key) for key in snapshot.history if "_" in key}
    for key, record in snapshot.queue.items():
        if key in arrays and states.is_over(record):  # all that is left of its cancelled tasks
            continue
        runs = snapshot.history.get(key)
        if runs and runs[-1].submitted == record.submitted and runs[-1].peak_memory:
            record = record._replace(peak_memory=runs[-1].peak_memory)
        yield key, record
    for key, runs in snapshot.history.items():
        if key not in snapshot.queue and states.is_over(runs[-1]):
            yield key, _with_submit_line(runs[-1])


def _with_submit_line(record: Record) -> Record:
    """Before 24.05 accounting has no log path, but the command line may."""
    if record.stdout:
        return record
    options, _ = submitted_with(record.command)
    return record._replace(stdout=options.get("output", ""), stderr=options.get("error", ""))


def other_jobs(site: Site, snapshot: Snapshot, own: Container[str], memo: PollMemo) -> list[Job]:
    jobs = []
    last: tuple[Record, Observation] | None = None  # an array's waiting tasks share one record
    for key, record in latest_records(snapshot):
        if key.partition("+")[0] in own or is_gate(record) or _was_rejected(record):
            continue
        if last is None or last[0] is not record:
            last = record, _sighting(record, snapshot.now)
        jobs.append(memo.get(f"job {key}", _job, site, key, record, last[1], snapshot.user))
    return jobs


def _was_rejected(record: Record) -> bool:
    """sbatch gives no id for a job that no node could run, yet Slurm records it as failed."""
    return bool(record.mark) and record.state == "FAILED" and not record.nodes


def as_job(site: Site, key: str, record: Record, snapshot: Snapshot) -> Job:
    return _job(site, key, record, _sighting(record, snapshot.now), snapshot.user)


def _sighting(record: Record, now: float) -> Observation:
    seen = states.sighting(record, now)
    return seen._replace(usage=states.usage(record)) if seen.state in ACTIVE else seen


def _job(site: Site, key: str, record: Record, seen: Observation, user: str) -> Job:
    task = key.partition("_")[2] or record.id.component
    job = other_job(site, key, seen, record.restarts + 1, log_paths(record, key, user))
    resources = (record.tres, record.gres_per_node, record.gres_per_job, record.limit)
    return job._replace(
        name=record.name,
        created=record.submitted or 0.0,
        queue_order=int(record.id.base) + int(task or 0) / 1e7,
        batch=record.name if task else "",
        batch_id=int(record.id.base),
        task=task,
        spec=_spec(*resources, record.partition, record.work_dir, record.command),
    )


@lru_cache(maxsize=256)
def _spec(
    tres: str,
    per_node: str,
    per_job: str,
    limit: float | None,
    partition: str,
    folder: str,
    command: str,
) -> Spec:
    totals = fields.tres(tres)
    nodes = fields.whole(totals.get("node", "")) or 1
    counted = fields.gpus(tres) or fields.gpus(per_job)
    gpus = counted or fields.gpus(per_node)
    return Spec(
        command=command or (),
        cwd=os.path.normpath(folder) if folder else "",
        gpus=math.ceil(sum(gpus.values()) / (nodes if counted else 1)) or None,
        gpu_type=next(iter(gpus), "") if len(gpus) == 1 else "",
        cpus=fields.whole(totals.get("cpu", "")) // nodes or None,
        memory=int((fields.memory(totals.get("mem", "")) or 0) / nodes) or None,
        time=limit,
        nodes=nodes if nodes > 1 else None,
        slurm={"partition": partition},
    )
