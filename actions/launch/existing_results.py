"""What lies at the `creates` paths of jobs that are about to run."""

import os
from collections.abc import Iterable, Sequence
from shlex import quote
from typing import Literal

from jobterm.backends.base import capabilities
from jobterm.backends.script.creates import record_path
from jobterm.backends.script.sh_files import shell_file
from jobterm.backends.transport.base import Transport, Unreachable
from jobterm.backends.transport.files import checked, existing
from jobterm.core.job import Job, Site
from jobterm.core.pools import as_at
from jobterm.core.resolve import persistent_path
from jobterm.runner.context import Context

Found = Literal["result", "unfinished"]


def existing_results(context: Context, jobs: Sequence[Job]) -> dict[int, Found]:
    """Find, by id, the jobs with something at `creates`, in at most two calls a machine."""
    found: dict[int, Found] = {}
    for remote in {job.remote for job in jobs}:
        found |= _look(context.transport(remote), [job for job in jobs if job.remote == remote])
    return found


def on_members(context: Context, jobs: Sequence[Job]) -> dict[int, Site]:
    """Find, by id, a remote member of each job's pool that has its whole result."""
    views: dict[Site, list[Job]] = {}
    for job in jobs:
        for member in job.pool.members if job.pool else ():
            if member.remote and member.ready:
                views.setdefault(member.site, []).append(as_at(job, member.site))
    sites: dict[int, Site] = {}
    for site, there in views.items():
        try:
            found = existing_results(context, there)
        except Unreachable:
            continue
        sites = {key: site for key in found if found[key] == "result"} | sites
    return sites


def some_paths(paths: Iterable[str], most: int = 6) -> str:
    unique = list(dict.fromkeys(paths))
    rest = f" and {len(unique) - most} more" if len(unique) > most else ""
    return ", ".join(unique[:most]) + rest


def _look(transport: Transport, jobs: Sequence[Job]) -> dict[int, Found]:
    paths = {job.id: persistent_path(job, job.spec.creates) for job in jobs}
    records = {job.id: record_path(job) for job in jobs}
    open_records = (f"{record}.open" for record in records.values())
    there = existing(transport, [*paths.values(), *records.values(), *open_records])
    found: dict[int, Found] = {key: "result" for key, path in paths.items() if path in there}
    own_folders = _folders_made_at_launch(jobs)
    tests = []
    for key in found:
        about = f"jobterm_result={quote(paths[key])} jobterm_record={quote(records[key])}"
        if {records[key], f"{records[key]}.open"} & there:
            tests.append(f"{about}; ! is_unfinished || echo {key} unfinished")
        if paths[key] in own_folders:
            tests.append(f"{about}; has_files || echo {key} empty")
    if not tests:
        return found
    script = shell_file("creates") + "\n".join(tests)
    for line in checked(transport, script, "look at results", timeout=600).decode().splitlines():
        job_id, verdict = line.split()
        if verdict == "empty":
            del found[int(job_id)]
        else:
            found[int(job_id)] = "unfinished"
    return found


def _folders_made_at_launch(jobs: Sequence[Job]) -> set[str]:
    """List the folders that jobterm makes for a copy or a transfer. Empty, they are no result."""
    folders: set[str] = set()
    for job in jobs:
        spec = job.spec
        linked = (*spec.outputs, os.path.dirname(spec.creates), os.path.dirname(spec.log))
        are_made = job.place.frozen or capabilities(job.site).stages_outputs
        for template in filter(None, linked if are_made else ()):
            path = persistent_path(job, template)
            while path not in folders:
                folders.add(path)
                path = os.path.dirname(path)
    return folders
