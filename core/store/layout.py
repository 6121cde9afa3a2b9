"""Where things are in the state folder.

A batch is a folder `jobs/SHARD/FIRST-LAST/`, so folder names alone give every id, and no folder
grows past a thousand batches.
"""

import os
from bisect import bisect_right
from collections.abc import Iterable
from operator import attrgetter

from jobterm.core.store import disk

SHARD = 1000
_LISTINGS_KEPT = 4
_START = attrgetter("start")
Batch = range  # its ids
OWN_NAMES = frozenset(("lock", "locks", "cache", "machines"))  # what may precede the first job


def batch_name(batch: Batch) -> str:
    return f"{batch[0]}-{batch[-1]}"


def batches_named(names: Iterable[str]) -> list[Batch]:
    ends = (name.partition("-")[::2] for name in names)
    found = [range(int(a), int(b) + 1) for a, b in ends if a.isdecimal() and b.isdecimal()]
    return sorted(found, key=_START)


class Layout:
    def __init__(self, home: str) -> None:
        self.home = home
        self.lock = f"{home}/lock"
        self.format = f"{home}/format"
        self.next_id = f"{home}/next-id"
        self.changes = f"{home}/changes"
        self.live = f"{home}/live"
        self.staging = f"{home}/staging"
        self.reserve = f"{home}/reserve"
        self.cache = f"{home}/cache"
        self._listed: list[tuple[int, list[Batch]]] = []  # by shard, the latest first

    def batch_dir(self, batch: Batch) -> str:
        return f"{self.home}/jobs/{batch.start // SHARD}/{batch.start}-{batch.stop - 1}"

    def job_file(self, batch: Batch, job_id: int) -> str:
        return f"{self.batch_dir(batch)}/{job_id}.toml"

    def history_file(self, batch: Batch, job_id: int) -> str:
        return f"{self.batch_dir(batch)}/{job_id}.metrics"

    def live_marker(self, batch: Batch) -> str:
        return f"{self.live}/{batch_name(batch)}"

    def machine_dir(self, machine: str) -> str:
        return f"{self.home}/machines/{machine}"

    def shards(self) -> list[int]:
        return sorted(int(name) for name in disk.names_in(f"{self.home}/jobs") if name.isdecimal())

    def batches_in(self, shard: int) -> list[Batch]:
        batches = batches_named(disk.names_in(f"{self.home}/jobs/{shard}"))
        others = [entry for entry in self._listed if entry[0] != shard]
        self._listed = [(shard, batches), *others][:_LISTINGS_KEPT]
        return batches

    def batches(self) -> list[Batch]:
        return [batch for shard in self.shards() for batch in self.batches_in(shard)]

    def last_id(self) -> int:
        for shard in reversed(self.shards()):
            ends = (name.partition("-")[2] for name in disk.names_in(f"{self.home}/jobs/{shard}"))
            if last := max(map(int, filter(str.isdecimal, ends)), default=0):
                return last
        return 0

    def batch_of(self, job_id: int) -> Batch | None:
        own = job_id // SHARD
        for _, batches in self._listed:
            if known := _holding(batches, job_id):
                return known
        alone = range(job_id, job_id + 1)
        if os.path.isdir(self.batch_dir(alone)):
            return alone
        for shard in reversed([shard for shard in self.shards() if shard <= own]):
            batches = self.batches_in(shard)
            if batches and batches[0].start <= job_id:
                return _holding(batches, job_id)
        return None


def _holding(batches: list[Batch], job_id: int) -> Batch | None:
    position = bisect_right(batches, job_id, key=_START)
    return batches[position - 1] if position and job_id in batches[position - 1] else None
