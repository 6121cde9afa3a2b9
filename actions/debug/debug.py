"""Running a job's command again on this terminal, as its placeholder's process."""

import os
import re
import shutil
import signal
import subprocess
from collections.abc import Callable
from typing import NamedTuple

from jobterm.actions.debug.reserving import debugged_by, folder_of, reserved
from jobterm.backends.environment import forwarded_environment
from jobterm.backends.script.command import command_lines
from jobterm.backends.script.options import ScriptOptions
from jobterm.core.errors import BadInput
from jobterm.core.job import ACTIVE, DIRECT, HERE, Job, Place
from jobterm.core.resolve import is_inside, work_dir
from jobterm.core.rows import Row
from jobterm.core.store import disk
from jobterm.runner.context import Context

_HOOK = os.path.join(os.path.dirname(__file__), "hook")
_SETS_THE_PATH = r"\bPYTHONPATH="
_THIS_TERMINAL = ("TERM", "COLORTERM", "DISPLAY", "COLUMNS", "LINES")


class Debugged(NamedTuple):
    id: int  # of the placeholder, whose run folder it used
    run_dir: str
    folder: str  # where the hook left its files
    code: int
    hooked: bool  # whether any Python took the hook


def debug(
    context: Context, row: Row, tell: Callable[[str], None], *, profile: bool, local: bool
) -> Debugged:
    """With `local`, it runs in the project as it is now, wherever and in whatever the job ran."""
    job = _chosen(context, row, local)
    environment = forwarded_environment(job, context.store.environment(job.batch_id))
    if job.state in ACTIVE:
        tell(f"note: job {job.id} is {job.state}, and both write the same files in the project")
    with reserved(context, job, lambda why: tell(f"Waiting: {why}")) as (placeholder, devices):
        folder = folder_of(placeholder)
        gpus = f" on GPU {devices}" if devices else ""
        tell(
            f"Running {job.id} {job.label} as job {placeholder.id}{gpus}, in {placeholder.run_dir}"
        )
        environment = {k: value for k, value in environment.items() if k not in _THIS_TERMINAL}
        environment |= {name: os.environ[name] for name in _THIS_TERMINAL if name in os.environ}
        environment |= {
            "JOBTERM__DEBUG": folder,
            "JOBTERM__HOOK": _HOOK,
            "JOBTERM__PROFILE": "1" * profile,
            "JOBTERM__TERMINAL": "1" * os.isatty(0),
            "HYDRA_FULL_ERROR": "1",  # or Hydra turns a crash into a plain exit
        }
        with context.store.writing():
            disk.write(f"{folder}/run.sh", os.fsencode(_script(job, placeholder, devices)))
        code = _in_foreground(f"{folder}/run.sh", environment)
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
    elif why := _obstacle(job):
        raise BadInput(
            f"job {job.id} {why}. Add --local to run its command on this machine, "
            "in the project as it is now."
        )
    folder = work_dir(job)
    if not (os.path.isdir(folder) or is_inside(folder, job.run_dir)):
        raise BadInput(f"its folder {folder} is not on this machine: make it")
    return job._replace(place=job.place._replace(root=context.store.home))


def _obstacle(job: Job) -> str:
    if job.site != HERE:
        return f"runs on {job.remote or job.backend}, where no debugger can reach this terminal"
    if job.spec.container:
        return "runs in a container, where no debugger can reach this terminal"
    if job.place.frozen and not os.path.isdir(job.place.frozen):
        return "has no copy of its code any more"
    return ""


def _in_the_project(context: Context, job: Job) -> Job:
    base, project = job.place.base, job.place.project
    place = Place(base, project, project, root=context.store.home, home=os.path.expanduser("~"))
    spec = job.spec._replace(remote_dir="", container=(), nodes=None, hosts=())
    if job.site != HERE:  # sizes and models that suit another machine may not be here
        gpus = min(spec.gpu_count, 1)
        spec = spec._replace(gpus=gpus, gpu_ids=(), gpu_type="", cpus=None, memory=None)
    return job._replace(remote="", backend=DIRECT, place=place, spec=spec)


def _script(job: Job, placeholder: Job, devices: str) -> str:
    """With the placeholder's token, whatever ends that job ends these processes too."""
    command = job.spec.command
    if isinstance(command, str):
        command = re.sub(_SETS_THE_PATH, lambda found: found[0] + "${JOBTERM__HOOK}:", command)
    else:
        command = tuple(
            re.sub(f"^{_SETS_THE_PATH}", lambda m: f"{m[0]}{_HOOK}:", w) for w in command
        )
    hook = 'export PYTHONPATH="$JOBTERM__HOOK${PYTHONPATH:+:$PYTHONPATH}"'
    spec = job.spec._replace(command=command, setup=f"{job.spec.setup}\n{hook}")
    again = job._replace(
        id=placeholder.id, run_dir=placeholder.run_dir, attempts=placeholder.attempts, spec=spec
    )
    return f"""note() {{ :; }}
jobterm_token={placeholder.attempt.token} JOBTERM_ATTEMPT=1 JOBTERM_NODE_RANK=0
JOBTERM_HOST_ADDR=127.0.0.1 JOBTERM_MASTER_ADDR=127.0.0.1
JOBTERM_MASTER_PORT={20000 + placeholder.id % 10000}
{command_lines(again, ScriptOptions(devices=devices))}"""


def _in_foreground(script: str, environment: dict[str, str]) -> int:
    """Ctrl-C is for the command and its debugger."""
    usual = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        code = subprocess.Popen([shutil.which("bash") or "/bin/sh", script], env=environment).wait()
    finally:
        signal.signal(signal.SIGINT, usual)
    return code if code >= 0 else 128 - code
