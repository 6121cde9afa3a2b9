"""What a line holds and where, worked out once for all lines that differ only in their digits.

A log repeats a few shapes thousands of times, so most lines cost a look-up and some slices.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from jobterm.core.logs.counters import (
    Counter,
    Extent,
    find_counters,
    find_open_epoch,
    find_planned_epochs,
    says_ended,
)
from jobterm.core.logs.metrics import Metric, find_metrics

_SHAPE = bytes.maketrans(
    b"123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", b"000000000abcdefghijklmnopqrstuvwxyz"
)


class Layout(NamedTuple):
    counters: tuple[Counter, ...]
    open_epoch: Extent | None
    planned_epochs: Extent | None
    metrics: tuple[Metric, ...]
    reports: bool  # it tells of a round that is over, rather than one that begins


def laid_out(lines: list[str]) -> Iterator[tuple[str, Layout]]:
    shapes = "\n".join(lines).encode().translate(_SHAPE).decode().split("\n")
    return zip(lines, map(_layout, shapes), strict=False)


@lru_cache(maxsize=1024)
def _layout(shape: str) -> Layout:
    metrics = find_metrics(shape)
    known = any(metric.known for metric in metrics)
    counters = find_counters(shape, known) if "0" in shape else ()
    epoch = find_open_epoch(shape)
    alone = len(counters) + bool(epoch) == 1
    reports = alone and (bool(metrics) or says_ended(shape))
    return Layout(counters, epoch, find_planned_epochs(shape), metrics, reports)


def metric_values(line: str, layout: Layout) -> list[tuple[str, float, bool]]:
    """List each metric's name and value, and whether the name is a familiar one."""
    return [
        (_name(phase, line[name[0] : name[1]]), float(line[value[0] : value[1]]), known)
        for phase, name, value, known in layout.metrics
    ]


@lru_cache(maxsize=256)
def _name(phase: str, written: str) -> str:
    """Spell a metric's name: `Train Loss` is `train loss`, but `mAP` stays."""
    words = (word.lower() if word[1:] == word[1:].lower() else word for word in written.split())
    return phase + " ".join(words)
