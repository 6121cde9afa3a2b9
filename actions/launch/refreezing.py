"""Which code a resumed job runs: the copy that it had, or a new one."""

import os
from collections.abc import Sequence
from typing import Literal

from jobterm.actions.context import Context, Progress
from jobterm.actions.launch.freezing import by_copy, has_changed, make_copies
from jobterm.actions.launch.placing import copy_token
from jobterm.backends.transport.files import existing
from jobterm.core.errors import BadInput
from jobterm.core.job import Job
from jobterm.core.resolve import filled, is_inside, lasting_path
from jobterm.core.rows import Row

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
    everyone = by_copy(context.jobs(row.id for row in batches))
    stale = [key for key in by_copy(jobs) if _needs_copy(context, everyone[key], code)]
    found, notes = {job.id: job for job in jobs}, []
    for key in stale:
        folder = f"{os.path.dirname(key[1])}/{copy_token()}"
        # With all who shared the old copy, so that the new one has the same links.
        sharers = [found.get(job.id, job)._replace(state="queued") for job in everyone[key]]
        moved = [job._replace(place=job.place._replace(frozen=folder)) for job in sharers]
        for job in make_copies(context, moved, on_progress):
            if job.id in found:
                found[job.id] = found[job.id]._replace(place=job.place)
                notes += _checkpoint_notes(job)
    return list(found.values()), list(dict.fromkeys(notes))


def _needs_copy(context: Context, sharers: Sequence[Job], code: Code) -> bool:
    job = sharers[0]
    if code == "new" or not job.place.fingerprint:  # a batch that was all skipped has no copy
        return True
    there = bool(existing(context.transport(job.remote), [job.place.frozen]))
    if code == "same" and there:
        return False
    if not has_changed(context, sharers):
        return not there
    if not there:
        raise BadInput(f"its copy of the code, {job.place.frozen}, is gone: add --new-code")
    raise CodeChanged(
        f"the code in {job.place.project} has changed since {job.batch} was launched: "
        "add --new-code to run it as it is now, or --same-code to run it as it was"
    )


def _checkpoint_notes(job: Job) -> list[str]:
    spec = job.spec
    if not spec.checkpoint or filled(job, spec.checkpoint).startswith(("/", "~")):
        return []
    linked = [*spec.outputs, *(os.path.dirname(each) for each in (spec.creates, spec.log))]
    path = lasting_path(job, spec.checkpoint)
    if any(each and is_inside(path, lasting_path(job, each)) for each in linked):
        return []
    return [
        f"checkpoints ({spec.checkpoint}) stay in the old copy of the code, so it starts afresh: "
        "save them under {run_dir}, or in a folder named in outputs"
    ]
