"""Leaving out of a launch what an earlier one still has live."""

from collections.abc import Sequence
from hashlib import blake2b

from jobterm.core.graph import Graph, edges_by_id, with_edges, with_same_edges
from jobterm.core.job import LIVE, UNSUCCESSFUL, WAITING, Job
from jobterm.core.policy.order import Order
from jobterm.core.rows import Row
from jobterm.core.sending import is_with_scheduler
from jobterm.runner.context import Context
from jobterm.runner.live_jobs import live_table


def identity_of(job: Job) -> str:
    spec = job.spec
    parts = (job.file, job.step_name or job.step, spec.command, spec.script, job.task, job.remote)
    pairs = (sorted(job.params.items()), sorted(spec.env.items()))
    return blake2b(ascii((parts, pairs)).encode(), digest_size=10).hexdigest()


def live_duplicates(context: Context, jobs: Sequence[Job]) -> dict[str, Row]:
    """Find live jobs by identity. One stuck behind a failure comes as `held`, with the reason."""
    wanted = {each: job.identity for job in jobs for each in _on_members(job)}
    table, wanted = live_table(context), wanted | {job.identity: job.identity for job in jobs}
    live = [row for row in table.rows.values() if row.state in LIVE and not row.stopping]
    batches = {job.batch for job in jobs if job.remote}
    for job in context.jobs(row.id for row in live if row.pool and row.batch in batches):
        if same := next((wanted[each] for each in _on_members(job) if each in wanted), ""):
            wanted.setdefault(job.identity, same)
    stuck = Order(table.rows, table.damaged).stuck
    return {
        wanted[row.identity]: row._replace(state="held", reason=stuck[row.id].reason)
        if row.id in stuck
        else row
        for row in live
        if row.identity in wanted
    }


def _on_members(job: Job) -> list[str]:
    """List the identities that a pool's job would have had if launched for each member alone."""
    if job.pool is None:
        return []
    views = (job._replace(remote=m.remote, spec=m.spec or job.pool.spec) for m in job.pool.members)
    return list(map(identity_of, views))


def behind_duplicates(jobs: Sequence[Job], left_out: Sequence[tuple[Job, Row]]) -> list[Job]:
    """Make later steps wait for each live duplicate, in place of the job that it stands for."""
    duplicates: dict[int, list[int]] = {}
    for job, row in left_out:
        duplicates.setdefault(job.step, []).append(row.id)
    return [with_edges(job, *edges_by_id(job, duplicates)) for job in jobs]


def put_duplicates_behind(
    context: Context, left_out: Sequence[tuple[Job, Row]], jobs: Sequence[Job]
) -> list[str]:
    """Make a report that is still queued also wait for the seeds that were just added.

    Returns a note for each step that it is too late for.
    """
    new: dict[int, list[int]] = {}
    for job in jobs:
        if job.state in WAITING:
            new.setdefault(job.step, []).append(job.id)
    wanted = {row.id: waits for job, row in left_out if any(waits := edges_by_id(job, new))}

    def put_behind(job: Job) -> Job:
        if job.state not in WAITING or is_with_scheduler(job):
            return job
        return with_edges(job, *wanted[job.id])

    late = {
        job.step: f"{job.id} {job.name} has started or is with its scheduler, so it does not wait "
        "for the new jobs: when it has ended, or been cancelled, launch again to run it after them"
        for job in context.store.update(wanted, put_behind)
        if not set(wanted[job.id][0]) <= set(job.after_ids)
    }
    return list(late.values())


def free_duplicates(
    context: Context, left_out: Sequence[tuple[Job, Row]], planned: Sequence[Job]
) -> bool:
    """Free the duplicates held behind failures that `planned` replaces. Returns whether any was."""
    if not (held := [row.id for _, row in left_out if row.state == "held"]):
        return False
    rows = live_table(context).rows
    graph = Graph(rows)
    needs: dict[int, set[int]] = {}
    for alike in with_same_edges(rows[job_id] for job_id in held if job_id in rows):
        needs |= dict.fromkeys((row.id for row in alike), _needs(alike[0], graph))
    failed = {each for ids in needs.values() for each in ids if _has_failed(rows.get(each))}
    heirs = {_point(job): [row.id] for job, row in left_out}
    heirs.update((_point(job), [job.id] if job.state in WAITING else []) for job in planned)
    replaced = {job.id: heirs[_point(job)] for job in context.jobs(failed) if _point(job) in heirs}

    def freed(job: Job) -> Job:
        if job.state not in WAITING or is_with_scheduler(job):
            return job
        after = {heir for each in needs[job.id] for heir in replaced.get(each, [each])}
        return job._replace(after_ids=tuple(sorted(after)), after_steps=(), stop_on_failure=False)

    due = [job_id for job_id, ids in needs.items() if not ids.isdisjoint(replaced)]
    return bool(due and context.store.update(due, freed))


def _needs(row: Row, graph: Graph[Row]) -> set[int]:
    """List all the jobs whose failure would hold this one."""
    edges = graph.edges(row)
    stopping = (each for each in edges.not_fail if graph.jobs[each].state != "cancelled")
    return {*row.after_ids, *edges.succeed, *stopping}


def _has_failed(row: Row | None) -> bool:
    return row is not None and row.state in UNSUCCESSFUL


def _point(job: Job) -> tuple[object, ...]:
    """Identify a sweep's point, but not by its command or `env`: the mend may be in those."""
    return job.file, job.step_name or job.step, job.task, *sorted(job.params.items())
