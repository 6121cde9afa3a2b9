"""One job on request: finding it by its id, and what more Slurm knows of it."""

import contextlib
import os

from jobterm.backends.scheduler.layout import batch_folder
from jobterm.backends.slurm import fields, states
from jobterm.backends.slurm.directives import LONGEST_SCRIPT, read_directives, submitted_with
from jobterm.backends.slurm.judge import on_cluster
from jobterm.backends.slurm.layout import is_wrapped
from jobterm.backends.slurm.others import as_job, latest_records
from jobterm.backends.slurm.records import Record
from jobterm.backends.slurm.snapshot import look_up
from jobterm.backends.transport.base import Transport
from jobterm.backends.transport.files import read_spans
from jobterm.core import clock
from jobterm.core.errors import BadInput
from jobterm.core.job import ACTIVE, WAITING, Job, Site
from jobterm.core.spans import Span
from jobterm.core.units import short_moment


def find(transport: Transport, site: Site, scheduler_id: str) -> list[Job]:
    wanted = fields.job_id(scheduler_id)
    if wanted is None or wanted.step:
        raise BadInput(f"{scheduler_id!r} is not a Slurm job id, such as 123 or 123_4.")
    snapshot = look_up(transport, wanted.base)
    rows = list(latest_records(snapshot))
    if wanted.tasks or wanted.component:
        spans = fields.ranges(wanted.tasks)
        rows = [
            (key, record)
            for key, record in rows
            if key == scheduler_id
            or any("_" in key and int(key.partition("_")[2]) in s for s in spans)
        ]
    out, err = _logs_in_script(transport, rows[0][1]) if rows else ("", "")
    jobs = [
        as_job(site, key, record._replace(stdout=out, stderr=err) if out else record, snapshot)
        for key, record in rows
    ]
    return sorted(jobs, key=lambda job: job.queue_order)


def _logs_in_script(transport: Transport, record: Record) -> tuple[str, str]:
    """Where accounting has no log path, the script that was submitted may still say."""
    options, words = submitted_with(record.command)
    if record.in_queue or record.stdout or not words or "wrap" in options:
        return "", ""
    path = os.path.join(record.work_dir, words[0])
    if chunk := read_spans(transport, [Span(path, 0, LONGEST_SCRIPT)])[0]:
        with contextlib.suppress(BadInput):
            stated = {**read_directives(chunk.data, path), **options}
            return stated.get("output", ""), stated.get("error", "")
    return "", ""


def details(transport: Transport, job: Job) -> dict[str, str]:
    key = job.attempt.scheduler_id
    if not key:
        return {}
    snapshot = look_up(transport, fields.base_of(key))
    record = dict(latest_records(snapshot)).get(key) if on_cluster(job, snapshot) else None
    if record is None or (job.id and record.mark not in ("", job.attempt.handle.get("part"))):
        return {}
    state = states.state_of(record)
    start = record.started if state in WAITING else None
    so_far = states.usage(record) if state in ACTIVE else {}
    found = {
        "Slurm state": record.state,
        "Slurm reason": record.reason,
        "expected start": short_moment(start, clock.now()) if start else "",
        "dependency": record.dependency,
        "partition": record.partition,
        "nodes": record.nodes,
        "resources": record.tres,
        "restarts": str(record.restarts or ""),
        "nice": str(record.nice or ""),
        "cancelled by uid": record.cancelled_by,
        "time so far": so_far.get("time", ""),
    }
    if is_wrapped(job):
        found["Slurm's messages"] = f"{batch_folder(job)}/out/{key}"
    return {name: value for name, value in found.items() if value}
