"""Reading what squeue and sacct say of jobs, into one shape."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from jobterm.backends.slurm import fields
from jobterm.backends.slurm.fields import JobId, given, moment, whole
from jobterm.core.job import Job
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
_SYMBOL = re.compile(r"%([0-9]*)([%AabJjNnstux])")
_NO_TASK = "4294967294"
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


def parse_queue(text: str, memo: PollMemo | None = None, folded: str = "") -> dict[str, Record]:
    """Read squeue's rows, by the id of each job and task. An id alone repeats the row before it.

    A task that only the `folded` ids name gets its array's own record.
    """
    records: dict[str, Record] = {}
    record = None
    for row in text.split(END + "\n"):
        ids, own = memo.get(row, _queue_row, row) if memo else _queue_row(row)
        if record := own or record:
            for each in ids:
                records[each] = record
    arrays = {r.raw_id: r for r in records.values() if r.raw_id == r.id.base} if folded else {}
    for found in filter(None, map(fields.job_id, folded.split())):
        if found.tasks and found.base in arrays:
            for key in found.each():
                records.setdefault(key, arrays[found.base])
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
    """Read a record for each run of a job. Its steps, which follow it, give its peak memory."""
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
    """Read the fields that the rows of both commands begin and end with."""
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


def parse_settings(text: str) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in text.splitlines())


def by_job(accounted: Iterable[Record]) -> dict[str, list[Record]]:
    """Sort runs by job, the oldest first. Where sacct lists one twice, the later word counts."""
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


def as_submitted(record: Record, handle: Mapping[str, str]) -> Record:
    """Put back what a script's logs were named from. A running job can rename itself."""
    if record.nodes and "name" in handle:
        record = record._replace(name=handle["name"])
    out, err = handle.get("out", ""), handle.get("err", "")
    renamable = "name" in handle and re.search("%[0-9]*x", out + err)
    return record._replace(stdout=out, stderr=err) if renamable or not record.stdout else record


def expected_logs(job: Job, user: str) -> tuple[str, str]:
    """Expand a script's log patterns with what is known as it is submitted."""
    key, handle = job.attempt.scheduler_id, job.attempt.handle
    base = fields.base_of(key)
    cells = [key, base, "PENDING", *[""] * 8, handle["folder"], "", "", "", handle["name"]]
    return log_paths(as_submitted(_record(JobId(base), cells, "", ""), handle), key, user)


def log_paths(record: Record, scheduler_id: str, user: str) -> tuple[str, str]:
    """Expand the patterns of stdout, and of stderr if it is another file.

    A path is empty while it depends on what is to come.
    """
    task = scheduler_id.partition("_")[2]
    stdout, stderr = record.stdout, record.stderr
    # For an array task 22.05 reports the default of a single job.
    if not stdout or (task and stdout == f"{record.work_dir}/slurm-{record.raw_id}.out"):
        stderr = "" if stderr == stdout else stderr
        stdout = "slurm-%A_%a.out" if task else "slurm-%j.out"
    own_id = record.raw_id if record.nodes or not task else ""  # a task gets one as it starts
    values = {
        "%": "%",
        "n": "0",
        "t": "0",
        "s": "batch",
        "u": user,
        "x": record.name,
        "A": record.id.base,
        "a": task or _NO_TASK,
        "b": (task or _NO_TASK)[-1],
        "j": own_id,
        "J": own_id,
        "N": fields.first_host(record.nodes),
    }
    log = _expand(stdout, values, record.work_dir)
    errors = stderr and _expand(stderr, values, record.work_dir)
    return log, "" if errors == log else errors


def _expand(pattern: str, values: dict[str, str], folder: str) -> str:
    if "\\" in pattern:  # a backslash turns the symbols off
        return os.path.join(folder, pattern.replace("\\", ""))
    pieces = _SYMBOL.split(pattern)
    path = pieces[0]
    for width, symbol, text in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        value = values[symbol]
        if not value:
            return ""
        if width and symbol in "AabJjnt":
            value = value.zfill(min(int(width), 10))
        path += value + text
    return path if not path or path[0] == "/" else f"{folder}/{path}"
