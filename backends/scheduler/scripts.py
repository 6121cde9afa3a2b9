"""A user's own sbatch script or submit file: where it is, and what it is given."""

import os
from shlex import quote

from jobterm.backends.shell import RESUME_ARGS
from jobterm.core.errors import BadInput
from jobterm.core.files.document import encoding_of
from jobterm.core.job import Job
from jobterm.core.placeholders import variable
from jobterm.core.resolve import expand_home, filled, known_values, work_dir


def remote_path(job: Job) -> str:
    return os.path.join(work_dir(job), expand_home(filled(job, job.spec.script), job.place.home))


def local_folder(job: Job) -> str:
    """Return the job's folder on the launching machine."""
    return os.path.join(job.place.base, os.path.expanduser(filled(job, job.spec.cwd)))


def local_path(job: Job) -> str:
    return os.path.join(local_folder(job), os.path.expanduser(filled(job, job.spec.script)))


def check_saved_form(data: bytes, path: str, reader: str, *, takes_crlf: bool) -> None:
    """Refuse a script whose encoding or line ends would fail: it is submitted unchanged."""
    tool, encoding = "dos2unix", encoding_of(data)
    if not encoding.startswith("utf-8"):
        problem = "is saved as UTF-16"
    elif encoding == "utf-8-sig":
        problem = "begins with a byte order mark (BOM)"
    elif b"\r\n" in data and not takes_crlf:
        problem = "has Windows line ends (CRLF)"
    elif b"\r" in data and b"\n" not in data:
        problem, tool = "has classic Mac line ends (CR)", "mac2unix"
    else:
        return
    raise BadInput(
        f"{path} {problem}, which {reader} rejects. "
        f"Save it as plain UTF-8 with LF line ends, or run: {tool} {quote(path)}"
    )


def is_resumed(job: Job) -> bool:
    return job.attempt.number > 1 and not job.attempt.fresh


def script_variables(job: Job) -> dict[str, str]:
    """List the variables for a script. Its tasks share them, so they get no job id."""
    values = dict(job.params) if job.task else known_values(job)
    env = {**job.spec.env, **(job.spec.resume_env if is_resumed(job) else {})}
    if not job.task:
        values["attempt"] = str(job.attempt.number)
    variables = {variable(name): value for name, value in values.items()}
    return variables | {name: filled(job, value) for name, value in env.items()}


def script_arguments(job: Job) -> list[str]:
    command = job.spec.command
    words = [command] if isinstance(command, str) else list(command)
    resumed = list(job.spec.resume_args) if is_resumed(job) else []
    at = words.index(RESUME_ARGS) if RESUME_ARGS in words else len(words)
    return [filled(job, word) for word in words[:at] + resumed + words[at + 1 :]]
