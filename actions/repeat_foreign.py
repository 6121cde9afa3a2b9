"""Resuming and cloning jobs that were submitted without jobterm: they are launched as its own."""

import os
from collections.abc import Sequence
from hashlib import blake2b
from shlex import quote

from jobterm.actions.apply import Done
from jobterm.actions.launch.launch import launch
from jobterm.actions.launch.request import Request
from jobterm.actions.lookup import jobs_of
from jobterm.actions.view.job_view import JobView
from jobterm.backends.base import UNQUOTED, Repeat
from jobterm.backends.project.root import current_folder
from jobterm.backends.transport.files import checked
from jobterm.core.errors import BadInput, JobtermError
from jobterm.core.files.keys import Keys
from jobterm.core.files.queuefile import QueueFile
from jobterm.core.files.steps import Overrides
from jobterm.core.job import ENDED, UNSUCCESSFUL, Site
from jobterm.core.rows import Row, row_of
from jobterm.core.text import spelled_ids
from jobterm.runner.context import Context
from jobterm.runner.sites.detect import folders_of


def repeat(
    context: Context, rows: Sequence[Row], flags: Keys, *, rerun: bool, dry_run: bool, sets: bool
) -> tuple[Done, list[Row]]:
    """Launch again what did not succeed of each submission, where and as it was submitted.

    Also returns the jobs of jobterm's that some of these have become already.
    """
    total, heirs = Done.of([], {}), list[Row]()
    with context.store.named_lock("repeating foreign jobs"):
        own = _by_origin(context)
        for group in dict.fromkeys(row.group for row in rows):
            alike = [row for row in rows if row.group == group]
            due = [row for row in alike if row.state in (ENDED if rerun else UNSUCCESSFUL)]
            if taken := {own[key].id: own[key] for key in map(_origin, alike) if key in own}:
                heirs += taken.values()
                total.notes.append(f"{group.partition('@')[0]} went on as {spelled_ids(taken)}")
            due = [row for row in due if _origin(row) not in own]
            try:
                if due and sets:
                    raise BadInput("jobterm did not launch it, so it has no parameters to --set")
                if due:
                    total = total.plus(_launched(context, due, flags, dry_run=dry_run))
                elif not taken:
                    raise BadInput(f"it is {alike[0].state}, and only what failed is resumed")
            except JobtermError as error:
                total = total.plus(Done.of([], {row.ref: str(error) for row in due or alike}))
    return total, heirs


def keys_to_clone(context: Context, rows: Sequence[Row]) -> Keys:
    """Return the job keys that run these jobs, of one submission, again."""
    return _with_script(context, rows[0].site, _asked(context, rows))


def _origin(row: Row) -> str:
    """Name a foreign job for good: a scheduler's ids repeat over time."""
    return f"{row.key} {row.created:.0f}"


def _by_origin(context: Context) -> dict[str, Row]:
    view = JobView(context)
    view.load_history()
    return {origin: row for row in view.table.rows.values() for origin in row.origins}


def _asked(context: Context, rows: Sequence[Row]) -> Repeat:
    jobs = jobs_of(context, rows)
    if launcher := jobs[0].machine_name:
        adopt = f"jobterm adopt --remote {rows[0].remote or 'local'} {rows[0].ref}"
        raise BadInput(f"jobterm launched it on {launcher}: take it over first, with `{adopt}`")
    return context.queue_backend(rows[0].site).how_to_repeat(jobs)


def _with_script(context: Context, site: Site, how: Repeat) -> Keys:
    """Complete the keys. A script that is in no file is saved in jobterm's folder there."""
    keys = {**how.keys, "remote": site.remote or "local", "backend": site.backend}
    if not how.script:
        return keys
    root = folders_of(context, site.remote)[1]
    data = os.fsencode(how.script)
    path = f"{root}/repeats/{blake2b(data, digest_size=8).hexdigest()}"
    folder, new = quote(os.path.dirname(path)), f"{quote(path)}.$$"
    saving = f"umask 077; mkdir -p {folder} && cat >{new} && mv -f {new} {quote(path)}"
    checked(context.transport(site.remote), saving, "save its script", data=data)
    return keys | {"script": path}


def _launched(context: Context, rows: Sequence[Row], flags: Keys, *, dry_run: bool) -> Done:
    rows = sorted(rows, key=lambda row: row.queue_order)
    how = _asked(context, rows)
    if arguments := (flags := dict(flags)).pop("command", ()):
        how = how._replace(notes=[note for note in how.notes if not note.startswith(UNQUOTED)])
    if dry_run:
        return Done.of(rows, {}, how.notes)
    keys = dict(_with_script(context, rows[0].site, how))
    recorded = keys.pop("command", ())
    overrides = Overrides(flags, arguments=arguments or recorded)
    queue = QueueFile([keys], current_folder())
    launched = launch(context, Request(queue, overrides, origins=list(map(_origin, rows))))
    if launched.refusals:
        raise BadInput(launched.refusals[0])
    notes = [*how.notes, f"it goes on as {spelled_ids(launched.ids)}", *launched.notes]
    return Done.of(list(map(row_of, context.jobs(launched.ids))), {}, notes)
