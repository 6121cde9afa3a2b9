"""Paths from job keys, as shell words."""

from shlex import quote

from jobterm.backends import shell
from jobterm.core.job import Job
from jobterm.core.resolve import expand_home, filled, known_values, work_dir


def persistent_word(job: Job, template: str) -> str:
    """Write a path as a shell word, resolved outside any frozen copy."""
    return _word(job, template, work_dir(job, persistent=True))


def working_word(job: Job, template: str) -> str:
    """Write a path as a shell word, resolved as the command sees it."""
    return _word(job, template, work_dir(job))


def _word(job: Job, template: str, folder: str) -> str:
    path = expand_home(template, job.place.home)
    start = "" if filled(job, path).startswith("/") else quote(folder + "/")
    return start + shell.word(path.removeprefix("./"), known_values(job))
