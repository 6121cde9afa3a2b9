"""Leaving out of a launch what an earlier one still has live."""

from collections.abc import Sequence
from hashlib import blake2b

from jobterm.actions.context import Context
from jobterm.actions.sites.handover import live_table
from jobterm.core.job import LIVE, Job
from jobterm.core.policy.order import Order
from jobterm.core.rows import Row


def identity_of(job: Job) -> str:
    spec = job.spec
    parts = (job.file, job.step_name or job.step, spec.command, spec.script, job.task, job.remote)
    pairs = (sorted(job.params.items()), sorted(spec.env.items()))
    return blake2b(ascii((parts, pairs)).encode(), digest_size=10).hexdigest()


def live_twins(context: Context, jobs: Sequence[Job]) -> dict[str, Row]:
    """By identity. One that is stuck behind a failure is given as `held`, with the reason."""
    table, wanted = live_table(context), {job.identity for job in jobs}
    stuck = Order(table.rows, table.damaged).stuck
    return {
        row.identity: row._replace(state="held", reason=stuck[row.id].reason)
        if row.id in stuck
        else row
        for row in table.rows.values()
        if row.identity in wanted and row.state in LIVE and not row.stopping
    }


def behind_twins(jobs: Sequence[Job], left_out: Sequence[tuple[Job, Row]]) -> list[Job]:
    """Later steps wait for a live twin as they would have for the job that it stands for."""
    twins: dict[int, list[int]] = {}
    for job, row in left_out:
        twins.setdefault(job.step, []).append(row.id)
    found = []
    for job in jobs:
        after = [twin for step in job.after_steps for twin in twins.get(step, ())]
        earlier = [twin for step, ids in twins.items() if step < job.step for twin in ids]
        after += earlier if job.stop_on_failure else []
        behind = sorted(set(earlier) - set(after)) if job.in_sequence else []
        ids = tuple(sorted({*job.after_ids, *after}))
        found.append(job._replace(after_ids=ids, behind_ids=tuple(behind)))
    return found
