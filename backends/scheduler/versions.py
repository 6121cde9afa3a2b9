"""Versions of the folders that jobterm keeps on clusters and hosts, where releases meet.

A version stands for a folder's layout and for the format of its files. An attempt records the one
that it was handed over in, and a release leaves alone the attempts of a version newer than its own.
Within a version, releases share a folder, so a script that several jobs run is named by its text.
"""

import zlib
from collections.abc import Iterable, Mapping

from jobterm.backends.base import Submission
from jobterm.core.job import LIVE, Job
from jobterm.core.observation import Observation

VERSION = 1
_NEWER = "a newer jobterm has queued it there: use that one, or upgrade this one"
_BESIDE_NEWER = "a newer jobterm has queued others of its batch: use that one, or upgrade this one"


def folder_version(job: Job) -> int:
    """The version that the job's entry on its machine has, or will have once it is handed over."""
    first = next(each for each in job.attempts if each.token == job.attempt.token)
    return first.folder_version if job.attempt.submit_attempted else VERSION


def readable(jobs: Iterable[Job]) -> list[Job]:
    return [job for job in jobs if folder_version(job) <= VERSION]


def left_as_they_are(jobs: Iterable[Job]) -> dict[int, Observation]:
    """What a poll says of the jobs that are not `readable`."""
    return {job.id: _unchanged(job, _NEWER) for job in jobs if folder_version(job) > VERSION}


def out_of_reach(jobs: Iterable[Job]) -> dict[str, str]:
    """By ref, why an order cannot be given to the jobs that are not `readable`."""
    return {job.ref: _NEWER for job in jobs if folder_version(job) > VERSION}


def submittable(submission: Submission) -> tuple[Submission, dict[int, Observation]]:
    """Split off the batches that a newer release is at work in, whose order only it can keep."""
    live = (job for job in (*submission.peers, *submission.jobs) if job.state in LIVE)
    batches = {job.batch_id for job in live if folder_version(job) > VERSION}
    kept = {
        job.id: _unchanged(job, _BESIDE_NEWER)._replace(handle={"deferred": _BESIDE_NEWER})
        for job in submission.jobs
        if job.batch_id in batches
    }
    jobs = [job for job in submission.jobs if job.id not in kept]
    return submission._replace(jobs=jobs), kept | left_as_they_are(submission.jobs)


def _unchanged(job: Job, reason: str) -> Observation:
    return Observation(job.state, reason, holder=job.holder)


class SharedScripts:
    """Scripts that work together, under names that change whenever the text of one of them does.

    Sending them never alters a file that a job of another release will run.
    """

    def __init__(self, texts: Mapping[str, str]) -> None:
        self._mark = f"{zlib.crc32(repr(sorted(texts.items())).encode()):08x}"
        self.files: dict[str, str] = {}
        for name, text in texts.items():
            for other in texts:
                text = text.replace(other, self.name(other))
            self.files[self.name(name)] = text

    def name(self, plain: str) -> str:
        stem, _, suffix = plain.rpartition(".")
        return f"{stem}-{self._mark}.{suffix}"
