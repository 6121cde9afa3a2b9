"""The scripts that run a command inside a job, or beside it."""

import re
from collections.abc import Sequence
from shlex import join, quote

from jobterm.backends.script.sh_files import shell_file
from jobterm.backends.transport.files import quote_path
from jobterm.core.job import Job
from jobterm.core.resolve import work_dir

READY = b"This job holds a place for a terminal"  # in the log, once `holding` may begin
_SHELL = 'for _sh in "$SHELL" bash sh; do command -v "$_sh" >/dev/null && exec "$_sh"; done'


def hold_command() -> tuple[str, ...]:
    return "sh", "-c", shell_file("hold", __file__)


def folder_of(job: Job) -> str:
    return work_dir(job) if job.id else job.spec.cwd


def in_folder(job: Job, command: Sequence[str]) -> str:
    """Run a command, or else a shell, where an ended job ran or left its results."""
    places = [folder_of(job), *([work_dir(job, persistent=True)] if job.id else [])]
    entered = " 2>/dev/null || ".join(f"cd {quote_path(place)}" for place in places)
    return f"{entered} || exit 1\n{_run(command)}"


def inside(job: Job, command: Sequence[str], *, holding: bool = False) -> str:
    """Run a command, or else a shell, with a running job's container, folder and environment."""
    words = [*_way_in(job), "/bin/sh", "-c", beside(job, _run(command))]
    return f"{_functions(job)}{'holding ' * holding}{join(words)}"


def beside(job: Job, code: str) -> str:
    """Run code with a running job's environment. Only a run script marks a job's processes."""
    return f"{_functions(job)}take_environment || cd {quote_path(folder_of(job) or '~')}\n{code}"


def _functions(job: Job) -> str:
    token = job.attempt.token or "none"
    if job.spec.copies > 1:
        token += "r0"
    return f"_token={quote(token)} _run={quote(job.run_dir)}\n{shell_file('enter', __file__)}"


def _run(command: Sequence[str]) -> str:
    return f"exec {join(command)}" if command else _SHELL


def _way_in(job: Job) -> list[str]:
    if not (engine := re.search(r" \((\w+)\)$", job.attempt.container)):
        return []
    if engine[1] not in ("docker", "podman"):
        return ["in_namespace"]
    return [
        "in_engine",
        engine[1],
        f"jobterm-{job.launch_id}-{job.attempt.token}-{job.attempt.number}",
    ]
