"""A batch's folder on the cluster, and the shell code that ships with this package.

jobs/TOKEN.sh     an attempt's run script          parts/NAME        one sbatch call's jobs
jobs/TOKEN.cancel the signal that cancels it       parts/NAME.sent   written before that call
started/TOKEN     a link to its run folder         parts/NAME.fate   a link to its id, or to why not
out/              what Slurm itself prints         turn              who may submit
"""

from functools import cache

from jobterm.backends.scheduler.layout import batch_folder
from jobterm.backends.scheduler.starter import starter_text
from jobterm.backends.scheduler.versions import SharedScripts
from jobterm.backends.script.sh_files import whole_file
from jobterm.core.job import Job


def is_wrapped(job: Job) -> bool:
    """Whether Slurm runs it through the starter, and not from a script of the user's."""
    return bool(job.id) and not job.spec.script


def script_path(job: Job) -> str:
    return f"{batch_folder(job)}/jobs/{job.attempt.token}.sh"


def cancel_path(job: Job) -> str:
    return f"{batch_folder(job)}/jobs/{job.attempt.token}.cancel"


@cache
def task_script() -> SharedScripts:
    return SharedScripts({"task.sh": starter_text(shell_code("hooks"))})


def shell_code(*names: str) -> str:
    return "".join(whole_file(f"{name}.sh", __file__) for name in names)
