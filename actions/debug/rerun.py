"""A debugged job's command with the hook on its path, and the job that holds its place."""

import os
import re
from typing import NamedTuple

from jobterm.actions.launch.checks import check_jobs
from jobterm.actions.launch.placing import numbered
from jobterm.core import clock
from jobterm.core.job import WAITING, Job
from jobterm.core.spec import Spec
from jobterm.runner.context import Context
from jobterm.runner.live_jobs import live_table

HOOK = os.path.join(os.path.dirname(__file__), "hook")
PLACEHOLDER = "jobterm.actions.debug.placeholder"  # the last word but two of its command
_SETS_THE_PATH = r"\bPYTHONPATH="


class Debugged(NamedTuple):
    id: int  # of the placeholder, whose run folder it used
    run_dir: str  # on this machine
    folder: str  # where the hook's files are
    code: int
    hooked: bool  # whether any Python took the hook


def hook_settings(*, profile: bool) -> dict[str, str]:
    return {
        "JOBTERM__PROFILE": "1" * profile,
        "JOBTERM__TERMINAL": "1" * os.isatty(0),
        "HYDRA_FULL_ERROR": "1",  # or Hydra turns a crash into a plain exit
    }


def with_hook(job: Job, placeholder: Job, hook: str) -> Job:
    """Give the job its placeholder's id and folder, and keep the folder `hook` on its path."""
    command = job.spec.command
    if isinstance(command, str):
        command = re.sub(_SETS_THE_PATH, lambda found: found[0] + "${JOBTERM__HOOK}:", command)
    else:
        command = tuple(
            re.sub(f"^{_SETS_THE_PATH}", lambda m: f"{m[0]}{hook}:", w) for w in command
        )
    export = 'export PYTHONPATH="$JOBTERM__HOOK${PYTHONPATH:+:$PYTHONPATH}"'
    return job._replace(
        id=placeholder.id,
        id_shift=0,
        run_dir=placeholder.run_dir,
        attempts=placeholder.attempts,
        spec=job.spec._replace(command=command, setup=f"{job.spec.setup}\n{export}"),
    )


def placeholder_for(context: Context, job: Job, spec: Spec) -> Job:
    """Build the job that holds the place. It goes first, since someone sits waiting for it."""
    name, shared = f"debug-{job.id}", ("remote", "backend", "place", "visible_gpus", "params")
    draft = Job(name=name, batch=name, spec=spec, **{key: getattr(job, key) for key in shared})
    # Checked under the job's own name, which is what a refusal should speak of.
    check_jobs(context, numbered(context, [draft._replace(name=job.name)], 0, clock.now()))
    [placeholder] = numbered(context, [draft], context.store.reserve(1).start, clock.now())
    orders = [row.queue_order for row in live_table(context).rows.values() if row.state in WAITING]
    return placeholder._replace(queue_order=min(orders) - 1) if orders else placeholder


def debugged_by(job: Job) -> int | None:
    """The id of the job that this one held a place for, if it is a placeholder."""
    return int(job.spec.command[-1]) if job.spec.command[-3:-2] == (PLACEHOLDER,) else None
