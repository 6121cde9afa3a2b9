"""Changing a waiting job's keys."""

from collections.abc import Mapping, Sequence

from jobterm.actions.apply import Done, being_sent, fitting, look_again, tell
from jobterm.actions.launch.checks import check_jobs, check_members, nowhere, refuse_shared_paths
from jobterm.actions.lookup import jobs_of, select
from jobterm.actions.view.job_view import JobView
from jobterm.backends.base import Control
from jobterm.core.errors import ActionFailed, BadInput
from jobterm.core.files import values
from jobterm.core.files.changes import (
    as_changed,
    differing_keys,
    keys_to_edit,
    with_flags,
    with_keys,
    with_params,
)
from jobterm.core.files.document import Document
from jobterm.core.files.keys import Keys
from jobterm.core.files.queuefile import checked_keys
from jobterm.core.graph import Graph, named_ids, with_same_edges
from jobterm.core.job import LIVE, UNSUCCESSFUL, WAITING, Job
from jobterm.core.rows import Row
from jobterm.core.spec import EMPTY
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


def with_changes(job: Job, flags: Keys, params: Mapping[str, str]) -> Job:
    """Return the job with these keys and parameters."""
    job = with_flags(job, flags) if flags else job
    return with_params(job, params) if params else job


def edit(
    context: Context, rows: Sequence[Row], flags: Keys, params: Mapping[str, str] = EMPTY
) -> Done:
    """Change waiting jobs. A job in any state takes a `goal` alone."""
    if flags.keys() == {"goal"} and not params:
        from jobterm.actions.annotate import set_goal

        return set_goal(context, rows, flags["goal"])
    limit_only = flags.keys() == {"time"} and not params and not any(row.id for row in rows)
    rows, refused = fitting(context, rows, LIVE if limit_only else WAITING, NOT_WAITING)
    flags = with_ids(context, flags)
    done = replace(context, rows, [with_changes(j, flags, params) for j in jobs_of(context, rows)])
    return done._replace(refused=refused | done.refused)


def replace(context: Context, rows: Sequence[Row], wanted: Sequence[Job]) -> Done:
    """Give each job the keys of its `wanted`. Passing the jobs as they were undoes an edit."""
    stored = jobs_of(context, rows)
    pairs = [(old, as_changed(old, new)) for old, new in zip(stored, wanted, strict=True)]
    changed = sorted({key for old, new in pairs for key in differing_keys(old, new)})
    refused = being_sent(stored)
    jobs = [new for old, new in pairs if new != old and old.ref not in refused]
    checked, notes = check_members(context, [job for job in jobs if job.id])
    own = {job.id: job for job in checked}
    notes += check_jobs(context, checked)
    if any(old.params != new.params for old, new in pairs):
        refuse_shared_paths(list(own.values()), nowhere)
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
    """Refuse an `after` that makes a job wait for itself, even by way of a failed job."""
    table, seen = Table(context.store), set[int]()
    new = {other for job in jobs for other in job.after_ids}
    while new:
        seen |= new
        table.load_batches(set(filter(None, map(table.store.layout.batch_of, new))))
        new = {other for row in table.rows.values() for other in named_ids(row)} - seen
    failed = (row for row in table.rows.values() if row.state in UNSUCCESSFUL)
    graph = Graph(table.rows | {row.id: row._replace(state="queued") for row in failed})
    for alike in with_same_edges(jobs):
        awaited = graph.awaited_through(alike[0].after_ids, alike[0].batch_id)
        if job := next((job for job in alike if job.id in awaited), None):
            raise BadInput(f"after: job {job.id} would wait for itself: name other jobs")


def editable_text(job: Job) -> str:
    from jobterm.core.store.codec import dump_toml

    keys = keys_to_edit(job)
    heading = f"# Job {job.ref}: any job key of a queue file. Save and quit to apply.\n"
    return heading + dump_toml(keys).decode()


def from_text(context: Context, job: Job, text: str, name: str) -> Job:
    """Read the job back from `editable_text`, for `replace`. Errors call the text `name`."""
    document = Document(name, text)
    keys = dict(checked_keys(document, document.table))
    after = ids_for_after(context, keys.pop("after", []))
    return with_keys(job, keys)._replace(after_ids=tuple(map(int, after)))
