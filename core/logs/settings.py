"""Telling metrics from settings, which look the same on their own line, by what is around them.

A setting is printed before the first step, among others of its kind, and does not change.
"""

from typing import Any

from jobterm.core.logs.metrics import ALONE, DOUBTED, LISTED, SURE

Candidate = tuple[str, str, bool, int]  # name, value as written, whether it is a score, and trust

_SETTINGS_IN_A_ROW = 3
_MOST_REMEMBERED = 128


class SettingsFilter:
    """Its attributes are stored as JSON."""

    def __init__(self, saved: dict[str, Any] | None = None) -> None:
        saved = saved or {}
        self.begun: bool = saved.get("begun", False)  # the work, as opposed to the setting up
        self.in_a_row: int = saved.get("in_a_row", 0)  # lines that are plainly settings
        self.in_report: bool = saved.get("in_report", False)  # the line before was part of one
        self.believed: dict[str, str] = dict(saved.get("believed", {}))
        self.on_trial: dict[str, str] = dict(saved.get("on_trial", {}))  # shown until it begins
        self.doubted: dict[str, str] = dict(saved.get("doubted", {}))  # hidden until they change

    def saved(self) -> dict[str, Any]:
        return dict(vars(self))

    def begin(self) -> tuple[str, ...]:
        """Note that the work has begun. Returns the names shown so far that were settings."""
        withdrawn, self.on_trial, self.begun = tuple(self.on_trial), {}, True
        self.doubted = {}
        return withdrawn

    def repeats_score(self, found: list[Candidate]) -> bool:
        return any(score and name in self.believed for name, _, score, _ in found)

    def keep(self, found: list[Candidate], counted: bool) -> list[Candidate]:
        """Pick a line's metrics. `counted` says that the line names a step or an epoch."""
        if counted or len(found) > 1:
            self.in_a_row = 0
        kept = [each for each in found if self._believes(*each)]
        self.in_report = counted or bool(kept)
        return kept

    def _believes(self, name: str, text: str, score: bool, trust: int) -> bool:
        among_settings = self.in_a_row >= _SETTINGS_IN_A_ROW
        if name in self.believed:
            return trust == SURE or not among_settings
        if trust == SURE and (self.begun or not among_settings):
            return self._believe(name)
        if trust > DOUBTED or (among_settings and not score):
            return False
        if self.on_trial.get(name, self.doubted.get(name, text)) != text:
            return self._believe(name)
        if trust <= ALONE or (trust == LISTED and self.in_report):
            return self._believe(name) if self.begun else _remember(self.on_trial, name, text)
        _remember(self.doubted, name, text)
        return False

    def _believe(self, name: str) -> bool:
        self.on_trial.pop(name, None)
        self.doubted.pop(name, None)
        _remember(self.believed, name, "")
        return True


def _remember(values: dict[str, str], name: str, text: str) -> bool:
    if len(values) < _MOST_REMEMBERED or name in values:
        values[name] = text
    return name in values
