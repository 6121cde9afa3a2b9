"""Keeping validation's values apart from training's, where only an earlier line says which."""

from typing import Any

from jobterm.core.logs import names
from jobterm.core.logs.counters import EPOCH
from jobterm.core.logs.layout import Layout
from jobterm.core.logs.settings import Candidate

_REACH = 8  # lines of other text after which a heading no longer holds


class Phases:
    """Follows which phase, such as validation, a log is in. Its attributes are stored as JSON."""

    def __init__(self, saved: dict[str, Any] | None = None) -> None:
        saved = saved or {}
        self.heading: str = saved.get("heading", "")
        self.reach: int = saved.get("reach", 0)
        self.under: list[str] = list(saved.get("under", ()))  # the names seen since the heading
        self.latest: str = saved.get("latest", "")  # the phase of the last line with metrics
        # The names on the last line such as `Test: [3/40] loss 0.9 (0.5)`, while it may go on.
        self.batch_names: list[str] = list(saved.get("batch_names", ()))
        self.batches: str = saved.get("batches", "")  # the total of this epoch's first Keras bar

    def saved(self) -> dict[str, Any]:
        return dict(vars(self))

    def apply(self, found: list[Candidate], line: str, layout: Layout) -> list[Candidate]:
        """Put the phase before the names on a line that does not say it."""
        if self.batches and any(counter.level == EPOCH for counter in layout.counters):
            self.batches = ""
        if layout.heading is not None:
            self.heading, self.reach, self.under = layout.heading, _REACH, []
        elif self.heading:
            self._follow([each[0] for each in found], layout)
        if not found:
            return found
        goes_on = layout.running and self.continues_batch(found, layout)
        if not goes_on:
            evaluates = layout.phase and layout.running
            self.batch_names = [each[0] for each in found] if evaluates else []
        phase = self.heading or (self.latest if layout.sums_up or goes_on else "")
        if layout.batches and layout.phase is None:
            phase = self._phase_of_bar(found, line[slice(*layout.batches)]) or phase
        self.latest = phase if layout.phase is None else layout.phase
        if not phase or layout.phase is not None:
            return found
        return [(_in_phase(phase, each[0]), *each[1:]) for each in found]

    def continues_batch(self, found: list[Candidate], layout: Layout) -> bool:
        """Tell whether a line has more values of the evaluation batch on the line before."""
        if not self.batch_names or layout.counted or layout.phase is not None:
            return False
        return all(self.latest + each[0] not in self.batch_names for each in found)

    def _phase_of_bar(self, found: list[Candidate], total: str) -> str:
        """Tell Keras's `evaluate` from its `fit`, which print alike, by the number of batches."""
        if not self.batches or any(names.has_phase(each[0]) for each in found):
            self.batches = total
        return "" if total == self.batches else "eval "

    def _follow(self, found: list[str], layout: Layout) -> None:
        """End the heading at a step, at a name that says its own phase, or at a second value."""
        self.reach = _REACH if found else self.reach - (not layout.on_bar)
        own = any(name in self.under or names.has_phase(name.lower()) for name in found)
        if own or layout.counted or layout.phase == "" or not self.reach or len(self.under) > 64:
            self.heading, self.under = "", []
        else:
            self.under += found


def _in_phase(phase: str, name: str) -> str:
    return name if names.has_phase(name.lower()) else phase + name
