"""What a submission needs to know of the pool."""

from collections.abc import Sequence
from typing import NamedTuple

from jobterm.backends.condor import commands, transfer
from jobterm.backends.condor.layout import packaged
from jobterm.backends.condor.remote import Sections
from jobterm.core.job import Job


class Pool(NamedTuple):
    """What the submit machine says of itself."""

    lock_weight: str = commands.LOCK_WEIGHT
    shares_files: bool = True
    path: str = ""  # the login PATH, where the login shell is not bash


def pool_questions(jobs: Sequence[Job]) -> str:
    """Shell lines for `read_pool`. The central manager is asked only what these jobs depend on."""
    locks = any(job.spec.lock for job in jobs)
    undecided = any(not job.spec.script and transfer.asked_for(job) is None for job in jobs)
    wanted = f"wants_lock={'1' if locks else ''} wants_files={'1' if undecided else ''}"
    return f"{wanted}\n{packaged('site.sh')}"


def read_pool(answers: Sections) -> Pool:
    weight = answers["lock"].strip().rpartition("\n")[2]
    return Pool(
        lock_weight=weight if weight.replace(".", "").isdigit() else commands.LOCK_WEIGHT,
        shares_files="apart" not in answers["files"],
        path=answers["path"].strip(),
    )
