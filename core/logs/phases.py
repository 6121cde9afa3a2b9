"""Keeping validation's values apart from training's, where only an earlier line says which."""

from typing import Any

from jobterm.core.logs import names
from jobterm.core.logs.layout import Layout
from jobterm.core.logs.settings import Candidate

_REACH = 8  # lines of other text after which a heading no longer holds


class Phases:
    """Its attributes are stored as JSON."""

    def __init__(self, saved: dict[str, Any] | None = None) -> None:
        saved = saved or {}
        self.heading: str = saved.get("heading", "")
        self.reach: int = saved.get("reach", 0)
        self.under: list[str] = list(saved.get("under", ()))  # the names seen since the heading
        self.latest: str = saved.get("latest", "")  # the phase of the last line with metrics

    def saved(self) -> dict[str, Any]:
        return dict(vars(self))

    def apply(self, found: list[Candidate], layout: Layout) -> list[Candidate]:
        """Put the phase before the names on a line that does not say it."""
        if layout.heading is not None:
            self.heading, self.reach, self.under = layout.heading, _REACH, []
        elif self.heading:
            self._follow([each[0] for each in found], layout)
        if not found:
            return found
        phase = self.heading or (self.latest if layout.sums_up else "")
        self.latest = phase if layout.phase is None else layout.phase
        if not phase or layout.phase is not None:
            return found
        return [(_in_phase(phase, each[0]), *each[1:]) for each in found]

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
