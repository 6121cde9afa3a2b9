"""A job's metrics from all of its attempts and files, and what follows from them."""

import json
import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from jobterm.core.errors import did_you_mean
from jobterm.core.metrics import fail_if
from jobterm.core.metrics.curve import MOST_POINTS, Curve
from jobterm.core.metrics.goal import (
    Goal,
    find_name,
    guess_goal,
    is_maximized,
    parse_goal,
    plain_name,
    quantity,
)
from jobterm.core.metrics.samples import Samples
from jobterm.core.metrics.track import Reading, Track
from jobterm.core.text import one_line

_VERSION = 1
_MOST_METRICS = 64  # from one file
_MOST_UNFAMILIAR = 40  # so that losses and scores keep some room
_LONGEST_NAME = 100


@dataclass
class History:
    attempt: int = 0  # the one whose logs are being read
    complete: bool = False  # that one has ended, and all of it has been read
    tracks: dict[str, Track] = field(default_factory=dict)  # by path, or by a log's role
    diverged: dict[str, str] = field(default_factory=dict)  # by metric, a warning
    watched: dict[str, float] = field(default_factory=dict)  # the latest of what `fail_if` names
    samples: Samples = field(default_factory=Samples)  # of what this attempt uses
    failure: str = ""  # why `fail_if` ends this attempt

    def add(
        self, track: Track, readings: Iterable[Reading], goal: str, conditions: Sequence[str]
    ) -> None:
        """Add readings to one of its tracks. The job's goal and `fail_if` always find room."""
        watched = {each.name for text in conditions for each in fail_if.parse_condition(text)}
        wanted = watched | ({plain_name(parse_goal(goal).name)} if goal else set())
        names: dict[str, str] = {}
        for step, values, replace in readings:
            to_check = False
            for raw, value in values:
                name = names.get(raw)
                if name is None or (name and name not in track.curves):
                    name = names[raw] = _admitted(track, raw, wanted)
                if not name:
                    continue
                track.curves[name].add(step, value, replace=replace)
                if not math.isfinite(value):
                    self._note_divergence(name, step, value, wanted)
                if watched and plain_name(name) in watched:
                    self.watched[plain_name(name)], to_check = value, True
            if to_check and not self.failure:
                now = {**self.watched, fail_if.STEP: step}
                reasons = (fail_if.broken(text, now) for text in conditions)
                self.failure = next(filter(None, reasons), "")
        if long := [curve for curve in track.curves.values() if len(curve) > MOST_POINTS]:
            best_step = self.best(goal)["best_step"]
            for curve in long:
                curve.thin(best_step)

    def _note_divergence(self, name: str, step: float, value: float, wanted: set[str]) -> None:
        # A best loss starts out as infinity, and mixed precision overflows gradients on purpose.
        matters = is_maximized(name) is not None or plain_name(name) in wanted
        if matters and "best" not in name.lower():
            how = "NaN" if math.isnan(value) else "infinite"
            self.diverged.setdefault(name, f"{name} was {how} at step {step:.10g}")

    def curves(self) -> dict[str, Curve]:
        """Return each metric's curve. Files of metrics go before logs."""
        from_files = self._from_files()
        known, logged = set(map(quantity, from_files)), self._from_logs().items()
        return from_files | {name: each for name, each in logged if quantity(name) not in known}

    def _from_files(self) -> dict[str, Curve]:
        found: dict[str, tuple[Curve, int]] = {}
        tracks = (track for track in self.tracks.values() if not track.is_log)
        for track in sorted(tracks, key=lambda track: track.attempt):
            for name, curve in track.curves.items():
                if before := found.get(name):
                    curve = before[0].overlaid(curve, keep_end=before[1] == track.attempt)
                found[name] = curve, track.attempt
        return {name: curve for name, (curve, _) in found.items()}

    def _from_logs(self) -> dict[str, Curve]:
        found: dict[str, Curve] = {}
        for track in self.tracks.values():
            for name, curve in track.curves.items() if track.is_log else ():
                found.setdefault(name, curve)
        return found

    @property
    def skipped(self) -> bool:
        """Tell whether a part of a long log was passed over."""
        return any(track.skipped for track in self.tracks.values())

    def goal(self, written: str) -> Goal | None:
        """Return the goal as the job spells its metric, or a guess. None if it has no such."""
        names = tuple(self.curves())
        if not written:
            return guess_goal(names)
        goal = parse_goal(written)
        name = find_name(goal.name, names)
        return goal._replace(name=name) if name else None

    def best(self, written: str) -> dict[str, Any]:
        """Return a row's fields for the best step of a goal, or of a guess."""
        fields: dict[str, Any] = {"best_goal": "", "best_step": None, "best_metrics": {}}
        if not (goal := self.goal(written)):
            return fields
        # A log's steps need not be those of a file.
        alike = self._from_files()
        alike = alike if goal.name in alike else self._from_logs()
        fields["best_goal"] = str(goal)
        if point := alike[goal.name].best(maximize=goal.maximize):
            step, value = point
            values = {name: at for name, each in alike.items() if (at := each.at(step)) is not None}
            fields["best_step"] = int(step) if step.is_integer() else step
            fields["best_metrics"] = values | {goal.name: value}
        return fields

    def summary(self, goal: str, conditions: Sequence[str] = ()) -> dict[str, Any]:
        """Return what listings show, as JSON."""
        stale = {name for track in self.tracks.values() for name in track.stale}
        logged = {n: c.values[-1] for n, c in self._from_logs().items() if n not in stale}
        return {
            "attempt": self.attempt,
            "logged": logged,
            "filed": {name: curve.values[-1] for name, curve in self._from_files().items()},
            "warnings": self._warnings(goal, conditions),
            "best": self.best(goal),
            "usage": self.samples.overall() if self.complete else self.samples.latest(),
            "gpu_idle_for": 0 if self.complete else self.samples.gpu_idle_for,
        }

    def _warnings(self, goal: str, conditions: Sequence[str]) -> list[str]:
        found = list(self.diverged.values())[:1]
        for path, track in self.tracks.items():
            if track.problem:
                found.append(one_line(f"{os.path.basename(path)} {track.problem}"))
        if self.complete and (names := list(self.curves())):
            asked = {parse_goal(goal).name: "goal"} if goal else {}
            asked |= {c.name: "fail_if" for t in conditions for c in fail_if.parse_condition(t)}
            found += [
                f"it never reported {name}, which {key} names.{did_you_mean(name, names)}"
                for name, key in asked.items()
                if name != fail_if.STEP and not find_name(name, names)
            ]
        return found

    def encode(self, summary: dict[str, Any]) -> list[bytes]:
        """Write a line of JSON for listings, one for the rest, and then the points as doubles."""
        tracks = {
            key: {**vars(track), "curves": {name: len(c) for name, c in track.curves.items()}}
            for key, track in self.tracks.items()
        }
        parts = {"tracks": tracks, "samples": vars(self.samples)}
        lines = (summary, {**vars(self), **parts, "version": _VERSION})
        curves = [curve for track in self.tracks.values() for curve in track.curves.values()]
        return [
            *(json.dumps(line).encode() + b"\n" for line in lines),
            *(each.tobytes() for curve in curves for each in (curve.steps, curve.values)),
        ]


def decode(data: bytes) -> History:
    """Read what `encode` wrote. Anything else gives an empty history, which is then read anew."""
    try:
        _, line, points = data.split(b"\n", 2)
        fields, at = json.loads(line), 0
        if fields.pop("version") != _VERSION:
            return History()
        tracks = {key: Track(**each) for key, each in fields["tracks"].items()}
        for key, track in tracks.items():
            for name, length in list(fields["tracks"][key]["curves"].items()):
                curve = track.curves[name] = Curve()
                for numbers in (curve.steps, curve.values):
                    numbers.frombytes(points[at : (at := at + length * numbers.itemsize)])
        fields |= {"tracks": tracks, "samples": Samples(**fields.get("samples", {}))}
        return History(**fields) if at == len(points) else History()
    except (ValueError, TypeError, LookupError, AttributeError):
        return History()


def _admitted(track: Track, raw: str, wanted: set[str]) -> str:
    """Make a metric's curve if there is room, and return its name. Empty if there is none."""
    name = one_line(raw)[:_LONGEST_NAME]
    if name and name not in track.curves:
        room = _MOST_UNFAMILIAR if is_maximized(name) is None else _MOST_METRICS
        if len(track.curves) >= room and plain_name(name) not in wanted:
            return ""
        track.curves[name] = Curve()
    if name in track.stale:
        track.stale.remove(name)
    return name
