"""Folding the jobs that another job has submitted, such as a DAG's nodes, under that job."""

from collections.abc import Sequence

from jobterm.backends.scheduler.listing import PARENT
from jobterm.core.job import SUCCEEDED, Job, Site
from jobterm.core.rows import Row, row_of
from jobterm.core.schedulers import array_of
from jobterm.runner.context import Context
from jobterm.runner.sites.status import site_key

_KEPT = 2000


def with_parents(
    context: Context, site: Site, own: Sequence[Job], others: Sequence[Job], rows: Sequence[Row]
) -> list[Row]:
    """Set `part_of` in the `rows` of the `others`. Of a parent's earlier runs, successes stay."""
    groups = _groups(context, site, own)
    latest = {group: parent for parent, group in groups.items()}
    found = []
    for job, row in zip(others, rows, strict=True):
        if not (parent := job.attempt.handle.get(PARENT)):
            found.append(row)
        elif parent not in groups:
            found.append(row._replace(part_of=row.group))
        elif latest[groups[parent]] == parent or row.state in SUCCEEDED:
            found.append(row._replace(part_of=groups[parent]))
    return found


def _groups(context: Context, site: Site, own: Sequence[Job]) -> dict[str, str]:
    """Map the scheduler's ids of users' own scripts to their groups, the oldest first.

    They are remembered, since a scheduler lists a job's parts for longer than a poll follows it.
    """
    key = site_key(context, site)
    known: dict[str, str] = context.cache.get("parents", key) or {}
    scripts = (job for job in own if job.spec.script and job.attempt.scheduler_id and not job.task)
    live = {array_of(job.attempt.scheduler_id): row_of(job).group for job in scripts}
    if not live.items() <= known.items():
        earlier = [each for each in known.items() if each[0] not in live]
        known = dict([*earlier[-_KEPT:], *live.items()])
        context.cache.put("parents", key, known)
    return known
