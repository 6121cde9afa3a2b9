"""A batch's record at its site, and what its jobs become on another machine.

A record is JSON Lines. Each line has some of the batch's jobs, and a later line wins.
"""

import json
import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from jobterm.core.errors import BadInput
from jobterm.core.graph import with_edges_of, with_ids_mapped
from jobterm.core.job import ADOPTED, LIVE, Job, Place
from jobterm.core.resolve import is_inside
from jobterm.core.store import codec
from jobterm.core.store.cache import columns_of, records_in

_OF_A_MACHINE = (
    *("id", "batch_id", "id_shift", "queue_order", "duplicate_ids", "earlier_trials"),
    *("file", "remote", "machine", "machine_name"),
)


class Recorded(NamedTuple):
    """A job as the machine that steers it last wrote it down, under that machine's ids."""

    job: Job
    follows: Mapping[int, str]  # by id: the `lasting_name` of jobs that it waits for
    tie: str  # why it needs that machine


def batch_key(job: Job) -> str:
    """Name a batch's folder. The name ends in the folder's version, unless that is 1.

    Ids alone would clash when two machines launch into one account.
    """
    first = (job.batch_id or job.id) - job.id_shift
    key, version = f"{job.backend}-{first}-{int(job.created * 1000):x}", job.attempt.folder_version
    return key if version == 1 else f"{key}-v{version}"


def lasting_name(job: Job) -> str:
    """Name a job in the same way on every machine."""
    return f"{batch_key(job)}/{job.launch_id}"


def id_on_host(job: Job) -> str:
    """Name a plain host's job for other machines, as a scheduler would name an array's task."""
    return f"{int(job.created * 1000) % 10**8}_{job.launch_id}"


def record_line(
    jobs: Sequence[Job], follows: Mapping[int, str], ties: Mapping[int, str], left: Sequence[int]
) -> str:
    """Write a line of a record. `left` has the launch ids of jobs that have gone elsewhere."""
    columns = {name: list(map(codec.plain, each)) for name, each in columns_of(jobs).items()}
    columns.pop("unknown", None)
    line = {"format": codec.FORMAT, "count": len(jobs), "jobs": columns}
    line |= {"follows": follows, "ties": ties, "left": left}
    return json.dumps(line, separators=(",", ":"), default=dict)


def read_record(text: str) -> dict[int, Recorded]:
    """Parse a record, by launch id. A line that was cut short is passed over."""
    latest: dict[int, tuple[dict[str, object], Mapping[int, str], str]] = {}
    for written in text.splitlines():
        try:
            line = json.loads(written)
        except ValueError:
            continue
        if line["format"] > codec.FORMAT:
            raise BadInput("a newer jobterm has launched jobs there: upgrade this one")
        follows = {int(key): name for key, name in line["follows"].items()}
        for values in records_in(line["jobs"], line["count"]):
            table = {k: v for k, v in zip(line["jobs"], values, strict=True) if v is not None}
            tie = line["ties"].get(str(table["id"]), "")
            latest[table["id"] - table["id_shift"]] = (table, follows, tie)
        for launch_id in line["left"]:
            latest.pop(launch_id, None)
    return {
        key: Recorded(codec.job_from(table), follows, tie)
        for key, (table, follows, tie) in sorted(latest.items())
    }


def renumbered(recorded: Recorded, job_id: int, first: int, ids: Mapping[str, int]) -> Job:
    """Give a job this machine's ids. `ids` has them by `lasting_name`."""
    job, known = recorded.job, {k: ids[name] for k, name in recorded.follows.items() if name in ids}
    return with_ids_mapped(job, known)._replace(
        id=job_id,
        batch_id=first,
        id_shift=job_id - job.launch_id,
        queue_order=job.queue_order + job_id - job.id,
        duplicate_ids=(),
        earlier_trials=(),
    )


def updated(own: Job, news: Job) -> Job:
    """Take another machine's word on a job, keeping the ids and folders that it has here."""
    place = news.place._replace(base=own.place.base, project=own.place.project)
    kept = {name: getattr(own, name) for name in _OF_A_MACHINE}
    return with_edges_of(news, own)._replace(**kept, place=place, sending=None)


def given_up(job: Job, adopter: str) -> Job:
    """Mark a job as another machine's to steer."""
    reason = f"adopted by {adopter}" if job.state in LIVE else job.reason
    return job._replace(machine=ADOPTED, machine_name=adopter, reason=reason, sending=None)


def in_checkout(place: Place, project: str) -> Place:
    """Point a job at this machine's copy of its project, if `project` is one by its name."""
    same = os.path.basename(project) == os.path.basename(place.project)
    if not (same and place.frozen and is_inside(place.base, place.project)):
        return place
    return place._replace(base=project + place.base[len(place.project) :], project=project)
