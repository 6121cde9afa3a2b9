"""The jobs on disk. A change is synced before its call returns."""

import errno
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from jobterm.core import clock
from jobterm.core.errors import ActionFailed, BadInput
from jobterm.core.job import ACTIVE, LIVE, Job
from jobterm.core.rows import Row, row_of
from jobterm.core.store import codec, disk
from jobterm.core.store.cache import file_name
from jobterm.core.store.disk import Reserve
from jobterm.core.store.journal import Journal
from jobterm.core.store.layout import OWN_NAMES, Batch, Layout, batch_name, batches_named
from jobterm.core.store.rowcache import RowCache, Signature, signature

_Write = Callable[[str, bytes], None]
_FIXES = {
    errno.ENOSPC: "Free some space (`jobterm clean` lists what can go)",
    errno.EDQUOT: "Free some of your quota (`jobterm clean` lists what can go)",
}
_REMEMBERED_FOR = 300.0  # seconds; several polls, after which the ended jobs are let go


class NoSuchJob(BadInput):
    pass


class DamagedJob(ActionFailed):
    pass


class StoreUnwritable(ActionFailed):
    pass


class _Known:
    """A job, with its file's signature and the hash of that file's content."""

    __slots__ = ("content", "job", "row", "stamp")

    def __init__(self, stamp: Signature, content: int, job: Job) -> None:
        self.stamp, self.content, self.job = stamp, content, job
        self.row: Row | None = None

    def listed(self) -> Row:
        self.row = self.row or row_of(self.job)
        return self.row


class _Memory:
    """The jobs that this process has lately written or parsed."""

    def __init__(self) -> None:
        self._recent: dict[int, _Known] = {}
        self._older: dict[int, _Known] = {}
        self._since = clock.monotonic()

    def get(self, job_id: int) -> _Known | None:
        return self._recent.get(job_id) or self._older.get(job_id)

    def keep(self, entries: Iterable[_Known]) -> None:
        if clock.monotonic() - self._since > _REMEMBERED_FOR:
            self._recent, self._older, self._since = {}, self._recent, clock.monotonic()
        self._recent.update((each.job.id, each) for each in entries)


class Store:
    def __init__(self, home: str) -> None:
        self.home = home
        self.layout = Layout(home)
        self.journal = Journal(self.layout.changes)
        self.row_cache = RowCache(self.layout.cache)
        self.spare_room = Reserve(self.layout.reserve)
        self._memory = _Memory()

    def check_format(self) -> int:
        """Return the store's format, or 0 if there is no store. Raises if it is a newer one."""
        try:
            found = disk.read(self.layout.format).strip()
        except (FileNotFoundError, NotADirectoryError):
            return 0
        version = int(found) if found.isdigit() else codec.FORMAT
        if version > codec.FORMAT:
            raise codec.NewerFormat(self.home, version)
        return version

    def migrate(self) -> bool:
        """Raise an older store to this format. Returns whether it was one."""
        if not 0 < self.check_format() < codec.FORMAT:
            return False
        with self.locked():
            return True

    def _stamp_format(self, found: int) -> None:
        """Write the format's number. An older job file is raised when it next changes."""
        if not found and OWN_NAMES.issuperset(os.listdir(self.home)):  # it could be /tmp
            os.chmod(self.home, 0o700)
        disk.replace(self.layout.format, b"%d\n" % codec.FORMAT)
        if found:
            self.journal.append(())  # an older runner then looks at the format, and leaves

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            fix = _FIXES.get(error.errno or 0, "Make it writable or set JOBTERM_HOME")
            raise StoreUnwritable(
                f"cannot write to the state folder {self.home}: {error.strerror}. "
                f"{fix}, then try again."
            ) from error

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the store's lock. Never hold it across SSH, NVML or an editor."""
        with self.writing():
            found = self.check_format()
            with disk.unsuspended(), disk.locked(self.layout.lock):
                if found < codec.FORMAT:
                    self._stamp_format(self.check_format())
                yield

    @contextmanager
    def named_lock(self, name: str) -> Iterator[None]:
        """Lock one thing, such as a site or a queue file, for slow work. It may span SSH."""
        path = f"{self.home}/locks/{file_name(name)}"
        with self.writing():
            disk.write(path, b"", append=True)
        with disk.locked(path):
            yield

    def batch_of(self, job_id: int) -> Batch:
        batch = self.layout.batch_of(job_id)
        if batch is None:
            raise NoSuchJob(f"there is no job {job_id}; `jobterm ls --all` lists them")
        return batch

    def get(self, job_id: int) -> Job:
        return self._read(job_id, self._path(job_id)).job

    def get_many(self, ids: Iterable[int]) -> list[Job]:
        """Read jobs, opening each file only once while it is unchanged."""
        entries = [self._recall(job_id) for job_id in ids]
        self._memory.keep(entries)
        return [each.job for each in entries]

    def known_rows(self, stamps: Mapping[int, Signature]) -> dict[int, Row]:
        """Return the rows of the jobs whose files this process last saw with these signatures."""
        known = filter(None, map(self._memory.get, stamps))
        return {each.job.id: each.listed() for each in known if each.stamp == stamps[each.job.id]}

    def _recall(self, job_id: int) -> _Known:
        try:
            stamp = signature(path := self._path(job_id))
        except OSError:
            stamp = ""
        known = self._memory.get(job_id)
        return (
            known if known and stamp and known.stamp == stamp else self._read(job_id, path, stamp)
        )

    def _read(self, job_id: int, path: str, stamp: Signature = "") -> _Known:
        try:
            data, known = disk.read(path), self._memory.get(job_id)
            job = known.job if known and known.content == hash(data) else codec.decode(data, path)
            if job.id != job_id:
                raise ValueError(f"it holds job {job.id}")
        except FileNotFoundError:
            raise NoSuchJob(f"job {job_id} was removed from the history") from None
        except (ValueError, OSError) as error:
            raise DamagedJob(
                f"job {job_id} cannot be read, and is left as it is ({error}). "
                f"Mend or delete {path}"
            ) from None
        return _Known(stamp, hash(data), job)

    def update(self, ids: Iterable[int], transition: Callable[[Job], Job]) -> list[Job]:
        """Change jobs, in the only way that they do. If a transition raises, none is saved."""
        with self.locked():
            pairs = [(job := self.get(job_id), transition(job)) for job_id in ids]
            if changed := [(old, new) for old, new in pairs if new != old]:
                self._mark_live({self.batch_of(new.id) for _, new in changed if new.state in LIVE})
                try:
                    self._rewrite([new for _, new in changed])
                except OSError as error:
                    if not (disk.is_full(error) and all(_winds_down(*each) for each in changed)):
                        raise
                    for old, new in sorted(changed, key=lambda pair: pair[0].state not in ACTIVE):
                        self._rewrite_from_reserve(new, urgent=old.state in ACTIVE)
        return [new for _, new in pairs]

    def _rewrite_from_reserve(self, job: Job, *, urgent: bool) -> None:
        """Save one job on a full disk. The room of its old file then serves for the next."""
        while True:
            try:
                return self._rewrite([job], disk.overwrite)
            except OSError as error:
                draft = f"{self._path(job.id)}.tmp"
                if not (disk.is_full(error) and self.spare_room.lend(draft, urgent=urgent)):
                    raise

    def _path(self, job_id: int) -> str:
        return self.layout.job_file(self.batch_of(job_id), job_id)

    def _rewrite(self, jobs: Sequence[Job], write: _Write | None = None) -> None:
        paths = [self._path(job.id) for job in jobs]
        drafts = [f"{path}.tmp" for path in paths]
        try:
            written = _write_all(jobs, drafts, write=write)
            self.journal.append(job.id for job in jobs)
        except OSError:
            disk.discard(drafts)
            raise
        self._remember(written)
        for draft, path in zip(drafts, paths, strict=True):
            os.replace(draft, path)
        disk.sync(list({path.rpartition("/")[0] for path in paths}))

    def _remember(self, written: Sequence[_Known]) -> None:
        self._memory.keep(written)
        self.row_cache.save((each.stamp, each.listed()) for each in written)

    def reserve(self, count: int) -> Batch:
        """Take ids that will never be given again, whether or not their batch lands."""
        with self.locked():
            first = self.next_id()
            disk.replace(self.layout.next_id, b"%d\n" % (first + count))
        return range(first, first + count)

    def next_id(self) -> int:
        """Return an id past every job, even if the counter was lost or came from an old backup."""
        try:
            counted = int(disk.read(self.layout.next_id))
        except (OSError, ValueError):
            counted = 0
        staged = [] if counted > 0 else batches_named(disk.names_in(self.layout.staging))
        return max(1, counted, self.layout.last_id() + 1, *(batch.stop for batch in staged))

    def add(self, jobs: Sequence[Job], environment: Mapping[str, str]) -> None:
        """Land a batch on reserved ids, whole or not at all."""
        batch = range(jobs[0].id, jobs[-1].id + 1)
        stage, folder = f"{self.layout.staging}/{batch_name(batch)}", self.layout.batch_dir(batch)
        paths = [f"{stage}/{job.id}.toml" for job in jobs]
        with self.writing():
            try:
                disk.write(f"{stage}/environment.json", json.dumps(dict(environment)).encode())
                written = _write_all(jobs, paths, f"{stage}/environment.json", stage)
            except OSError:
                disk.discard([*paths, f"{stage}/environment.json"])
                raise
        self._remember(written)
        with self.locked():
            self._mark_live({batch})
            self.journal.append(batch)
            shard = os.path.dirname(folder)
            new_parents = [] if os.path.isdir(shard) else [os.path.dirname(shard), self.home]
            disk.make_folder(shard)
            os.rename(stage, folder)
            disk.sync([shard, *new_parents])

    def remove(self, ids: Iterable[int]) -> list[int]:
        """Drop ended jobs from the history. Returns the ones that went."""
        with self.locked():
            ended = [job_id for job_id in ids if self.get(job_id).state not in LIVE]
            self.journal.append(ended)
            files = (self.layout.history_file, self.layout.job_file)
            disk.discard(file(self.batch_of(job_id), job_id) for job_id in ended for file in files)
            for folder in {self.layout.batch_dir(self.batch_of(job_id)) for job_id in ended}:
                names = disk.names_in(folder)
                if not any(name.endswith(".toml") for name in names):
                    disk.discard(f"{folder}/{name}" for name in names)
                    os.rmdir(folder)
        return ended

    def environment(self, batch_id: int) -> dict[str, str]:
        """Read the launching shell's variables. They hold secrets: never print them."""
        path = f"{self.layout.batch_dir(self.batch_of(batch_id))}/environment.json"
        try:
            return dict(json.loads(disk.read(path)))
        except (OSError, ValueError, TypeError):
            raise DamagedJob(f"its saved environment {path} is gone; launch it again") from None

    def mark(self, batch_id: int, name: str) -> bool:
        """Record that something happened to a batch. True only the first time."""
        with self.locked():
            if self.is_marked(batch_id, name):
                return False
            self.journal.append([batch_id])
            disk.replace(f"{self.layout.batch_dir(self.batch_of(batch_id))}/{name}", b"")
        return True

    def is_marked(self, batch_id: int, name: str) -> bool:
        batch = self.layout.batch_of(batch_id)
        return batch is not None and os.path.exists(f"{self.layout.batch_dir(batch)}/{name}")

    def live_batches(self) -> list[Batch]:
        """List the batches that may have a live job. With the index deleted, that is all."""
        if os.path.isdir(self.layout.live):
            return batches_named(disk.names_in(self.layout.live))
        return self.layout.batches()

    def _mark_live(self, batches: set[Batch]) -> None:
        if not os.path.isdir(self.layout.live):
            self._rebuild_live_index()
        markers = map(self.layout.live_marker, batches)
        if missing := [marker for marker in markers if not os.path.exists(marker)]:
            for marker in missing:
                disk.write(marker, b"")
            disk.sync([self.layout.live])

    def _rebuild_live_index(self) -> None:
        draft = f"{self.layout.live}.tmp"
        disk.make_folder(draft)
        for batch in self.layout.batches():
            disk.write(f"{draft}/{batch_name(batch)}", b"")
        disk.sync([draft])
        os.rename(draft, self.layout.live)
        disk.sync([self.home])


def _winds_down(old: Job, new: Job) -> bool:
    """Tell whether a change is to a job that runs, stops or ends, and so starts nothing new."""
    return old.state in ACTIVE or new.state not in LIVE or bool(new.attempt.stop)


def _write_all(
    jobs: Sequence[Job], paths: Sequence[str], *also_sync: str, write: _Write | None = None
) -> list[_Known]:
    hashes = []
    for job, path in zip(jobs, paths, strict=True):
        (write or disk.write)(path, data := codec.encode(job))
        hashes.append(hash(data))
    disk.sync([*paths, *also_sync])
    return list(map(_Known, map(signature, paths), hashes, jobs))
