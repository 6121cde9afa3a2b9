"""Making another machine ready for ended jobs to go on there: the code, and their checkpoints."""

from collections.abc import Collection, Sequence

from jobterm.actions.into_pool import destination
from jobterm.actions.send import Sending, plan_jobs, with_code_there
from jobterm.actions.view.curves import with_whole_metrics
from jobterm.backends.base import capabilities
from jobterm.backends.project.checkpoints import carry_checkpoint
from jobterm.backends.project.request import Tell
from jobterm.backends.transport.base import Unreachable
from jobterm.core import transitions
from jobterm.core.errors import ActionFailed, BadInput
from jobterm.core.job import Job, Site, machine_title
from jobterm.core.rows import row_of
from jobterm.runner.context import Context, Progress


def plan_elsewhere(
    context: Context, jobs: Sequence[Job], to: Site, afresh: Collection[int], *, new_code: bool
) -> Sending:
    """Work out what the jobs would be on another site, and refuse them all if one cannot go."""
    site = destination(context, *to)
    for job in jobs:
        if why := _obstacle(job, site, job.id in afresh):
            raise BadInput(f"job {job.id} {why}")
    queued = [transitions.requeue(job, fresh=job.id in afresh) for job in jobs]
    plan = plan_jobs(context, queued, site, new_code=new_code)
    for ref, why in plan.refused.items():
        raise BadInput(f"job {ref} cannot go on there: {why}")
    for warning in plan.warnings:
        raise BadInput(f"{warning}. Add --new-code to agree.")
    return plan


def _obstacle(job: Job, site: Site, afresh: bool) -> str:
    spec = job.spec
    if spec.hosts and not (site.backend and capabilities(site).own_queue):
        return "runs on several hosts: resume it on a cluster, or launch it with other hosts"
    if (spec.resume_args or spec.resume_env) and _has_run(job) and not (spec.checkpoint or afresh):
        return "does not say where its checkpoints are: add --checkpoint PATTERN, or --fresh"
    return ""


def _has_run(job: Job) -> bool:
    return any(attempt.started for attempt in job.attempts)


def make_ready(
    context: Context,
    going_on: Sequence[Job],
    plan: Sending,
    on_progress: Progress | None,
    tell: Tell,
) -> dict[int, Job]:
    """Copy the code, and the newest checkpoint of those `going_on`. Return the new jobs by id."""
    moved = with_code_there(context, plan, on_progress, tell)
    for old in filter(_has_run, going_on):
        new, here = moved[old.id], machine_title(old.remote)
        source, target = context.transport(old.remote), context.transport(new.remote)
        try:
            found = old.spec.checkpoint and carry_checkpoint(
                source, old, target, new, context.store.layout.staging
            )
        except Unreachable as error:
            raise ActionFailed(
                f"{error} Job {old.id} needs its checkpoint from {here}: "
                "try again later, or add --fresh to start over."
            ) from None
        tell(
            f"job {old.id} goes on from {found}, brought from {here}"
            if found
            else f"job {old.id} has no checkpoint on {here}, so it starts from the beginning"
        )
    # What is unread of a log by now would leave a gap in the curve.
    with_whole_metrics(context, [row_of(job) for job in going_on], best=False)
    return moved
