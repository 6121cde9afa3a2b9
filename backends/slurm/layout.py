"""The shell code that Slurm runs for jobterm."""

from functools import cache

from jobterm.backends.scheduler.starter import starter_text
from jobterm.backends.scheduler.versions import SharedScripts
from jobterm.backends.script.sh_files import whole_file
from jobterm.core.job import Job


def is_wrapped(job: Job) -> bool:
    """Tell whether Slurm runs it through the starter, and not from a script of the user's."""
    return bool(job.id) and not job.spec.script


@cache
def task_script() -> SharedScripts:
    return SharedScripts({"task.sh": starter_text(shell_code("hooks"))})


def shell_code(*names: str) -> str:
    return "".join(whole_file(f"{name}.sh", __file__) for name in names)
