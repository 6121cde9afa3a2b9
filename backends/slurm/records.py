"""What squeue and sacct say of jobs, in one shape."""

import re
from typing import NamedTuple

from jobterm.backends.slurm import fields
from jobterm.backends.slurm.fields import JobId, given, moment, whole
from jobterm.core.poll_memo import PollMemo

FIELD, END = "\x1f", "\x1e"
# Free text comes last, so that a separator inside it cannot shift what decides a job's state.
QUEUE_FIELDS = (
    "JobArrayID JobID State exit_code SubmitTime StartTime EndTime TimeUsed TimeLimit NodeList "
    "Partition Reason RestartCnt tres-alloc tres-per-node tres-per-job Dependency Nice "
    "NumTasks Comment WorkDir StdOut StdErr Command Name"
)
ACCOUNT_FIELDS = (
    "JobID JobIDRaw State ExitCode Submit Start End Elapsed Timelimit NodeList Partition "
    "ReqTRES AllocTRES MaxRSS WorkDir StdOut StdErr SubmitLine JobName"
)
_QUEUE_COUNT, _ACCOUNT_COUNT = len(QUEUE_FIELDS.split()), len(ACCOUNT_FIELDS.split())
_NEXT_ACCOUNT_ROW = re.compile(rf"{FIELD}\n(?=[0-9][\w.+\[\],%:-]*{FIELD}[0-9][\w.+-]*{FIELD}|\Z)")
_MARK = re.compile(r"jobterm:([a-z]*-?[0-9a-f]{12})")


class Record(NamedTuple):
    """One job, or all the waiting tasks of an array that are alike."""

    id: JobId
    raw_id: str
    state: str
    exit_code: int
    submitted: float | None
    started: float | None  # for a pending job, the expected start
    ended: float | None
    elapsed: float | None
    limit: float | None
    nodes: str
    partition: str
    tres: str
    work_dir: str
    stdout: str
    stderr: str
    command: str
    name: str
    mark: str  # the submission of jobterm's that made it
    in_queue: bool = False
    reason: str = ""
    restarts: int = 0
    gres_per_node: str = ""
    gres_per_job: str = ""
    dependency: str = ""
    nice: int = 0
    task_count: int = 0  # as srun counts tasks
    cancelled_by: str = ""
    peak_memory: float | None = None


def _mark_in(text: str) -> str:
    match = _MARK.search(text)
    return match[1] if match else ""


def parse_queue(text: str, memo: PollMemo | None = None) -> dict[str, Record]:
    """By the id of each job and task. A row that is an id alone repeats the one before it."""
    records: dict[str, Record] = {}
    record = None
    for row in text.split(END + "\n"):
        ids, own = memo.get(row, _queue_row, row) if memo else _queue_row(row)
        if record := own or record:
            for each in ids:
                records[each] = record
    return records


def _queue_row(row: str) -> tuple[list[str], Record | None]:
    cells = row.split(FIELD, _QUEUE_COUNT - 1)
    # With several clusters, a heading comes before the first id.
    found = fields.job_id(cells[0].rpartition("\n")[2])
    if not found or len(cells) not in (1, _QUEUE_COUNT):
        return [], None
    return found.each(), _queued(found, cells) if len(cells) > 1 else None


def _queued(found: JobId, cells: list[str]) -> Record:
    reason, restarts, tres, per_node, per_job, dependency, nice, tasks, comment = cells[11:-5]
    return _record(found, cells, tres, _mark_in(comment))._replace(
        in_queue=True,
        reason=given(reason),
        restarts=whole(restarts),
        gres_per_node=given(per_node),
        gres_per_job=given(per_job),
        dependency=given(dependency),
        nice=whole(nice),
        task_count=whole(tasks),
    )


def parse_accounts(text: str) -> list[Record]:
    """A record for each run of a job. Its steps, which follow it, give its peak memory."""
    records: list[Record] = []
    for row in _NEXT_ACCOUNT_ROW.split(text):
        cells = row.split(FIELD, _ACCOUNT_COUNT - 1)
        if len(cells) != _ACCOUNT_COUNT or not (found := fields.job_id(cells[0])):
            continue
        if not found.step:
            records.append(_accounted(found, cells))
        elif records and records[-1].id[:3] == found[:3]:
            peak = fields.memory(cells[13], "B") or 0
            if peak > (records[-1].peak_memory or 0):
                records[-1] = records[-1]._replace(peak_memory=peak)
    return records


def _accounted(found: JobId, cells: list[str]) -> Record:
    requested, allocated, _ = cells[11:-5]
    record = _record(found, cells, allocated or requested, _mark_in(cells[-2]))
    state, _, canceller = record.state.partition(" by ")
    return record._replace(state=state, cancelled_by=canceller)


def _record(found: JobId, cells: list[str], tres: str, mark: str) -> Record:
    """The two commands' rows begin and end with the same fields."""
    _, raw, state, code, submitted, started, ended, used, limit, nodes, partition = cells[:11]
    folder, stdout, stderr, command, name = cells[-5:]
    return Record(
        id=found,
        raw_id=raw,
        state=state,
        exit_code=fields.exit_code(code),
        submitted=moment(submitted),
        started=moment(started),
        ended=moment(ended),
        elapsed=fields.duration(used),
        limit=fields.duration(limit),
        nodes=given(nodes),
        partition=partition,
        tres=tres,
        work_dir=folder,
        stdout=given(stdout),
        stderr=given(stderr),
        command=given(command),
        name=name,
        mark=mark,
    )
