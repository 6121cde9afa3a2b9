"""Slurm's records of jobs that jobterm did not launch, as Jobs with no id."""

import contextlib
import math
import os
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from jobterm.backends.scheduler.listing import foreign_job
from jobterm.backends.slurm import fields, states
from jobterm.backends.slurm.directives import LONGEST_SCRIPT, read_directives, submitted_with
from jobterm.backends.slurm.records import Record, log_paths
from jobterm.backends.slurm.wait_job import is_wait_job
from jobterm.backends.transport.base import Transport
from jobterm.backends.transport.files import read_spans
from jobterm.core.errors import BadInput
from jobterm.core.job import ACTIVE, Job, Site
from jobterm.core.observation import Observation
from jobterm.core.poll_memo import PollMemo
from jobterm.core.spans import Span
from jobterm.core.spec import Spec

Row = tuple[str, Record]  # with the id of one job or task


def latest(queue: Mapping[str, Record], history: Mapping[str, Sequence[Record]]) -> Iterator[Row]:
    """Yield each job's latest record."""
    arrays = {fields.base_of(key) for key in history if "_" in key}
    for key, record in queue.items():
        if key in arrays and states.is_over(record):  # all that is left of its cancelled tasks
            continue
        runs = history.get(key)
        if runs and runs[-1].submitted == record.submitted and runs[-1].peak_memory:
            record = record._replace(peak_memory=runs[-1].peak_memory)
        yield key, record
    for key, runs in history.items():
        if key not in queue and states.is_over(runs[-1]):
            yield key, _with_submit_line(runs[-1])


def _with_submit_line(record: Record) -> Record:
    """Take the log paths from the command line, since before 24.05 accounting has none."""
    if record.stdout:
        return record
    options, _ = submitted_with(record.command)
    return record._replace(stdout=options.get("output", ""), stderr=options.get("error", ""))


def with_logs_from_script(transport: Transport, rows: Sequence[Row]) -> Sequence[Row]:
    """Take one submission's log paths from its script, where nothing else has them."""
    record = rows[0][1] if rows else None
    options, words = submitted_with(record.command) if record else ({}, [])
    if not record or record.in_queue or record.stdout or not words or "wrap" in options:
        return rows
    path = os.path.join(record.work_dir, words[0])
    if chunk := read_spans(transport, [Span(path, 0, LONGEST_SCRIPT)])[0]:
        with contextlib.suppress(BadInput):
            stated = {**read_directives(chunk.data, path), **options}
            if out := stated.get("output"):
                err = stated.get("error", "")
                return [(key, each._replace(stdout=out, stderr=err)) for key, each in rows]
    return rows


def named(rows: Iterable[Row], scheduler_id: str) -> list[Row]:
    """Choose, of one submission's rows, those that an id such as `12_[0-4]` stands for."""
    wanted = fields.job_id(scheduler_id)
    if wanted is None or not (wanted.tasks or wanted.component):
        return list(rows)
    spans = fields.ranges(wanted.tasks)
    return [
        (key, record)
        for key, record in rows
        if key == scheduler_id or any("_" in key and int(key.partition("_")[2]) in s for s in spans)
    ]


def worth_listing(rows: Iterable[Row], own: Container[str]) -> Iterator[Row]:
    for key, record in rows:
        # sbatch gives no id for a job that no node could run, yet Slurm records it as failed.
        rejected = record.mark and record.state == "FAILED" and not record.nodes
        helper = is_wait_job(record) or record.name == "jobterm-doctor"
        if not (key.partition("+")[0] in own or helper or rejected):
            yield key, record


def as_jobs(site: Site, rows: Iterable[Row], user: str, now: float, memo: PollMemo) -> list[Job]:
    jobs = []
    last: tuple[Record, Observation] | None = None  # an array's waiting tasks share one record
    for key, record in rows:
        if last is None or last[0] is not record:
            seen = states.sighting(record, now)
            last = (
                record,
                seen._replace(usage=states.usage(record)) if seen.state in ACTIVE else seen,
            )
        jobs.append(memo.get(f"job {key}", _job, site, key, record, last[1], user))
    return jobs


def _job(site: Site, key: str, record: Record, seen: Observation, user: str) -> Job:
    task = key.partition("_")[2] or record.id.component
    log, stderr = log_paths(record, key, user)
    resources = (record.tres, record.gres_per_node, record.gres_per_job, record.limit)
    return foreign_job(
        site,
        key,
        seen._replace(log=log, stderr=stderr),
        record.restarts + 1,
        marked=bool(record.mark),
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
