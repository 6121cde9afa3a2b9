"""`wait_for` for direct jobs. A gate is looked at when its job's turn comes, and stays open."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from jobterm.core import clock
from jobterm.core.machine import Machine
from jobterm.core.rows import Row, condition_key
from jobterm.core.store.store import DamagedJob, NoSuchJob
from jobterm.runner.context import Context

if TYPE_CHECKING:
    from jobterm.runner.conditions import ConditionWatch

_CHECK_EVERY = 0.5


class ConditionWatches:
    """The plan asks `closed`, which never blocks. Each machine's thread calls `check`."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._watches: dict[str, ConditionWatch] = {}
        self._asked: dict[str, ConditionWatch] = {}
        self._published: dict[str, str] = {}

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Gates that the plan no longer asks about are dropped."""
        self._asked = {}
        yield
        self._watches = self._asked

    def closed(self, row: Row, name: str) -> str:
        if self._context.store.is_marked(row.batch_id, name):
            return ""
        key = condition_key(row, name)
        if key not in self._asked:
            from jobterm.runner.conditions import ConditionWatch

            with suppress(DamagedJob, NoSuchJob, KeyError):
                known = self._watches.get(key)
                self._asked[key] = known or ConditionWatch(
                    self._context, self._context.store.get(row.id), name
                )
        return "waiting"

    def has_unchecked(self, remote: str) -> bool:
        return any(watch.checked is None for watch in self._on(remote))

    def check(self, remote: str, machine: Machine, active: Sequence[Row]) -> bool:
        """Returns whether one opened. For a remote, it makes calls over SSH."""
        opened, now = False, clock.monotonic()
        for watch in self._on(remote):
            due = watch.checked is None or now - watch.checked > _CHECK_EVERY
            if due and watch.holds(machine, active):
                self._context.store.mark(watch.job.batch_id, watch.name)
                opened = True
        texts = {key: watch.text for key, watch in list(self._watches.items())}
        if texts != self._published:
            self._published = texts
            self._context.cache.put("gates", self._context.machine_id, texts)
        return opened

    def _on(self, remote: str) -> "list[ConditionWatch]":
        return [watch for watch in list(self._watches.values()) if watch.job.remote == remote]
