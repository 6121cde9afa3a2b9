"""Submitting at the user's word, where a login can be asked for and a refusal shown."""

from collections.abc import Sequence
from typing import NamedTuple

from jobterm.backends.base import capabilities
from jobterm.backends.registry import site_title
from jobterm.core.errors import ActionFailed
from jobterm.core.job import WAITING, Job
from jobterm.core.pools import passed_over
from jobterm.core.store.table import Table
from jobterm.runner.context import Context
from jobterm.runner.sites.handover import hand_over
from jobterm.runner.sites.status import read_status, save_status, site_lock


class Submitted(NamedTuple):
    notes: list[str]  # on what is left to the runner
    refused: dict[str, str]  # by ref: why a scheduler did not take the job, which has failed


def submit(context: Context, jobs: Sequence[Job]) -> Submitted:
    """Hand waiting jobs to their schedulers now. What gets no answer is left to the runner."""
    due = [job for job in jobs if capabilities(job.site).own_queue and job.state in WAITING]
    notes, table = [], Table(context.store)
    for site in dict.fromkeys(job.site for job in due):
        with site_lock(context, site):
            try:
                hand_over(context, site, table)
            except ActionFailed as error:
                save_status(context, read_status(context, site)._replace(problem=str(error)))
                notes.append(
                    f"{error} The jobs are saved, and each is submitted once, "
                    f"when {site_title(site)} answers."
                )
    table.refresh()
    table.load(job.id for job in due if job.id not in table.rows)
    rows = [table.rows[job.id] for job in due if job.id in table.rows]
    returned = {
        row.group: row.id for row in rows if row.pool and not capabilities(row.site).own_queue
    }
    notes += {note for job in context.jobs(returned.values()) for note in passed_over(job.pool)}
    rows = [row for row in rows if capabilities(row.site).own_queue]
    unsent = [row for row in rows if not row.scheduler_id]
    if kept := sum(row.state in WAITING and not row.submit_attempted for row in unsent):
        notes.append(
            f"{kept} must wait for jobs that the scheduler cannot see: "
            "this machine submits each in its turn, and must be on for that"
        )
    leads = {(row.group, row.time, row.gpus): row.id for row in rows if row.scheduler_id}
    notes += dict.fromkeys(
        f"{job.name} is queued, but cannot start as things stand: {job.attempt.handle['obstacle']}"
        for job in context.jobs(leads.values())
        if "obstacle" in job.attempt.handle
    )
    return Submitted(notes, {row.ref: row.reason for row in unsent if row.state == "failed"})


def notify_notes(jobs: Sequence[Job]) -> list[str]:
    remotes = {job.remote for job in jobs if job.spec.notify and job.remote}
    return [
        "notify runs on this machine, at its first poll after the event: "
        f"only while it is awake and can reach {remote} without a prompt"
        for remote in sorted(remotes)
    ]
