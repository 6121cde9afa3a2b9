"""The run script of a job under a scheduler.

The backend's starter first sources it with `settings_only` set, which only assigns its settings.
"""

from collections.abc import Mapping
from shlex import quote

from jobterm.backends.script.build import run_script
from jobterm.backends.script.options import ScriptOptions
from jobterm.core.job import Job


def assignments(values: Mapping[str, object]) -> str:
    return " ".join(f"{name}={quote(str(value))}" for name, value in values.items())


def scheduled_script(job: Job, settings: str, options: ScriptOptions) -> str:
    shebang, _, body = run_script(job, options._replace(login=bool(job.remote))).partition("\n")
    return f'{shebang}\nif [ -n "$settings_only" ]; then\n{settings}\nreturn 0\nfi\n{body}'
