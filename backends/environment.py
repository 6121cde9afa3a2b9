"""What a job gets from the shell that launched it: variables, the umask and limits."""

import os
from collections.abc import Mapping
from fnmatch import fnmatchcase

from jobterm.backends.limits import LIMITS_VARIABLE, own_limits
from jobterm.core.job import Job

TOKEN_VARIABLE = "JOBTERM__TOKEN"  # no parameter's variable can be spelled so
_UMASK_VARIABLE = "JOBTERM__UMASK"  # kept beside a batch's variables, and given to no job
_SETTINGS = ("JOBTERM_HOME", "JOBTERM_CONFIG", "JOBTERM_SSH_CONFIG")
# Bash sets these itself, and refuses some.
_SHELL_OWN = ("_", "PWD", "OLDPWD", "SHLVL", "SHELLOPTS", "BASHOPTS", "UID", "EUID", "PPID")

# A umask can be read only by setting it, which two threads must not do at once. An import is safe.
_OWN_UMASK = os.umask(0o077)
os.umask(_OWN_UMASK)


def launching_environment() -> dict[str, str]:
    """What is saved with a batch. It holds secrets."""
    settings = {_UMASK_VARIABLE: f"{_OWN_UMASK:03o}", LIMITS_VARIABLE: own_limits()}
    return without_job_marks(os.environ) | settings


def launching_umask(launching: Mapping[str, str]) -> int:
    return int(launching[_UMASK_VARIABLE], 8) if _UMASK_VARIABLE in launching else _OWN_UMASK


def without_job_marks(environment: Mapping[str, str]) -> dict[str, str]:
    """A job may itself call jobterm; what that starts must not pass for a part of the job."""
    if TOKEN_VARIABLE not in environment:
        return dict(environment)
    return {
        name: value
        for name, value in environment.items()
        if name in _SETTINGS or not name.startswith(("JOBTERM_", "CUDA_VISIBLE_DEVICES"))
    }


def forwarded_environment(job: Job, launching: Mapping[str, str]) -> dict[str, str]:
    """All of it on this machine; on a remote, only what `pass_env` names. It holds secrets."""
    return {
        name: value
        for name, value in launching.items()
        if name not in _SHELL_OWN
        and name not in (_UMASK_VARIABLE, LIMITS_VARIABLE)
        and (not job.remote or any(fnmatchcase(name, glob) for glob in job.spec.pass_env))
    }
