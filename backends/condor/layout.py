"""What HTCondor adds to a batch's folder, and how its jobs are marked in the queue.

events    HTCondor's log of all the batch's jobs     reasons   why the gate keeps each job back
graph     what the gate is to enforce                unwanted  ids that the gate must remove
schedd    the one that has the batch's jobs          lock      held by whoever changes these
"""

import hashlib
import os
from collections.abc import Mapping
from functools import cache
from shlex import quote

from jobterm.backends.scheduler.session import Sections, Session
from jobterm.backends.scheduler.starter import starter_text
from jobterm.backends.scheduler.versions import SharedScripts
from jobterm.backends.script.sh_files import whole_file
from jobterm.core.job import Job

START, TRANSFER = "jobterm-start.sh", "jobterm-transfer.sh"
BATCH = "JobtermBatch"
PART = "JobtermPart"
OPEN = "JobtermOpen"  # a job matches no machine until this is true
GATE = "JobtermGate"
TIME = "JobtermTime"  # the limit of a user's own submit file, in seconds
OVERTIME = f"JobStatus == 2 && time() - JobCurrentStartDate > {TIME}"


def schedd_of(job: Job) -> str:
    return job.attempt.handle.get("schedd", "")


def digest(*parts: str) -> str:
    return hashlib.sha256(os.fsencode("\0".join(parts))).hexdigest()[:10]


def packaged(name: str) -> str:
    return whole_file(name, __file__)


def starter() -> str:
    return starter_text(packaged("hooks.sh"))


@cache
def start_scripts() -> SharedScripts:
    return SharedScripts({START: starter(), TRANSFER: packaged("transfer.sh")})


@cache
def gate_scripts() -> SharedScripts:
    return SharedScripts({name: packaged(name) for name in ("gate.sh", "gate.awk", "common.sh")})


def is_transferred(job: Job) -> bool:
    return "transfer" in job.attempt.handle


def is_spooled(job: Job) -> bool:
    return "spool" in job.attempt.handle


def deliver(
    session: Session, files: Mapping[str, Mapping[str, str]], lines: Mapping[str, str]
) -> Sections:
    """Run each folder's `lines` in it, under its lock and with its schedd.

    Its `files` wait in `$new` until the lines call `install`. The work outlives a cut connection.
    """
    placed = {
        os.path.join(folder, name): text
        for folder in lines
        for name, text in files.get(folder, {}).items()
    }
    script = "trap '' HUP PIPE\n" + "".join(
        f"(\nenter {quote(folder)}\n{own}\n) || exit 1\n" for folder, own in lines.items()
    )
    return session.ask(script, "hand jobs to HTCondor", files=placed, timeout=900)
