"""The run script of a job under a scheduler.

The backend's starter first sources it with `settings_only` set, which only assigns its settings.
"""

from collections.abc import Mapping
from shlex import quote

from jobterm.backends.script.build import run_script
from jobterm.backends.script.options import ScriptOptions, TermReach
from jobterm.core.job import Job


def assignments(values: Mapping[str, object]) -> str:
    return " ".join(f"{name}={quote(str(value))}" for name, value in values.items())


def scheduled_script(
    job: Job, settings: str, *, env_file: str, uses_gpus: bool, watchdog: bool, term: TermReach
) -> str:
    options = ScriptOptions(
        login=bool(job.remote),
        env_file=env_file,
        devices=None if uses_gpus else "",
        term_reaches=term,
        watchdog=watchdog,
    )
    shebang, _, body = run_script(job, options).partition("\n")
    return f'{shebang}\nif [ -n "$settings_only" ]; then\n{settings}\nreturn 0\nfi\n{body}'
