"""Following a log's counters from line to line, to learn how their loops nest."""

from typing import Any

from jobterm.core.logs.counters import CUSTOM, EPOCH, Counter, Extent
from jobterm.core.logs.layout import Layout

MAX_LOOPS = 12


class Loop:
    """One counter's history. Its attributes are stored as JSON."""

    def __init__(self, level: int, total: float, bar: bool, done: float) -> None:
        self.level, self.total, self.bar = level, total, bar
        self.done = self.first = done
        self.stride = 0.0
        self.seen = 0  # the clock of `Loops` at its last sighting
        self.moved = 0  # and when its number last changed
        self.reports_before = 0
        self.epoch: float | None = None  # the epoch that it was last seen in
        self.nested = False
        self.inclusive = False
        self.restarts = False
        self.outlasts_epochs = False
        self.announces = False  # printed when a round begins, not when it is over
        self.elapsed = self.eta = ""

    def advance(self, done: float, epoch: float | None, clock: int) -> None:
        if done > self.done:
            self.stride = done - self.done
            if self.epoch is not None and epoch is not None and epoch > self.epoch:
                self.outlasts_epochs = True
        elif done < self.done:
            # A small step back is another rank's line, or a return to a checkpoint.
            self.restarts |= self.done * 2 >= self.total and done * 2 <= self.done
            self.first = min(self.first, done)
        if done != self.done or not self.moved:
            self.moved = clock
        self.done, self.epoch, self.seen = done, epoch, clock


class Loops:
    def __init__(self, saved: dict[str, Any] | None = None) -> None:
        saved = saved or {}
        self.clock: int = saved.get("clock", 0)
        self.reports: int = saved.get("reports", 0)  # how many lines had metrics
        self.epoch: float | None = saved.get("epoch")
        self.planned_epochs: float = saved.get("planned_epochs", 0)
        stored: dict[str, Any] = saved.get("by_key", {})
        self.by_key = {key: _restored(state) for key, state in stored.items()}

    def saved(self) -> dict[str, Any]:
        loops = {key: dict(vars(loop)) for key, loop in self.by_key.items()}
        return {**vars(self), "by_key": loops}

    def skip_ahead(self) -> None:
        """Note a gap, after which a higher number no longer shows that a loop did not restart."""
        for loop in self.by_key.values():
            loop.epoch = None

    def read(self, line: str, layout: Layout) -> None:
        if layout.metrics:
            self.reports += 1
        if layout.planned_epochs:
            self.planned_epochs = _count(line, layout.planned_epochs)
        if layout.open_epoch:
            self._read_open_epoch(_count(line, layout.open_epoch), layout.reports)
        for counter in layout.counters:
            self._read_counter(line, counter, layout.reports)

    def read_custom(self, done: float, total: float) -> None:
        if total > 0 and 0 <= done <= total:
            self._sight("custom", CUSTOM, total, False, done)

    def _read_open_epoch(self, epoch: float, reports: bool) -> None:
        self.epoch, total = epoch, self.planned_epochs
        key = f"planned/{total:.0f}"
        if epoch == 0:
            self.by_key = {k: loop for k, loop in self.by_key.items() if "reached" not in k}
        if epoch > total:
            self.by_key.pop(key, None)
            self.planned_epochs = 0
        elif total and not {f"epoch/{total:.0f}", f"reached/{total:.0f}"} & self.by_key.keys():
            self._sight(key, EPOCH, total, False, epoch).announces = not reports

    def _read_counter(self, line: str, counter: Counter, reports: bool) -> None:
        done = _count(line, counter.done)
        total = _count(line, counter.total) if counter.total else 100
        if done > total or not total:
            return
        key = f"{counter.name}/{total:.0f}"
        if counter.nested or (counter.bar and self._closes_nested(key, done)):
            key += " nested"
        if counter.level == EPOCH and not counter.bar:
            self.epoch = done
        loop = self._sight(key, counter.level, total, counter.bar, done)
        loop.announces, loop.inclusive = (
            not (reports or counter.bar or counter.done == counter.total),
            counter.inclusive,
        )
        if counter.bar:
            loop.nested = key.endswith(" nested")
            loop.elapsed = line[slice(*counter.elapsed)] if counter.elapsed else ""
            loop.eta = line[slice(*counter.eta)] if counter.eta else ""

    def _closes_nested(self, key: str, done: float) -> bool:
        """Tell whether this is a nested bar's last state, which tqdm draws as the outer bar."""
        nested = self.by_key.get(key + " nested")
        if nested is None:
            return False
        follows = nested.seen == self.clock and done >= nested.done
        if outer := self.by_key.get(key):
            return follows and done == nested.total and outer.done + 1 < done
        return follows or any(loop.bar and not loop.nested for loop in self.by_key.values())

    def _sight(self, key: str, level: int, total: float, bar: bool, done: float) -> Loop:
        loop = self.by_key.get(key)
        if loop is None:
            if len(self.by_key) >= MAX_LOOPS:
                del self.by_key[max(self.by_key, key=self._dispensability)]
            loop = self.by_key[key] = Loop(level, total, bar, done)
        self.clock += 1
        loop.total, loop.reports_before = total, self.reports
        loop.advance(done, self.epoch, self.clock)
        return loop

    def _dispensability(self, key: str) -> tuple[int, int]:
        return self.by_key[key].level, -self.by_key[key].seen


def _restored(state: dict[str, Any]) -> Loop:
    loop = Loop(state["level"], state["total"], state["bar"], state["done"])
    vars(loop).update(state)
    return loop


def _count(line: str, span: Extent) -> float:
    return float(line[span[0] : span[1]].replace(",", ""))
