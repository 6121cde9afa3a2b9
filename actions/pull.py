"""Fetching jobs' run folders, results and logs at the user's word."""

import os
from collections.abc import Sequence

from jobterm.actions.lookup import jobs_of
from jobterm.actions.view.curves import with_earlier_runs
from jobterm.actions.view.job_view import JobView
from jobterm.core.errors import BadInput
from jobterm.core.rows import Row
from jobterm.core.text import spelled_ids
from jobterm.runner.context import Context, Progress
from jobterm.runner.results.fetch import EVERYTHING, Pulled, fetch

__all__ = ["EVERYTHING", "Pulled", "advice", "pull"]


def pull(
    context: Context,
    rows: Sequence[Row],
    to: str = "",
    on_progress: Progress | None = None,
    paths: Sequence[str] = (),
) -> Pulled:
    """Check the request and `fetch` it. A skipped job stands for the run that made its result."""
    if os.path.lexists(to) and not os.path.isdir(to):
        raise BadInput(f"--to: {to} is not a folder")
    for path in paths:
        if os.path.normpath(path).partition("/")[0] in ("", "..") or not path:
            raise BadInput(
                f"--path: give a path from the project's top, such as 'ckpt/*.pt', not {path!r}"
            )
    paths = ["**" if os.path.normpath(path) == "." else path for path in paths]
    earlier = with_earlier_runs(JobView(context), rows)
    rows = list({row.key: row for row in (*rows, *earlier)}.values())
    return fetch(context, jobs_of(context, rows), to, on_progress, paths)


def advice(rows: Sequence[Row], pulled: Pulled) -> str:
    """A line on what else the jobs wrote, and the command that brings it."""
    command = f"jobterm pull {spelled_ids(row.id for row in rows if row.id)} --all"
    return f"Not pulled: {pulled.about_the_rest()}. `{command}` brings them."
