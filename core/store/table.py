"""Rows in memory that follow the store. The cost is that of what is loaded, not of the history."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

from jobterm.core.errors import JobtermError
from jobterm.core.graph import named_ids
from jobterm.core.job import LIVE
from jobterm.core.rows import Row, row_of
from jobterm.core.store import disk
from jobterm.core.store.journal import Position
from jobterm.core.store.layout import SHARD, Batch
from jobterm.core.store.rowcache import Signature, signature
from jobterm.core.store.store import NoSuchJob, Store

_CHEAPER_TO_PARSE = 4
_LOOKED_BACK = 1000
_WRITER_PATIENCE, _MOST_PATIENCE = 1.0, 10.0
_JOURNAL_BYTES_A_SECOND = 10_000  # about 2,000 jobs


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
        self._read_unsettled: Position | None = None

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
        if not settled and end == self._read_unsettled:
            return set()  # the same writer is still at it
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
        self._position, self._read_unsettled = settled or start, None if settled else end
        return changed

    def _settled_position(self) -> Position | None:
        """Find the journal's end. None while a writer is slow: that part is read again later."""
        journal = self.store.journal
        if not self.store.check_format():
            return journal.position()
        # Waiting for a large change costs less than reading it twice.
        start = None if self._read_unsettled else self._position
        ahead = max(0, journal.position().offset - start.offset) if start else 0
        patience = _WRITER_PATIENCE + min(ahead / _JOURNAL_BYTES_A_SECOND, _MOST_PATIENCE)
        try:
            with disk.locked(self.store.layout.lock, patience=patience):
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
        stamps: dict[int, Signature] = {}
        for job_id, batch in wanted.items():
            try:
                stamps[job_id] = signature(self.store.layout.job_file(batch, job_id))
            except OSError as error:
                self._give_up(job_id, error)
        rows, parsed = self.store.known_rows(stamps), []
        if use_cache := len(stamps) - len(rows) > _CHEAPER_TO_PARSE:
            unseen = {job_id: stamp for job_id, stamp in stamps.items() if job_id not in rows}
            rows |= self.store.row_cache.load(shard, unseen)
        for job_id, stamp in stamps.items():
            try:
                if not (row := rows.get(job_id)):
                    parsed.append((stamp, row := row_of(self.store.get(job_id))))
                self.rows[job_id] = row
                self.damaged.pop(job_id, None)
                self.last_known.pop(job_id, None)
            except (JobtermError, OSError) as error:
                self._give_up(job_id, error)
        if use_cache:
            self.store.row_cache.save(parsed)

    def _give_up(self, job_id: int, error: Exception) -> None:
        """Drop a job that is gone, or note one that cannot be read."""
        row, was_damaged = self.rows.get(job_id), job_id in self.damaged
        self._drop(job_id)
        if not isinstance(error, FileNotFoundError | NoSuchJob):
            self.damaged[job_id] = str(error)
            if not was_damaged and (row := self.store.row_cache.last(job_id) or row):
                self.last_known[job_id] = row

    def _drop(self, job_id: int) -> None:
        self.rows.pop(job_id, None)
        self.damaged.pop(job_id, None)

    @contextmanager
    def set_aside(self, ids: Collection[int]) -> Iterator[None]:
        """Let go of rows while their jobs are rewritten, so that thousands are not held twice."""
        for job_id in ids:
            self.rows.pop(job_id, None)
        try:
            yield
        finally:
            self.refresh()
            self.load(job_id for job_id in ids if job_id not in self.rows)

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
