"""Where a batch's files are on the submit machine, and how its jobs are marked in the queue."""

import hashlib
import os
from collections.abc import Iterable

from jobterm.core.job import Job

TOKEN = "JobtermToken"
BATCH = "JobtermBatch"
OPEN = "JobtermOpen"  # a job matches no machine until this is true
GATE = "JobtermGate"


def batch_key(job: Job) -> str:
    """Ids alone would clash when two machines launch into one account."""
    return f"condor-{job.batch_id or job.id}-{digest(job.machine, str(int(job.created)))}"


def batch_folder(job: Job) -> str:
    return f"{job.place.root}/batches/{batch_key(job)}"


def by_folder(jobs: Iterable[Job]) -> dict[str, list[Job]]:
    folders: dict[str, list[Job]] = {}
    for job in jobs:
        folders.setdefault(batch_folder(job), []).append(job)
    return folders


def env_name(job: Job) -> str:
    return f"env-{digest(*job.spec.pass_env)}"


def first_attempt(job: Job) -> int:
    """The number of the first attempt that this entry in the queue served."""
    return next(each.number for each in job.attempts if each.token == job.attempt.token)


def digest(*parts: str) -> str:
    return hashlib.sha256(os.fsencode("\0".join(parts))).hexdigest()[:10]


def packaged(name: str) -> bytes:
    with open(os.path.join(os.path.dirname(__file__), name), "rb") as file:
        return file.read()
