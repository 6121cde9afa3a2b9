"""The files that start a job under a scheduler: the starter, the run script and its environment.

The starter (`sh/starter.sh`) is shared by a batch's jobs. It first sources a job's run script with
`settings_only` set, which only assigns the job's settings, and then runs it.
"""

from collections.abc import Mapping
from shlex import quote

from jobterm.backends.environment import forwarded_environment
from jobterm.backends.scheduler import format1, layout
from jobterm.backends.scheduler.versions import SharedScripts
from jobterm.backends.script.build import run_script
from jobterm.backends.script.options import ScriptOptions
from jobterm.backends.script.sh_files import shell_file
from jobterm.backends.shell import exports
from jobterm.core.job import Job
from jobterm.core.spec import EMPTY

# What the starter's default hooks expect of the run script.
PLAIN = ScriptOptions(term_reaches="everyone", watchdog=True)
_SET_FOR_EACH_JOB = ("CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "HOSTNAME", "TMPDIR")


def starter_text(hooks: str = "") -> str:
    """Assemble the starter, with a dialect's hooks in place of the defaults."""
    shared = shell_file("processes") + shell_file("starter", __file__)
    return f'#!/bin/bash\n{shared}{hooks}main "$@"\n'


def first_attempt(job: Job) -> int:
    """Number the first attempt that the job's present entry in the queue has served."""
    return next(each.number for each in job.attempts if each.token == job.attempt.token)


def assignments(values: Mapping[str, object]) -> str:
    return " ".join(f"{name}={quote(str(value))}" for name, value in values.items())


def job_script(
    job: Job,
    part: str,
    options: ScriptOptions = PLAIN,
    settings: Mapping[str, object] = EMPTY,
    functions: str = "",
) -> str:
    """Write a job's run script. `settings` and `functions` are for the dialect's hooks."""
    spec = job.spec
    values = {
        "run_dir": job.run_dir,
        "first": first_attempt(job),
        "retries": spec.retries,
        "resumes": spec.auto_resume,
        "warning": spec.warn.signal if spec.warn else "",
        "cancelled": format1.cancel_path(job, part),
        **format1.settings(job, part),
        **settings,
    }
    env_file = options.env_file or format1.env_path(job, part)
    options = options._replace(login=bool(job.remote), env_file=env_file)
    shebang, _, body = run_script(job, options).partition("\n")
    head = f'if [ -n "$settings_only" ]; then\n{assignments(values)}\n{functions}return 0\nfi'
    return f"{shebang}\n{head}\n{body}"


def forwarded(job: Job, launching: Mapping[str, str], *own: str) -> dict[str, str]:
    """Choose the launching shell's variables that reach the job.

    The scheduler's `own` are left out, by name or by a prefix that ends in `_`.
    """
    names, prefixes = (*_SET_FOR_EACH_JOB, *own), tuple(each for each in own if each[-1] == "_")
    return {
        name: value
        for name, value in forwarded_environment(job, launching).items()
        if name not in names and not name.startswith(prefixes)
    }


def plain_start(
    job: Job, part: str, launching: Mapping[str, str], *own: str
) -> tuple[list[str], dict[str, str]]:
    """Return the command that starts a job with no hooks, and the files for its `Call`."""
    folder, shared = layout.batch_folder(job), SharedScripts({"starter.sh": starter_text()})
    starter = f"{folder}/{shared.name('starter.sh')}"
    files = {
        starter: starter_text(),
        layout.script_path(job): job_script(job, part),
        layout.env_path(job, part): exports(forwarded(job, launching, *own)),
    }
    return ["sh", starter, folder, job.attempt.token], files
