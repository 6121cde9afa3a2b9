"""Asking a scheduler about jobs. Each question is one round trip, however many they are."""

import os
import re
from collections.abc import Sequence
from shlex import join

from jobterm.backends.base import Poll
from jobterm.backends.scheduler.dialect import Dialect
from jobterm.backends.scheduler.layout import batch_folder, has_run_script
from jobterm.backends.scheduler.listing import Listing
from jobterm.backends.scheduler.records import unless_adopted
from jobterm.backends.scheduler.session import Sections
from jobterm.backends.scheduler.status import observations
from jobterm.backends.script.sh_files import shell_file
from jobterm.backends.script.status import Status, parse_status
from jobterm.core.job import Job
from jobterm.core.observation import Observation
from jobterm.core.resolve import attempt_dir
from jobterm.core.text import one_line

_TIMEOUT = 240


def look(dialect: Dialect, jobs: Sequence[Job], *, history: bool = False) -> Listing:
    """Read the queue and, with `history`, the scheduler's records of these jobs."""
    return _ask(dialect, dialect.poll_script(jobs, history=history, recent=False), jobs)


def current(dialect: Dialect, jobs: Sequence[Job]) -> dict[int, Observation]:
    """Judge these jobs as a poll would."""
    return _judged(dialect, jobs, recent=False)[1]


def observe(dialect: Dialect, jobs: Sequence[Job], *, foreign: bool = True) -> Poll:
    """Judge these jobs and, with `foreign`, list the user's others."""
    listing, seen = _judged(dialect, jobs, recent=foreign)
    seen |= dialect.after_poll(jobs, listing, seen)
    return Poll(seen, listing.foreign_jobs(jobs) if foreign else ())


def noted_exits(dialect: Dialect, jobs: Sequence[Job]) -> dict[int, int]:
    files = (
        [str(job.id), batch_folder(job), job.attempt.token, f"{attempt_dir(job)}/status"]
        for job in jobs
        if has_run_script(job) and not dialect.shares_no_files(job)
    )
    if not (calls := [join(["print_exit", *each]) for each in files]):
        return {}
    script = "\n".join([shell_file("poll", __file__), "section exits", *calls])
    said = dialect.session.ask(script, "read the jobs' notes")["exits"]
    return {int(job): int(code) for job, code in re.findall(r"(\d+) exit=(\d+)", said)}


def find(dialect: Dialect, scheduler_id: str) -> list[Job]:
    found = _ask(dialect, dialect.lookup_script(scheduler_id), ()).find(scheduler_id)
    return sorted(found, key=lambda job: job.queue_order)


def details(dialect: Dialect, job: Job) -> dict[str, str]:
    if not job.attempt.scheduler_id:
        return {}
    listing = _ask(dialect, dialect.lookup_script(job.attempt.scheduler_id, job), [job])
    found = {} if listing.out_of_reach(job) else listing.details(job)
    return {name: one_line(value) for name, value in found.items() if value}


def _ask(dialect: Dialect, script: str, jobs: Sequence[Job]) -> Listing:
    sections = dialect.session.ask(script, f"ask {dialect.title}", timeout=_TIMEOUT)
    return dialect.read_listing(sections, jobs)


def _judged(
    dialect: Dialect, jobs: Sequence[Job], *, recent: bool
) -> tuple[Listing, dict[int, Observation]]:
    """Read the queue, then the notes: a job that has left it has written all that it will."""
    started, data = dialect.started_jobs([j for j in jobs if j.id and j.attempt.scheduler_id])
    script = f"""{unless_adopted(jobs)}{shell_file("poll", __file__)}
{dialect.poll_script(jobs, history=True, recent=recent)}
{{ {started} && echo "$mark."; }} | print_statuses || exit 1"""
    purpose = f"ask {dialect.title}"
    sections = dialect.session.ask(script, purpose, data=os.fsencode(data), timeout=_TIMEOUT)
    listing = dialect.read_listing(sections, jobs)
    return listing, observations(jobs, listing, statuses(sections), dialect.title)


def statuses(sections: Sections) -> dict[str, dict[int, Status]]:
    """Parse what `print_statuses` printed, by token and attempt."""
    notes: dict[str, dict[int, Status]] = {}
    for title, body in sections.items():
        if title.startswith("status "):
            _, token, number = title.split()
            notes.setdefault(token, {})[int(number)] = parse_status(body)
    return notes
