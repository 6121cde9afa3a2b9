"""Giving a job the `outputs` and `creates` of the jobs that it follows, by way of its project."""

import os
from collections.abc import Sequence

from jobterm.backends.project.deliver import differing, files_in, link_into_copy, put_files
from jobterm.backends.project.outputs import (
    fixed_folder,
    glob_pattern,
    in_project,
    kind_of,
    matcher,
)
from jobterm.backends.project.unfinished import mark_unfinished, unfinished_among
from jobterm.backends.transport.base import Unreachable
from jobterm.core.errors import ActionFailed
from jobterm.core.graph import Graph, with_same_edges
from jobterm.core.job import ENDED, Job
from jobterm.core.resolve import persistent_path
from jobterm.runner import problems
from jobterm.runner.context import Context
from jobterm.runner.live_jobs import live_table
from jobterm.runner.results.fetch import home_folder


def deliver(context: Context, jobs: Sequence[Job]) -> dict[int, str]:
    """Send files ahead of jobs that are about to start on one machine. Repeating it sends none.

    Returns, by id, why a job's files cannot be stored. Raises Unreachable.
    """
    rows = live_table(context).rows
    graph, failures = Graph(rows), dict[int, str]()
    for alike in with_same_edges(job for job in jobs if job.shares_files and job.id in rows):
        job = alike[0]
        earlier = graph.upstream(graph.follows(rows[job.id]), graph.follows)
        makers = context.jobs(key for key in earlier if key in rows and rows[key].state in ENDED)
        try:
            _deliver(context, [m for m in makers if home_folder(m) == home_folder(job)], job)
        except Unreachable:
            raise
        except (ActionFailed, OSError) as error:
            why = f"the results of earlier jobs could not be brought: {error}"
            failures.update((each.id, why) for each in alike)
    return failures


def _deliver(context: Context, makers: Sequence[Job], job: Job) -> None:
    here, there = context.transport(""), context.transport(job.remote)
    home, place = home_folder(job), job.place
    declared = [each for maker in makers for each in _declared(maker)]
    if not (declared and (job.remote or place.frozen)):
        return
    tops = {top for top, _ in declared}
    is_result = matcher(pattern for _, pattern in declared).match
    files = {name: f for name, f in files_in(here, home, tops).items() if is_result(name)}
    if job.remote and files:
        present = files_in(there, place.source_dir, tops)
        names = differing(files, present)
        pairs = ((f"{home}/{name}", f"{place.source_dir}/{name}") for name in names)
        torn = unfinished_among(here, context.store.home, pairs)
        for note in put_files(there, home, names, place.source_dir, present, place.root):
            problems.report(context, f"replaced on {job.remote}", f"for job {job.id}, {note}")
        mark_unfinished(there, place.root, (path for _, path in torn))
    if place.frozen and files:
        link_into_copy(there, place.source_dir, files, place.frozen, place.root)


def _declared(job: Job) -> list[tuple[str, str]]:
    """List where in its project each of a job's results is, and a pattern for its files."""
    found = []
    for template in filter(None, (*job.spec.outputs, job.spec.creates)):
        is_glob = template in job.spec.outputs and kind_of(job, template) == "glob"
        top = in_project(job, persistent_path(job, fixed_folder(template) if is_glob else template))
        if top:
            found.append((os.path.normpath(top), glob_pattern(template, job)))
    return found
