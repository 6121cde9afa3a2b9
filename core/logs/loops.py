"""Following a log's counters from line to line, to learn how their loops nest."""

from typing import Any

from jobterm.core.logs.counters import CUSTOM, EPOCH, STEP, Counter, Extent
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
        self.begins = False  # its line says that the round is only starting
        self.ended = False  # a line has said that this round is over
        self.guessed = False  # that it is the whole job follows only from other lines
        self.lines_before = 0  # how many the log had when its number last changed; -1 after a gap
        self.sightings = 0  # in this round
        self.usual: list[int] = []  # the fewest lines and sightings that a whole round has had

    def count_round(self, done: float, lines: int) -> None:
        """Learn how much a round prints, so as to tell when the last one is over."""
        if done != self.done or not self.moved:
            if self.moved and self.lines_before >= 0 and done > self.done:
                this = [lines - self.lines_before, self.sightings]
                self.usual = list(map(min, this, self.usual or this))
            self.lines_before, self.sightings, self.ended = lines, 0, False
        self.sightings += 1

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
        self.planned_steps: float = saved.get("planned_steps", 0)
        self.lines: int = saved.get("lines", 0)  # that are not bars
        stored: dict[str, Any] = saved.get("by_key", {})
        self.by_key = {key: _restored(state) for key, state in stored.items()}

    def saved(self) -> dict[str, Any]:
        loops = {key: dict(vars(loop)) for key, loop in self.by_key.items()}
        return {**vars(self), "by_key": loops}

    def skip_ahead(self) -> None:
        """Note a gap, after which a higher number no longer shows that a loop did not restart."""
        for loop in self.by_key.values():
            loop.epoch, loop.lines_before = None, -1

    def read(self, line: str, layout: Layout) -> None:
        self.lines += not layout.on_bar
        if layout.metrics:
            self.reports += 1
        if layout.planned_steps:
            self.planned_steps = count_at(line, layout.planned_steps)
        if layout.planned_epochs:
            self.planned_epochs = count_at(line, layout.planned_epochs)
        if layout.open_epoch:
            self.read_open_epoch(count_at(line, layout.open_epoch), layout)
        if layout.open_step and self.planned_steps:
            self._read_open_step(count_at(line, layout.open_step))
        for counter in layout.counters:
            self._read_counter(line, counter, layout)

    def read_custom(self, done: float, total: float) -> None:
        if total > 0 and 0 <= done <= total:
            self._sight("custom", CUSTOM, total, False, done)

    def read_open_epoch(self, epoch: float, layout: Layout) -> None:
        self.epoch, total = epoch, self.planned_epochs
        key = f"planned/{total:.0f}"
        for name, loop in list(self.by_key.items()):
            if loop.level != EPOCH or loop.bar:
                continue
            over = loop.done >= loop.total - 1 and loop.done > 2 and not name.startswith("planned")
            if (epoch <= 1 and over) or (epoch == 0 and "reached" in name):
                del self.by_key[name]  # another run has begun
            elif epoch == loop.done and layout.ends:
                loop.ended = True
        planned = self.by_key.get(key)
        # Going back into a run that is over is other work, such as testing its checkpoints.
        revisits = planned and planned.ended and 1 < epoch < planned.done >= total - 1
        if epoch > total or revisits:
            self.by_key.pop(key, None)
            self.planned_epochs = 0
        elif total and not {f"epoch/{total:.0f}", f"reached/{total:.0f}"} & self.by_key.keys():
            loop = self._sight(key, EPOCH, total, False, epoch)
            loop.announces = not (layout.reports or layout.row)
            loop.ended |= layout.ends

    def read_epoch_cell(self, line: str, done: Extent, total: Extent) -> None:
        """Read the `3/20` of a table's row, which tells of an epoch that is over."""
        self._read_counter(line, Counter("epoch", EPOCH, done, total), Layout(reports=True))

    def _read_open_step(self, step: float) -> None:
        total = self.planned_steps
        key = f"planned steps/{total:.0f}"
        if step > total:
            self.by_key.pop(key, None)
            self.planned_steps = 0
        else:
            self._sight(key, STEP, total, False, step).guessed = True

    def _read_counter(self, line: str, counter: Counter, layout: Layout) -> None:
        done = count_at(line, counter.done)
        total = count_at(line, counter.total) if counter.total else 100
        if done > total or not total:
            return
        key = f"{counter.name}/{total:.0f}"
        if counter.nested or (counter.bar and self._closes_nested(key, done)):
            key += " nested"
        if counter.level == EPOCH and not counter.bar and counter.name != "reached":
            self.epoch = done
        loop = self._sight(key, counter.level, total, counter.bar, done)
        loop.announces, loop.inclusive = (
            not (layout.reports or counter.bar or counter.done == counter.total),
            counter.inclusive,
        )
        loop.begins = counter.begins and counter.level <= EPOCH
        loop.ended |= layout.ends or counter.done == counter.total
        if counter.around_epochs and not loop.outlasts_epochs:
            loop.outlasts_epochs = loop.guessed = True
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
        if level <= EPOCH:
            loop.count_round(done, self.lines)
        loop.advance(done, self.epoch, self.clock)
        return loop

    def _dispensability(self, key: str) -> tuple[int, int]:
        return self.by_key[key].level, -self.by_key[key].seen


def _restored(state: dict[str, Any]) -> Loop:
    loop = Loop(state["level"], state["total"], state["bar"], state["done"])
    vars(loop).update(state)
    return loop


def count_at(line: str, span: Extent) -> float:
    """Read a count such as `1,500` or `1.5k`."""
    text = line[span[0] : span[1]].replace(",", "")
    if text[-1] in "kKmM":
        return float(round(float(text[:-1]) * (1e3 if text[-1] in "kK" else 1e6)))
    return float(text)
