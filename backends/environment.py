"""What a job gets from the shell that launched it: variables, the umask and limits."""

import os
import sys
from collections.abc import Mapping
from fnmatch import fnmatchcase

from jobterm.backends.limits import LIMITS_VARIABLE, own_limits
from jobterm.core.job import Job

TOKEN_VARIABLE = "JOBTERM__TOKEN"  # no parameter's variable can be spelled so
_UMASK_VARIABLE = "JOBTERM__UMASK"  # kept beside a batch's variables, and given to no job
_SETTINGS = ("JOBTERM_HOME", "JOBTERM_CONFIG", "JOBTERM_SSH_CONFIG")
# Bash sets these itself, and refuses some.
_SHELL_OWN = ("_", "PWD", "OLDPWD", "SHLVL", "SHELLOPTS", "BASHOPTS", "UID", "EUID", "PPID")


def _own_umask() -> int:
    """Read the umask. `os.umask` would change it for a moment, under any other thread."""
    if sys.platform == "linux":
        with open("/proc/self/status", "rb") as status:
            return int(status.read().partition(b"\nUmask:")[2].split()[0], 8)
    from subprocess import check_output

    return int(check_output("umask", shell=True), 8)


def launching_environment() -> dict[str, str]:
    """Return the variables that are saved with a batch. They hold secrets."""
    settings = {_UMASK_VARIABLE: f"{_own_umask():03o}", LIMITS_VARIABLE: own_limits()}
    return without_job_marks(os.environ) | settings


def launching_umask(launching: Mapping[str, str]) -> int:
    return int(launching[_UMASK_VARIABLE], 8) if _UMASK_VARIABLE in launching else _own_umask()


def without_job_marks(environment: Mapping[str, str]) -> dict[str, str]:
    """Drop a job's marks, so that what a job queues does not pass for a part of it."""
    if TOKEN_VARIABLE not in environment:
        return dict(environment)
    return {
        name: value
        for name, value in environment.items()
        if name in _SETTINGS or not name.startswith(("JOBTERM_", "CUDA_VISIBLE_DEVICES"))
    }


def forwarded_environment(job: Job, launching: Mapping[str, str]) -> dict[str, str]:
    """Pick what a job inherits, secrets too: all here, only `pass_env` on a remote."""
    return {
        name: value
        for name, value in launching.items()
        if name not in _SHELL_OWN
        and name not in (_UMASK_VARIABLE, LIMITS_VARIABLE)
        and not (job.remote and name.startswith("BASH_FUNC_"))  # a remote has its own `module`
        and (not job.remote or any(fnmatchcase(name, glob) for glob in job.spec.pass_env))
    }
