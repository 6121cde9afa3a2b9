"""Running scancel and scontrol on many jobs at once, and telling whom each complaint is about."""

import re
from collections.abc import Mapping, Sequence
from shlex import join
from typing import NamedTuple

from jobterm.backends.slurm import fields
from jobterm.backends.slurm.layout import shell_code
from jobterm.backends.slurm.records import END, FIELD
from jobterm.backends.transport.base import Transport
from jobterm.backends.transport.files import checked
from jobterm.core.job import Job
from jobterm.core.text import short_line

_JOBS_PER_COMMAND = 5000
_NAMED = re.compile(r"(?:^|job(?: id)? )([0-9]+)(?:_\[?([0-9,-]+))?")


class Command(NamedTuple):
    line: str
    jobs: Sequence[Job] = ()  # those that have failed if it does
    vital: bool = False  # nothing follows its failure


def scancel(jobs: Sequence[Job], *flags: str) -> list[Command]:
    return [Command(join(["scancel", *flags, *_ids(some)]), some) for some in _portions(jobs)]


def scontrol(verb: str, jobs: Sequence[Job], *settings: str) -> list[Command]:
    prefix = "JobId=" if verb == "update" else ""
    return [
        Command(join(["scontrol", verb, prefix + ",".join(_ids(some)), *settings]), some)
        for some in _portions(jobs)
    ]


def _portions(jobs: Sequence[Job]) -> list[Sequence[Job]]:
    return [
        jobs[first : first + _JOBS_PER_COMMAND] for first in range(0, len(jobs), _JOBS_PER_COMMAND)
    ]


def _ids(jobs: Sequence[Job]) -> list[str]:
    return fields.folded_ids(job.attempt.scheduler_id for job in jobs)


def run_commands(
    transport: Transport, commands: Sequence[Command], data: bytes = b""
) -> dict[str, str]:
    """Why it failed, by `Job.ref`. Once begun, the commands outlive a cut connection."""
    if not commands:
        return {}
    steps = "".join(map(_step, commands))
    script = f"{shell_code('common')}trap '' HUP PIPE\n{steps}exit 0"
    answer = checked(transport, script, "reach Slurm", data=data, timeout=180)
    failures: dict[str, str] = {}
    for command, result in zip(commands, answer.decode(errors="replace").split(END), strict=False):
        code, _, said = result.partition(FIELD)
        if code != "0" or "error" in said:
            failures = {**_blame(command.jobs, said), **failures}
    return failures


def _step(command: Command) -> str:
    lines = f"said=$({{ {command.line}\n}} 2>&1); code=$?\n"
    lines += f"printf '%s{FIELD}%s{END}' $code \"$said\"\n"
    return f"{lines}[ $code = 0 ] || exit 0\n" if command.vital else lines


def _blame(jobs: Sequence[Job], said: str) -> Mapping[str, str]:
    lines = [short_line(line) for line in said.splitlines() if not line.endswith("No error")]
    about: dict[str, str] = {}
    for line in lines:
        if named := _NAMED.search(line):
            about |= dict.fromkeys(fields.JobId(named[1], named[2] or "").each(), line)
    general = "" if about else "; ".join(lines) or "nothing"
    found = {}
    for job in jobs:
        key = job.attempt.scheduler_id
        if words := about.get(key) or about.get(fields.base_of(key)) or general:
            found[job.ref] = f"Slurm says: {words}"
    return found
