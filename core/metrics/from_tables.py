"""Reading metrics from CSV and JSON Lines, which some writers rewrite whole as they go."""

import csv
import json
import math
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from jobterm.core.metrics.track import LONGEST_RECORD, Reading, Track
from jobterm.core.spans import Chunk

OVERLAP = 64
"""A read begins this far before the offset, to tell whether the file has been rewritten."""
_STEPS = (
    *("global_step", "step", "steps", "_step", "current_steps", "total_timesteps"),
    *("timestep", "iteration", "iter", "training_iteration", "update", "episode", "round"),
)
_NOT_METRICS = {
    *_STEPS,
    *("", "epoch", "epochs", "total_steps", "batch", "batch_idx", "seed", "pid", "rank"),
    *("time", "timestamp", "_timestamp", "wall_time", "wall time", "_runtime"),
}
_MOST_SEEN = 128
_SPLIT_COLUMNS = ("split", "phase", "mode", "stage")
_NAME_COLUMNS = ("name", "metric", "tag", "key")


def decode(trusted: bool, track: Track, chunk: Chunk, final: bool) -> Iterator[Reading]:
    """Read on in a table. Unless `trusted`, one with no step or epoch is taken for data."""
    state, data, start = track.state, chunk.data, chunk.start
    if track.offset:
        overlap = track.offset - start
        if overlap > len(data) or zlib.crc32(data[:overlap]) != state["overlap"]:
            track.offset, track.inherited, track.state = 0, 0, {}
            return
        data, start = data[overlap:], track.offset
    end = data.rfind(b"\n") + 1
    if len(data) - end > LONGEST_RECORD:
        end = len(data)
    elif final and start + len(data) >= chunk.size and data[end:].strip():
        # Only a line of JSON shows by itself that it is whole.
        if state.get("whole") or data.rstrip().endswith(b"}"):
            end = len(data)
        else:
            track.complain("is cut short")
    for line in data[:end].splitlines(keepends=True):
        is_own, start = start >= track.inherited, start + len(line)
        is_torn, state["torn"] = state.get("torn"), not line.endswith((b"\n", b"\r"))
        if is_torn or len(line) > LONGEST_RECORD or not line.strip(b", \t;\r\n"):
            continue
        row = _row(track, line.decode("utf-8-sig", "replace").strip("\r\n"))
        if row and is_own and (reading := _reading(track, row, trusted)):
            yield reading
        if track.closed:
            break
    track.offset = start
    taken = start - chunk.start
    state["overlap"] = zlib.crc32(chunk.data[max(0, taken - OVERLAP) : taken])


def _row(track: Track, line: str) -> Mapping[str, Any] | None:
    state = track.state
    try:
        if state.setdefault("json", line.lstrip().startswith("{")):
            return _flattened(json.loads(line))
        if line.startswith("#"):
            return None
        mark = state.setdefault("delimiter", max(",;\t", key=line.count))
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=mark))]
        if cells == state.setdefault("header", cells):
            return None
        if mark == ";":
            cells = [cell.replace(",", ".") for cell in cells]
        return dict(zip(state["header"], cells, strict=True))
    except (ValueError, AttributeError, RecursionError, csv.Error):
        track.complain("has a line that cannot be read, which is left out")
        return None


def _flattened(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in nested.items():
        if isinstance(value, dict):
            flat |= _flattened(value, f"{prefix}{name}/")
        else:
            flat[prefix + name] = value
    return flat


def _reading(track: Track, row: Mapping[str, Any], trusted: bool) -> Reading | None:
    bare = {name.rpartition("/")[2].lower(): cell for name, cell in row.items()}
    own_step, epoch = _position(bare, _STEPS), _position(bare, ("epoch",))
    state = track.state
    state["rows"] = state.get("rows", 0) + 1
    if own_step is not None:
        state["step"] = _across_epochs(state, own_step, epoch)
    elif epoch is not None and "has_steps" not in state:
        state["step"] = epoch
    elif "step" not in state and not trusted:
        track.closed = not state["json"] or state["rows"] > 3  # settings may come first
        return None
    step = state.get("step", state["rows"])
    split = next((bare[name] for name in _SPLIT_COLUMNS if bare.get(name)), "")
    named = next((bare[name] for name in _NAME_COLUMNS if bare.get(name)), "")
    cells = {str(named): bare["value"]} if named and "value" in bare else row
    values = [
        (f"{split}/{name}" if split else name, number)
        for name, cell in cells.items()
        if name.rpartition("/")[2].lower() not in _NOT_METRICS
        and (number := _number(cell)) is not None
    ]
    # Rows may share an epoch. Only a metric's first takes the place of what was read before.
    seen = state.setdefault("seen", [])
    new = [name for name, _ in values if name not in seen][: _MOST_SEEN - len(seen)]
    seen += new
    return Reading(step, values, replace=bool(new) or "has_steps" in state)


def _across_epochs(state: dict[str, Any], step: float, epoch: float | None) -> float:
    """Add up steps that start again in each epoch."""
    if epoch is not None:
        last_epoch, last_step = state.get("position", (epoch, step))
        if epoch > last_epoch and step <= last_step and (step < last_step or step > 0):
            state["base"] = state["step"] + (not step)
        elif epoch < last_epoch:
            state["base"] = 0
        state["position"] = (epoch, step)
    state["has_steps"] = True
    base: float = state.get("base", 0)
    return base + step


def _position(row: Mapping[str, Any], columns: tuple[str, ...]) -> float | None:
    numbers = (_number(row[name]) for name in columns if name in row)
    return next((each for each in numbers if each is not None and math.isfinite(each)), None)


def _number(cell: Any) -> float | None:
    if cell != "" and not isinstance(cell, bool):
        with suppress(ValueError, TypeError, OverflowError):
            return float(cell)
    return None
