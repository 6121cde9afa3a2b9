"""One look at a cluster: one round trip and a fixed number of scheduler calls."""

import os
from collections.abc import Iterable, Mapping, Sequence
from shlex import join, quote
from typing import NamedTuple

from jobterm.backends.scheduler.layout import batch_folder
from jobterm.backends.script.status import Status, parse_status
from jobterm.backends.slurm import records
from jobterm.backends.slurm.fields import base_of, job_id
from jobterm.backends.slurm.layout import is_wrapped, shell_code
from jobterm.backends.slurm.records import END, FIELD, Record
from jobterm.backends.transport.base import Transport
from jobterm.backends.transport.files import checked
from jobterm.core.job import Job
from jobterm.core.poll_memo import PollMemo

_RECENT = "--starttime=now-24hours --endtime=now --state=BF,CA,CD,DL,F,NF,OOM,PR,TO"
_FORMAT = f":{FIELD},".join(records.QUEUE_FIELDS.split()) + f":{END}"
_IDS_PER_ARGUMENT = 10_000  # one argument holds 128 kB


class Snapshot(NamedTuple):
    cluster: str
    user: str
    now: float  # by the cluster's clock
    accounting: str  # "yes", "none" or "down"
    queue: Mapping[str, Record]  # by the id of each job and task
    history: Mapping[str, Sequence[Record]]  # each run, the oldest first
    statuses: Mapping[str, Mapping[int, Status]]  # by token, then attempt


def look(
    transport: Transport,
    jobs: Sequence[Job],
    *,
    recent: bool = False,
    history: bool = True,
    memo: PollMemo | None = None,
) -> Snapshot:
    """The user's whole queue; with `history`, what accounting and the run folders say of `jobs`."""
    known = [job for job in jobs if job.attempt.scheduler_id] if history else []
    bases = list(dict.fromkeys(base_of(job.attempt.scheduler_id) for job in known))
    accounts = [f'--user="$me" {_RECENT}'] if recent else []
    for first in range(0, len(bases), _IDS_PER_ARGUMENT):
        accounts.append(quote("--jobs=" + ",".join(bases[first : first + _IDS_PER_ARGUMENT])))
    return _take(transport, '--user="$me"', accounts, _status_lines(known), memo)


def look_up(transport: Transport, base: str) -> Snapshot:
    """One job or array, whoever owns it."""
    which = quote(f"--jobs={base}")
    return _take(transport, which, [f"--allusers {which}"], "")


def _take(
    transport: Transport,
    which: str,
    accounts: Sequence[str],
    statuses: str,
    memo: PollMemo | None = None,
) -> Snapshot:
    """The queue is read first: a job that has left it has by then written all that it will."""
    mark = os.urandom(12).hex()
    calls = "".join(f'[ "$accounting" != yes ] || accounts {each}\n' for each in accounts)
    script = f"""{shell_code("common", "poll")}
exec 3>&1
field={quote(FIELD)}
queue {which} --Format={quote(_FORMAT)}
printf {mark}
folded_ids {which}
printf {mark}
choose_columns {records.ACCOUNT_FIELDS}
{calls}printf {mark}
{statuses}printf {mark}
settings
echo "user=$(id -un)"; echo "now=$(date +%s)"; echo "accounting=$accounting"
"""
    answer = checked(transport, script, "ask Slurm", timeout=240).decode(errors="surrogateescape")
    queue, folded, accounted, noted, settings = answer.split(mark)
    facts = parse_settings(settings)
    return Snapshot(
        cluster=facts.get("ClusterName", ""),
        user=facts["user"],
        now=float(facts["now"]),
        accounting=facts["accounting"],
        queue=_with_omitted(records.parse_queue(queue, memo), folded),
        history=by_job(records.parse_accounts(accounted)),
        statuses=_parse_statuses(noted),
    )


def _with_omitted(queue: dict[str, Record], folded: str) -> dict[str, Record]:
    """Add the tasks that only the folded listing names, each with its array's own record."""
    if not folded:
        return queue
    arrays = {each.raw_id: each for each in queue.values() if each.raw_id == each.id.base}
    for found in filter(None, map(job_id, folded.split())):
        if found.tasks and found.base in arrays:
            for key in found.each():
                queue.setdefault(key, arrays[found.base])
    return queue


def parse_settings(text: str) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in text.splitlines())


def by_job(accounted: Iterable[Record]) -> dict[str, list[Record]]:
    """Both accounting calls may list a run; the later word on it counts."""
    runs: dict[str, dict[float, Record]] = {}
    for record in accounted:
        for each in record.id.each():
            known = runs.setdefault(each, {})
            earlier = known.get(record.submitted or 0)
            if earlier and earlier.nodes and earlier.started != record.started:
                known[(record.submitted or 0) + 0.5] = record  # requeued in its first second
            else:
                known[record.submitted or 0] = record
    return {each: [known[when] for when in sorted(known)] for each, known in runs.items()}


def _status_lines(jobs: Sequence[Job]) -> str:
    roots: dict[str, list[Job]] = {}
    for job in jobs:
        if is_wrapped(job):
            roots.setdefault(job.place.root, []).append(job)
    lines = ""
    for root, members in roots.items():
        wanted = join(f"{job.attempt.token} {job.attempt.number}" for job in members)
        folders = dict.fromkeys(os.path.basename(batch_folder(job)) for job in members)
        started = " ".join(f"{folder}/started/*" for folder in folders)
        lines += (
            f"(cd {quote(root)}/batches 2>/dev/null || exit 0\n"
            f"printf '%s\\n' {wanted} {started} | statuses) || exit 1\n"
        )
    return lines


def _parse_statuses(text: str) -> dict[str, dict[int, Status]]:
    statuses: dict[str, dict[int, Status]] = {}
    for block in text.split(END)[1:]:
        heading, _, lines = block.partition("\n")
        token, _, number = heading.partition(" ")
        status = parse_status(lines)
        if number.isdigit() and status.get("token") == token:
            statuses.setdefault(token, {})[int(number)] = status
    return statuses
