"""Rows in memory that follow the store. The cost is that of what is loaded, not of the history."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from jobterm.core.errors import JobtermError
from jobterm.core.graph import named_ids
from jobterm.core.job import LIVE
from jobterm.core.rows import Row, row_of
from jobterm.core.store import disk
from jobterm.core.store.journal import Position
from jobterm.core.store.layout import SHARD, Batch
from jobterm.core.store.rowcache import signature
from jobterm.core.store.store import NoSuchJob, Store

_CHEAPER_TO_PARSE = 4
_LOOKED_BACK = 1000
_WRITER_PATIENCE = 1.0


def _last_end(rows: list[Row]) -> float:
    return max(row.ended or row.created for row in rows)


class Table:
    """Holds every live batch whole, the jobs that these wait for, and whatever else was loaded."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.rows: dict[int, Row] = {}
        self.damaged: dict[int, str] = {}  # why, by id
        self.last_known: dict[int, Row] = {}  # of jobs as they were before they were damaged
        self._batches: set[Batch] = set()
        self._position: Position | None = None

    def copy(self) -> "Table":
        table = Table(self.store)
        table.rows, table.damaged = dict(self.rows), dict(self.damaged)
        table.last_known = dict(self.last_known)
        table._batches, table._position = set(self._batches), self._position
        return table

    def is_stale(self) -> bool:
        return self._position != self.store.journal.position()

    def changes_since_refresh(self) -> set[int] | None:
        """Return the ids that changed, or None if unknown. It is final only under the lock."""
        journal = self.store.journal
        if not self.is_stale():
            return set()
        return journal.between(self._position, journal.position()) if self._position else None

    def refresh(self) -> set[int]:
        """Catch up with the store. Returns the ids that may have changed."""
        if not self.is_stale():
            return set()
        start, settled = self._position, self._settled_position()
        end = settled or self.store.journal.position()
        changed = None if start is None else self.store.journal.between(start, end)
        if changed is None:
            changed = set(self.rows) | set(self.damaged)
            if start is not None:  # jobs may have come and gone since the journal was started anew
                changed.update(self.store.journal.latest(_LOOKED_BACK))
            self._batches.clear()
            self.rows.clear()
            self.damaged.clear()
            self.load_batches(self.store.live_batches())
            self.load(changed - set(self.rows))
            changed |= set(self.rows)
        else:
            self.load(changed)
            self.load_batches(self._unloaded_batches(changed))
        self._load_dependencies(changed)
        self._position = settled or start
        return changed

    def _settled_position(self) -> Position | None:
        """Find the journal's end. None while a writer is slow: that part is read again later."""
        journal = self.store.journal
        if not self.store.check_format():
            return journal.position()
        try:
            with disk.locked(self.store.layout.lock, patience=_WRITER_PATIENCE):
                if journal.position() == Position():  # or its next deletion would go unnoticed
                    journal.append(())
                return journal.position()
        except BlockingIOError:
            return None
        except OSError:  # it may be read-only
            return journal.position()

    def _unloaded_batches(self, ids: Iterable[int]) -> set[Batch]:
        firsts = {self.rows[job_id].batch_id for job_id in ids if job_id in self.rows}
        return {batch for first in firsts if (batch := self.store.layout.batch_of(first))}

    def _load_dependencies(self, ids: Iterable[int]) -> None:
        rows = (self.rows[job_id] for job_id in ids if job_id in self.rows)
        waiting = (row for row in rows if row.state in LIVE)
        needed = {other for row in waiting for other in named_ids(row)}
        self.load(needed - self.rows.keys())

    def load_all(self) -> None:
        self.load_batches(self.store.layout.batches())

    def load_recent(self, count: int) -> None:
        """Load the jobs that changed last, and the newest."""
        newest = self.store.next_id()
        ids = {*self.store.journal.latest(count), *range(max(1, newest - count), newest)}
        self.load(ids - self.rows.keys())

    def load_batches(self, batches: Iterable[Batch]) -> None:
        new = [batch for batch in batches if batch not in self._batches]
        self._batches.update(new)
        self._read((job_id, batch) for batch in new for job_id in batch if job_id not in self.rows)

    def load(self, ids: Iterable[int]) -> None:
        self._read(self._located(ids))

    def _located(self, ids: Iterable[int]) -> Iterator[tuple[int, Batch]]:
        batch: Batch | None = None
        for job_id in sorted(ids):
            if batch is None or job_id not in batch:
                batch = self.store.layout.batch_of(job_id)
            if batch is None:
                self._drop(job_id)
            else:
                yield job_id, batch

    def _read(self, located: Iterable[tuple[int, Batch]]) -> None:
        shards: dict[int, dict[int, Batch]] = {}
        for job_id, batch in located:
            shards.setdefault(job_id // SHARD, {})[job_id] = batch
        for shard, wanted in shards.items():
            self._read_shard(shard, wanted)

    def _read_shard(self, shard: int, wanted: dict[int, Batch]) -> None:
        stamps, cached = {}, {}
        for job_id, batch in wanted.items():
            if known := self.store.known_row(job_id):
                with suppress(OSError):
                    if known[0] == signature(self.store.layout.job_file(batch, job_id)):
                        stamps[job_id], cached[job_id] = known[0], known
        if use_cache := len(wanted) - len(cached) > _CHEAPER_TO_PARSE:
            cached |= self.store.row_cache.load(shard, wanted.keys() - cached.keys())
        parsed = []
        for job_id, batch in wanted.items():
            try:
                stamp = stamps.get(job_id) or signature(self.store.layout.job_file(batch, job_id))
                entry = cached.get(job_id)
                if entry is None or entry[0] != stamp:
                    entry = (stamp, row_of(self.store.get(job_id)))
                    parsed.append(entry)
                self.rows[job_id] = entry[1]
                self.damaged.pop(job_id, None)
                self.last_known.pop(job_id, None)
            except (FileNotFoundError, NoSuchJob):
                self._drop(job_id)
            except (JobtermError, OSError) as error:
                if job_id not in self.damaged:
                    self._keep_last_known(shard, job_id)
                self._drop(job_id)
                self.damaged[job_id] = str(error)
        if use_cache:
            self.store.row_cache.save(parsed)

    def _keep_last_known(self, shard: int, job_id: int) -> None:
        cached = self.store.row_cache.load(shard, [job_id]).get(job_id)
        if row := cached[1] if cached else self.rows.get(job_id):
            self.last_known[job_id] = row

    def _drop(self, job_id: int) -> None:
        self.rows.pop(job_id, None)
        self.damaged.pop(job_id, None)

    def forget_old(self, kept: int) -> None:
        """Let go of whole ended batches, the oldest first, while `kept` ended jobs are left."""
        live = {row.batch_id for row in self.rows.values() if row.state in LIVE}
        batches: dict[int, list[Row]] = {}
        for row in self.rows.values():
            if row.batch_id not in live:
                batches.setdefault(row.batch_id, []).append(row)
        for rows in sorted(batches.values(), key=_last_end, reverse=True):
            if kept > 0:
                kept -= len(rows)
                del batches[rows[0].batch_id]
        self._batches = {batch for batch in self._batches if batch.start not in batches}
        for row in (row for rows in batches.values() for row in rows):
            self._drop(row.id)
        self._load_dependencies(list(self.rows))

    def finished_batches(self) -> list[Batch]:
        """List loaded batches with nothing live, unreadable or still to be fetched."""
        unfinished = {r.batch_id for r in self.rows.values() if r.state in LIVE or r.results_due}
        return [
            batch
            for batch in self._batches
            if batch.start not in unfinished and not any(bad in batch for bad in self.damaged)
        ]

    def retire(self, batches: list[Batch]) -> None:
        """Take finished batches out of the live index, and out of memory."""
        with self.store.locked():
            changed = self.changes_since_refresh()
            if changed is None:
                return
            batches = [batch for batch in batches if changed.isdisjoint(batch)]
            disk.discard(map(self.store.layout.live_marker, batches))
        self._batches.difference_update(batches)
        for job_id in (job_id for batch in batches for job_id in batch):
            self._drop(job_id)
        self._load_dependencies(list(self.rows))
