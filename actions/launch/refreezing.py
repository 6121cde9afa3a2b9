"""Which code a resumed job runs: the copy that it had, or a new one."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from jobterm.actions.launch.freezing import (
    by_copy,
    files_to_copy,
    freeze_request,
    has_changed,
    make_copies,
)
from jobterm.actions.launch.placing import copy_token
from jobterm.backends.project.request import Tell
from jobterm.core.errors import BadInput
from jobterm.core.job import Job
from jobterm.core.resolve import on_rank
from jobterm.core.rows import Row
from jobterm.runner.context import Context, Progress

if TYPE_CHECKING:
    from jobterm.backends.project.ownership import Copy

Code = Literal["", "new", "same"]


class CodeChanged(BadInput):
    """Resume again with `code` set, once the user has chosen."""


def with_code(
    context: Context,
    jobs: Sequence[Job],
    batches: Sequence[Row],
    code: Code,
    on_progress: Progress | None,
) -> tuple[list[Job], list[str]]:
    """Returns the jobs in their places, and notes for the user."""
    from jobterm.backends.project.carry import bring_results_along
    from jobterm.backends.project.ownership import read_copies

    everyone = by_copy(context.jobs(row.id for row in batches))
    found = {job.id: job for job in jobs}
    notes: list[str] = []
    copies = {
        key: read_copies(context.transport(key[0]), [key[1]])[key[1]] for key in by_copy(jobs)
    }
    stale = [k for k in copies if _needs_copy(context, everyone[k], copies[k], code, notes.append)]
    for key in stale:
        folder = f"{os.path.dirname(key[1])}/{copy_token()}"
        # With all who shared the old copy, so that the new one has the same links.
        sharers = [found.get(job.id, job)._replace(state="queued") for job in everyone[key]]
        moved = [job._replace(place=job.place._replace(frozen=folder)) for job in sharers]
        moved = make_copies(context, moved, on_progress, notes.append)
        for remote, old, new in _copies_on_each_host(sharers, moved):
            notes += bring_results_along(context.transport(remote), old, new)
        for job in moved:
            if job.id in found:
                found[job.id] = found[job.id]._replace(place=job.place)
    return list(found.values()), list(dict.fromkeys(notes))


def _needs_copy(
    context: Context, sharers: Sequence[Job], copy: "Copy", code: Code, tell: Tell
) -> bool:
    from jobterm.backends.project.ownership import some_of
    from jobterm.backends.project.persistent import lost_from_persistent

    job = sharers[0]
    if code == "new" or not job.place.fingerprint:  # a batch that was all skipped has no copy
        return True
    request, transport = freeze_request(context, sharers), context.transport(job.remote)
    missing = copy.missing() + lost_from_persistent(transport, request, job.place.source_dir)
    if code == "same" and copy.files and copy.placed is not None and not missing:
        return False
    if not has_changed(context, sharers):
        if copy.files is None:
            return True
        if copy.placed is None:
            missing += [name for name in files_to_copy(context, sharers) if name not in copy.files]
        if missing:
            tell(f"its copy of the code had lost {some_of(missing)}, so it was made again")
        return bool(missing)
    if copy.files is None or (copy.placed and not copy.files):
        raise BadInput(f"its copy of the code, {job.place.frozen}, is gone: add --new-code")
    lost = f"its copy of the code has lost {some_of(missing)}" if missing else ""
    if code == "same":
        if lost:  # the job may have removed them itself
            tell(f"{lost}: if the job needs that, resume it with --new-code")
        return False
    raise CodeChanged(
        f"the code in {job.place.project} has changed since {job.batch} was launched: "
        "add --new-code to run it as it is now, or --same-code to run it as it was"
        + (lost and f", though {lost}")
    )


def _copies_on_each_host(old: Sequence[Job], new: Sequence[Job]) -> set[tuple[str, str, str]]:
    """The remote, the old copy and the new one."""
    return {
        (
            on_rank(was, rank).remote,
            on_rank(was, rank).place.frozen,
            on_rank(now, rank).place.frozen,
        )
        for was, now in zip(old, new, strict=True)
        for rank in range(len(was.spec.hosts) or 1)
    }
