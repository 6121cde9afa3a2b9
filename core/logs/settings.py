"""Telling metrics from settings, which look the same on their own line, by what is around them.

A setting is printed before the first step, among others of its kind, and does not change. A
program that scatters many unfamiliar values through pages of text is not listing its metrics.
"""

from typing import Any

from jobterm.core.logs import names
from jobterm.core.logs.metrics import ALONE, DOUBTED, LISTED, SURE

Candidate = tuple[str, str, bool, int]  # name, value as written, whether it is a score, and trust

_SETTINGS_IN_A_ROW = 3
_MOST_REMEMBERED = 128
_MOST_PLACES = 8
_LONE = "lone"  # marks a believed name that came with no score or step beside it


class SettingsFilter:
    """Tells a log's metrics from the settings that it prints. Its attributes are stored as JSON."""

    def __init__(self, saved: dict[str, Any] | None = None) -> None:
        saved = saved or {}
        self.begun: bool = saved.get("begun", False)  # the work, as opposed to the setting up
        self.in_a_row: int = saved.get("in_a_row", 0)  # lines that are plainly settings
        self.in_report: bool = saved.get("in_report", False)  # the line before was part of one
        self.believed: dict[str, str] = dict(saved.get("believed", {}))
        self.on_trial: dict[str, str] = dict(saved.get("on_trial", {}))  # shown until it begins
        self.doubted: dict[str, str] = dict(saved.get("doubted", {}))  # hidden until they change
        self.places: int = saved.get("places", 0)  # where a new unfamiliar name stood by itself
        self.wordy: bool = saved.get("wordy", False)  # there were too many of those
        self.trains: bool = saved.get("trains", False)  # it has a loss, so its values are wanted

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
        if self.wordy and not counted:
            found = [each for each in found if each[3] == SURE or names.is_energy(each[0].lower())]
        known = len(self.believed) + len(self.on_trial)
        kept = [each for each in found if self._believes(*each)]
        if not self.in_report and len(self.believed) + len(self.on_trial) > known:
            self.places += all(each[3] != SURE for each in kept)
        self.in_report = counted or bool(kept)
        return kept

    def without_initial_zero(self, found: list[Candidate]) -> list[Candidate]:
        """Drop `total = 0.0`, from a script that prints its own source."""
        return [
            (name, text, score, trust)
            for name, text, score, trust in found
            if text.strip("-0.") or name in self.believed or (score and self.in_report)
        ]

    def withdraw_scattered(self) -> tuple[str, ...]:
        """Give up on unfamiliar values, if they prove to be too many. Returns their names."""
        if self.wordy or self.trains or self.places <= _MOST_PLACES:
            return ()
        lone = [*self.on_trial, *(name for name, how in self.believed.items() if how == _LONE)]
        withdrawn = tuple(name for name in lone if not names.is_energy(name.lower()))
        for name in withdrawn:
            self.believed.pop(name, None)
            self.on_trial.pop(name, None)
        self.wordy = True
        return withdrawn

    def _believes(self, name: str, text: str, score: bool, trust: int) -> bool:
        among_settings = self.in_a_row >= _SETTINGS_IN_A_ROW
        if name in self.believed:
            return trust == SURE or not among_settings
        if trust == SURE and (self.begun or not among_settings):
            return self._believe(name, trust)
        if trust > DOUBTED or (among_settings and not score):
            return False
        if self.on_trial.get(name, self.doubted.get(name, text)) != text:
            return self._believe(name, trust)
        if trust <= ALONE or (trust == LISTED and self.in_report):
            if self.begun:
                return self._believe(name, trust)
            return _remember(self.on_trial, name, text)
        _remember(self.doubted, name, text)
        return False

    def _believe(self, name: str, trust: int) -> bool:
        self.on_trial.pop(name, None)
        self.doubted.pop(name, None)
        if "loss" in name.lower():
            self.trains, self.wordy = True, False
        _remember(self.believed, name, "" if trust == SURE else _LONE)
        return True


def _remember(values: dict[str, str], name: str, text: str) -> bool:
    if len(values) < _MOST_REMEMBERED or name in values:
        values[name] = text
    return name in values
