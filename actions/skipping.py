"""Passing over waiting jobs, so that those which come after them may start."""

import time
from collections.abc import Sequence

from jobterm.actions.context import Context
from jobterm.actions.done import Done, sorted_out
from jobterm.actions.runner.handle import wake
from jobterm.core import transitions
from jobterm.core.errors import ActionFailed
from jobterm.core.job import WAITING, Job
from jobterm.core.rows import Row


def skip(context: Context, rows: Sequence[Row], reason: str) -> Done:
    """All of them or none."""
    rows, refused = sorted_out(rows, WAITING, "only a waiting job can be skipped")
    now = time.time()

    def skipped(job: Job) -> Job:
        if job.state not in WAITING:
            raise ActionFailed(f"job {job.id} is {job.state} by now, so nothing was skipped")
        if job.attempt.offered:
            raise ActionFailed(
                f"job {job.id} is with its scheduler already, so nothing was skipped: "
                "cancel the batch, then start it from this step"
            )
        return transitions.end_unstarted(job, "skipped", reason, now)

    context.store.update([row.id for row in rows], skipped)
    wake(context)
    return Done.of(rows, refused)
