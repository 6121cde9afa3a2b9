"""Where a batch's files are on the cluster."""

from collections.abc import Iterable

from jobterm.backends.scheduler.versions import folder_version
from jobterm.core.job import Job


def batch_key(job: Job) -> str:
    """The name of a batch's folder. It ends in the folder's version, unless that is 1.

    Ids alone would clash when two machines launch into one account.
    """
    key = f"{job.backend}-{job.batch_id or job.id}-{int(job.created * 1000):x}"
    version = folder_version(job)
    return key if version == 1 else f"{key}-v{version}"


def batch_folder(job: Job) -> str:
    return f"{job.place.root}/batches/{batch_key(job)}"


def by_folder(jobs: Iterable[Job]) -> dict[str, list[Job]]:
    folders: dict[str, list[Job]] = {}
    for job in jobs:
        folders.setdefault(batch_folder(job), []).append(job)
    return folders
