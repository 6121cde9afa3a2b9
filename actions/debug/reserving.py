"""A place in the queue for a debugger: a job that asks for what the debugged one did."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from jobterm.actions.control import cancel
from jobterm.actions.launch.checks import check_jobs
from jobterm.actions.launch.placing import numbered
from jobterm.actions.view.job_view import JobView
from jobterm.actions.view.wait_reasons import is_momentary
from jobterm.actions.wait import TimedOut, watch
from jobterm.backends.environment import without_job_marks
from jobterm.core import clock
from jobterm.core.errors import ActionFailed
from jobterm.core.files.keys import keys_with_role
from jobterm.core.job import WAITING, Job
from jobterm.core.rows import row_of
from jobterm.core.spec import Spec
from jobterm.core.store import disk
from jobterm.runner.client import wake
from jobterm.runner.context import Context
from jobterm.runner.live_jobs import live_table

_MODULE = "jobterm.actions.debug.placeholder"
_ENDING_PATIENCE = 5.0


def folder_of(placeholder: Job) -> str:
    return f"{placeholder.run_dir}/debug"


def debugged_by(job: Job) -> int | None:
    """The id of the job that this one held a place for, if it is a placeholder."""
    return int(job.spec.command[-1]) if job.spec.command[3:4] == (_MODULE,) else None


@contextmanager
def reserved(
    context: Context, job: Job, on_wait: Callable[[str], None]
) -> Iterator[tuple[Job, str]]:
    """The placeholder once it runs, and its CUDA_VISIBLE_DEVICES."""
    placeholder, view = _placeholder(context, job), JobView(context)
    row = row_of(placeholder)
    with ExitStack() as held:
        with context.store.writing():
            held.enter_context(disk.locked(f"{folder_of(placeholder)}/lock"))
        try:
            context.store.add([placeholder], without_job_marks(os.environ))
            wake(context)
            yield placeholder, _await_turn(view, placeholder, on_wait)
        except BaseException:
            if context.store.layout.batch_of(placeholder.id):
                cancel(context, [row])
            raise
    with suppress(TimedOut):
        for _ in watch(view, [row], _ENDING_PATIENCE):
            pass


def _placeholder(context: Context, job: Job) -> Job:
    """It goes to the front of the queue, since someone sits waiting for it."""
    command = (sys.executable, "-P", "-m", _MODULE, "{run_dir}/debug", str(job.id))
    spec = Spec(
        command,
        cwd="{run_dir}",
        **{key: getattr(job.spec, key) for key in keys_with_role("resource")},
    )
    name = f"debug-{job.id}"
    draft = Job(name=name, batch=name, spec=spec, place=job.place, visible_gpus=job.visible_gpus)
    # Checked under the job's own name, which is what a refusal should speak of.
    check_jobs(context, numbered(context, [draft._replace(name=job.name)], 0, clock.now()))
    [placeholder] = numbered(context, [draft], context.store.reserve(1).start, clock.now())
    orders = [row.queue_order for row in live_table(context).rows.values() if row.state in WAITING]
    return placeholder._replace(queue_order=min(orders) - 1) if orders else placeholder


def _await_turn(view: JobView, placeholder: Job, on_wait: Callable[[str], None]) -> str:
    row, told = row_of(placeholder), set[str]()
    for [row] in watch(view, [row_of(placeholder)]):
        with suppress(FileNotFoundError):
            return disk.read(f"{folder_of(placeholder)}/devices").decode()
        if row.state in WAITING and not is_momentary(row) and row.reason not in told:
            told.add(row.reason)
            on_wait(row.reason)
    raise ActionFailed(f"job {row.id}, which was to hold its place, is {row.state}: {row.reason}")
