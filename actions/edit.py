"""Changing a waiting job's keys."""

from collections.abc import Sequence

from jobterm.actions.apply import Done, being_sent, fitting, look_again, tell
from jobterm.actions.launch.checks import check_jobs
from jobterm.actions.lookup import jobs_of, select
from jobterm.actions.view.job_view import JobView
from jobterm.backends.base import Control
from jobterm.core.errors import ActionFailed, BadInput
from jobterm.core.files import values
from jobterm.core.files.changes import (
    as_changed,
    differing_keys,
    with_flags,
    with_keys,
    written_keys,
)
from jobterm.core.files.document import Document
from jobterm.core.files.keys import Keys
from jobterm.core.files.queuefile import checked_keys
from jobterm.core.job import SUCCEEDED, WAITING, Job
from jobterm.core.rows import Row
from jobterm.core.store.table import Table
from jobterm.runner.context import Context

NOT_WAITING = "only a waiting job can be edited; `resume` takes the same flags for an ended one"


def ids_for_after(context: Context, words: object) -> list[str]:
    rows = select(JobView(context), values.texts(words))
    if foreign := next((row for row in rows if not row.id), None):
        raise BadInput(
            f"after: {foreign.ref} was not launched by jobterm, which cannot wait for it"
        )
    return [str(row.id) for row in rows]


def with_ids(context: Context, keys: Keys) -> Keys:
    return {**keys, "after": ids_for_after(context, keys["after"])} if "after" in keys else keys


def edit(context: Context, rows: Sequence[Row], flags: Keys) -> Done:
    rows, refused = fitting(context, rows, WAITING, NOT_WAITING)
    flags = with_ids(context, flags)
    done = replace(context, rows, [with_flags(job, flags) for job in jobs_of(context, rows)])
    return done._replace(refused=refused | done.refused)


def replace(context: Context, rows: Sequence[Row], wanted: Sequence[Job]) -> Done:
    """Give each job the keys of its `wanted`. Passing the jobs as they were undoes an edit."""
    stored = jobs_of(context, rows)
    pairs = [(old, as_changed(old, new)) for old, new in zip(stored, wanted, strict=True)]
    changed = sorted({key for old, new in pairs for key in differing_keys(old, new)})
    refused = being_sent(stored)
    jobs = [new for old, new in pairs if new != old and old.ref not in refused]
    own = {job.id: job for job in jobs if job.id}
    notes = check_jobs(context, list(own.values()))
    if "after" in changed:
        refuse_cycles(context, list(own.values()))

    def edited(job: Job) -> Job:
        if job.state not in WAITING:
            raise ActionFailed(f"job {job.id} is {job.state} by now, so nothing was changed")
        return as_changed(job, own[job.id])

    refused |= tell(context, jobs, Control("edit", changed=changed), edited)
    look_again(context, [job for job in jobs if not job.id and job.ref not in refused])
    return Done.of(rows, refused, notes if {"cwd", "gpus"} & set(changed) else ())


def refuse_cycles(context: Context, jobs: Sequence[Job]) -> None:
    """One that failed counts too, since it may be resumed."""
    table = Table(context.store)
    for job in jobs:
        reached, todo = set[int](), set(job.after_ids)
        while todo:
            reached.add(job_id := todo.pop())
            if job_id == job.id:
                raise BadInput(f"after: job {job.id} would wait for itself: name other jobs")
            todo |= _needed_by(table, job_id, job.batch_id) - reached


def _needed_by(table: Table, job_id: int, yielding_batch: int) -> set[int]:
    """In the yielding batch, a step that waits for a later one gives up its turn."""
    batch = table.store.layout.batch_of(job_id) or range(0)
    table.load_batches([batch])
    row = table.rows.get(job_id)
    if row is None or row.state in SUCCEEDED:
        return set()
    in_turn = row.in_sequence and row.batch_id != yielding_batch
    peers = filter(None, map(table.rows.get, batch if in_turn or row.after_steps else ()))
    return {*row.after_ids, *row.behind_ids} | {
        peer.id
        for peer in peers
        if peer.step in row.after_steps or (in_turn and peer.step < row.step)
    }


def editable_text(job: Job) -> str:
    from jobterm.core.store.codec import dump_toml

    keys = written_keys(job) | ({"after": list(job.after_ids)} if job.after_ids else {})
    heading = f"# Job {job.ref}: any job key of a queue file. Save and quit to apply.\n"
    return heading + dump_toml(keys).decode()


def from_text(context: Context, job: Job, text: str, name: str) -> Job:
    """The job as that text has it, for `replace`. `name` is what errors call the text."""
    document = Document(name, text)
    keys = dict(checked_keys(document, document.table))
    after = ids_for_after(context, keys.pop("after", []))
    return with_keys(job, keys)._replace(after_ids=tuple(map(int, after)))
