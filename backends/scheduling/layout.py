"""Where a batch's files are on the cluster."""

from collections.abc import Iterable

from jobterm.core.job import Job


def batch_key(job: Job) -> str:
    """Ids alone would clash when two machines launch into one account."""
    return f"{job.backend}-{job.batch_id or job.id}-{int(job.created * 1000):x}"


def batch_folder(job: Job) -> str:
    return f"{job.place.root}/batches/{batch_key(job)}"


def by_folder(jobs: Iterable[Job]) -> dict[str, list[Job]]:
    folders: dict[str, list[Job]] = {}
    for job in jobs:
        folders.setdefault(batch_folder(job), []).append(job)
    return folders
