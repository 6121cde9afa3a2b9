"""Keeping apart the releases that meet in one account on a cluster or a host.

A folder's version stands for its layout and for the format of its files. It is fixed when its batch
is launched, and a release leaves alone the jobs of a version newer than its own. Within a version,
releases share a folder, so a script that several jobs run is named by its text.
"""

import zlib
from collections.abc import Iterable, Mapping

from jobterm.core.job import Job
from jobterm.core.observation import Observation
from jobterm.core.transitions import FOLDER_VERSION

_NEWER = "a newer jobterm has queued it there: use that one, or upgrade this one"


def readable(jobs: Iterable[Job]) -> list[Job]:
    return [job for job in jobs if not _is_newer(job)]


def left_as_they_are(jobs: Iterable[Job]) -> dict[int, Observation]:
    """Answer a poll or a submission for the jobs that are not `readable`."""
    return {j.id: Observation(j.state, _NEWER, holder=j.holder) for j in jobs if _is_newer(j)}


def out_of_reach(jobs: Iterable[Job]) -> dict[str, str]:
    """Say, by ref, why an order cannot be given to the jobs that are not `readable`."""
    return {job.ref: _NEWER for job in jobs if _is_newer(job)}


def _is_newer(job: Job) -> bool:
    return job.attempt.folder_version > FOLDER_VERSION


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
