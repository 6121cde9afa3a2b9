"""`wait_for` for direct jobs. A gate is looked at when its job's turn comes, and stays open."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from jobterm.core.machine import Machine
from jobterm.core.rows import Row, gate_key
from jobterm.core.store.store import DamagedJob, NoSuchJob
from jobterm.runner.context import Context

if TYPE_CHECKING:
    from jobterm.runner.conditions import Gate

_CHECK_EVERY = 0.5


class Gates:
    """The plan asks `closed`, which never blocks. Each machine's thread calls `check`."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._gates: dict[str, Gate] = {}
        self._asked: dict[str, Gate] = {}
        self._published: dict[str, str] = {}

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Gates that the plan no longer asks about are dropped."""
        self._asked = {}
        yield
        self._gates = self._asked

    def closed(self, row: Row, name: str) -> str:
        if self._context.store.is_marked(row.batch_id, name):
            return ""
        key = gate_key(row, name)
        if key not in self._asked:
            from jobterm.runner.conditions import Gate

            with suppress(DamagedJob, NoSuchJob, KeyError):
                known = self._gates.get(key)
                self._asked[key] = known or Gate(
                    self._context, self._context.store.get(row.id), name
                )
        return "waiting"

    def has_unchecked(self, remote: str) -> bool:
        return any(gate.checked is None for gate in self._on(remote))

    def check(self, remote: str, machine: Machine, active: Sequence[Row]) -> bool:
        """Returns whether one opened. For a remote, it makes calls over SSH."""
        opened, now = False, time.monotonic()
        for gate in self._on(remote):
            due = gate.checked is None or now - gate.checked > _CHECK_EVERY
            if due and gate.holds(machine, active):
                self._context.store.mark(gate.job.batch_id, gate.name)
                opened = True
        texts = {key: gate.text for key, gate in list(self._gates.items())}
        if texts != self._published:
            self._published = texts
            self._context.cache.put("gates", self._context.machine_id, texts)
        return opened

    def _on(self, remote: str) -> "list[Gate]":
        return [gate for gate in list(self._gates.values()) if gate.job.remote == remote]
