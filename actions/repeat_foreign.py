"""Resuming jobs that were submitted without jobterm: they are launched anew, as its own."""

from collections.abc import Sequence

from jobterm.actions.apply import Done
from jobterm.actions.launch.launch import launch
from jobterm.actions.launch.request import Request
from jobterm.actions.lookup import jobs_of
from jobterm.backends.project.root import current_folder
from jobterm.core.errors import BadInput, JobtermError
from jobterm.core.files.keys import Keys
from jobterm.core.files.queuefile import QueueFile
from jobterm.core.files.steps import Overrides
from jobterm.core.job import ENDED, UNSUCCESSFUL
from jobterm.core.rows import Row, row_of
from jobterm.core.text import spelled_ids
from jobterm.runner.context import Context


def repeat(
    context: Context, rows: Sequence[Row], flags: Keys, *, rerun: bool, dry_run: bool
) -> Done:
    """Launch again what did not succeed of each submission, where and as it was submitted."""
    total = Done.of([], {})
    for group in dict.fromkeys(row.group for row in rows):
        alike = [row for row in rows if row.group == group]
        due = [row for row in alike if row.state in (ENDED if rerun else UNSUCCESSFUL)]
        try:
            if not due:
                raise BadInput(f"it is {alike[0].state}, and only what failed is resumed")
            total = total.plus(_launched(context, due, flags, dry_run=dry_run))
        except JobtermError as error:
            total = total.plus(Done.of([], {row.ref: str(error) for row in due or alike}))
    return total


def _launched(context: Context, rows: Sequence[Row], flags: Keys, *, dry_run: bool) -> Done:
    site = rows[0].site
    keys = dict(context.queue_backend(site).keys_to_repeat(jobs_of(context, rows)))
    arguments = keys.pop("command")
    notes = [f"it runs {keys['script']} as that is now, in {keys['remote_dir']}"]
    if arguments:
        notes.append("the scheduler keeps no quotes, so each word of its arguments is one argument")
    if dry_run:
        return Done.of(rows, {}, notes)
    where = {"remote": site.remote or "local", "backend": site.backend}
    queue = QueueFile([{**keys, **where}], current_folder())
    launched = launch(context, Request(queue, Overrides(flags, arguments=arguments)))
    if launched.refusals:
        raise BadInput(launched.refusals[0])
    notes.append(f"it goes on as {spelled_ids(launched.ids)}")
    return Done.of(list(map(row_of, context.jobs(launched.ids))), {}, notes + launched.notes)
