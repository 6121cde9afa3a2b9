"""Running a job's command again on this terminal, as its placeholder's process."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from jobterm.actions.control import cancel
from jobterm.actions.debug.rerun import (
    HOOK,
    PLACEHOLDER,
    Debugged,
    debugged_by,
    hook_settings,
    placeholder_for,
    with_hook,
)
from jobterm.actions.inside.shell import in_foreground
from jobterm.actions.view.job_view import JobView
from jobterm.actions.view.wait_reasons import is_momentary
from jobterm.actions.wait import TimedOut, watch
from jobterm.backends.environment import forwarded_environment, without_job_marks
from jobterm.backends.script.command import command_lines
from jobterm.backends.script.options import ScriptOptions
from jobterm.backends.transport.files import existing
from jobterm.core.errors import ActionFailed, BadInput
from jobterm.core.files.keys import keys_with_role
from jobterm.core.job import ACTIVE, DIRECT, HERE, WAITING, Job, Place
from jobterm.core.resolve import is_inside, work_dir
from jobterm.core.rows import Row, row_of
from jobterm.core.spec import Spec
from jobterm.core.store import disk
from jobterm.runner.client import wake
from jobterm.runner.context import Context

_THIS_TERMINAL = ("TERM", "COLORTERM", "DISPLAY", "COLUMNS", "LINES")
_LOCAL = "Add --local to run its command on this machine, in the project as it is now."
_ENDING_PATIENCE = 5.0


def debug(
    context: Context, row: Row, tell: Callable[[str], None], *, profile: bool, local: bool
) -> Debugged:
    """Run a job's command on this terminal, in a place that the queue has given it.

    With `local`, it runs in the project as it is now, wherever and in whatever the job ran.
    """
    job = _chosen(context, row, local)
    if job.state in ACTIVE:
        tell(f"note: job {job.id} is {job.state}, and both write the same files in the project")
    if job.site != HERE or job.spec.container:
        from jobterm.actions.debug.elsewhere import debug_elsewhere

        return debug_elsewhere(context, job, tell, profile=profile)
    environment = forwarded_environment(job, context.store.environment(job.batch_id))
    with reserved(context, job, lambda why: tell(f"Waiting: {why}")) as (placeholder, devices):
        folder = folder_of(placeholder)
        gpus = f" on GPU {devices}" if devices else ""
        tell(
            f"Running {job.id} {job.label} as job {placeholder.id}{gpus}, in {placeholder.run_dir}"
        )
        environment = {k: value for k, value in environment.items() if k not in _THIS_TERMINAL}
        environment |= {name: os.environ[name] for name in _THIS_TERMINAL if name in os.environ}
        environment |= {"JOBTERM__DEBUG": folder, "JOBTERM__HOOK": HOOK}
        environment |= hook_settings(profile=profile)
        with context.store.writing():
            disk.write(f"{folder}/run.sh", os.fsencode(_script(job, placeholder, devices)))
        code = in_foreground([shutil.which("bash") or "/bin/sh", f"{folder}/run.sh"], environment)
        with context.store.writing():
            disk.write(f"{folder}/exit", b"%d" % code)
    hooked = os.path.exists(f"{folder}/hooked")
    return Debugged(placeholder.id, placeholder.run_dir, folder, code, hooked)


def _chosen(context: Context, row: Row, local: bool) -> Job:
    if not row.id:
        raise BadInput(f"jobterm did not launch {row.ref}, so it cannot run it again")
    job = context.store.get(row.id)
    job = context.store.get(original) if (original := debugged_by(job)) else job
    if job.spec.script:
        raise BadInput(f"job {job.id} is a scheduler's script: `jobterm run` its command instead")
    if local:
        job = _in_the_project(context, job)
    elif job.spec.node_count > 1 or job.spec.tasks:
        raise BadInput(f"job {job.id} is several processes, which share no terminal. {_LOCAL}")
    elif job.place.frozen and not existing(context.transport(job.remote), [job.place.frozen]):
        raise BadInput(f"job {job.id} has no copy of its code any more. {_LOCAL}")
    if job.remote:
        return job
    folder = work_dir(job)
    if not (os.path.isdir(folder) or is_inside(folder, job.run_dir)):
        raise BadInput(f"its folder {folder} is not on this machine: make it")
    return job._replace(place=job.place._replace(root=context.store.home))


def _in_the_project(context: Context, job: Job) -> Job:
    base, project = job.place.base, job.place.project
    place = Place(base, project, project, root=context.store.home, home=os.path.expanduser("~"))
    spec = job.spec._replace(remote_dir="", container=(), nodes=None, tasks=None, hosts=())
    if job.site != HERE:  # sizes and models that suit another machine may not be here
        gpus = min(spec.gpu_count, 1)
        spec = spec._replace(gpus=gpus, gpu_ids=(), gpu_type="", cpus=None, memory=None)
    return job._replace(remote="", backend=DIRECT, place=place, spec=spec)


def _script(job: Job, placeholder: Job, devices: str) -> str:
    """Build the script, with the placeholder's token: what ends that job ends this too."""
    return f"""note() {{ :; }}
jobterm_token={placeholder.attempt.token} JOBTERM_ATTEMPT=1 JOBTERM_NODE_RANK=0
JOBTERM_HOST_ADDR=127.0.0.1 JOBTERM_MASTER_ADDR=127.0.0.1
JOBTERM_MASTER_PORT={20000 + placeholder.id % 10000}
{command_lines(with_hook(job, placeholder, HOOK), ScriptOptions(devices=devices))}"""


def folder_of(placeholder: Job) -> str:
    return f"{placeholder.run_dir}/debug"


@contextmanager
def reserved(
    context: Context, job: Job, on_wait: Callable[[str], None]
) -> Iterator[tuple[Job, str]]:
    """Queue a placeholder, and yield it once it runs, with its CUDA_VISIBLE_DEVICES."""
    command = (sys.executable, "-P", "-m", PLACEHOLDER, "{run_dir}/debug", str(job.id))
    resources = {key: getattr(job.spec, key) for key in keys_with_role("resource")}
    placeholder = placeholder_for(context, job, Spec(command, cwd="{run_dir}", **resources))
    view = JobView(context)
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


def _await_turn(view: JobView, placeholder: Job, on_wait: Callable[[str], None]) -> str:
    row, told = row_of(placeholder), set[str]()
    for [row] in watch(view, [row_of(placeholder)]):
        with suppress(FileNotFoundError):
            return disk.read(f"{folder_of(placeholder)}/devices").decode()
        if row.state in WAITING and not is_momentary(row) and row.reason not in told:
            told.add(row.reason)
            on_wait(row.reason)
    raise ActionFailed(f"job {row.id}, which was to hold its place, is {row.state}: {row.reason}")
