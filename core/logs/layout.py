"""What a line holds and where, worked out once for all lines that differ only in their digits.

A log repeats a few shapes thousands of times, so most lines cost a look-up and some slices.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from jobterm.core.logs import names
from jobterm.core.logs.counters import (
    EPOCH,
    STEP,
    Counter,
    Extent,
    find_counters,
    find_open_epoch,
    find_open_step,
    find_planned_epochs,
    find_planned_steps,
    says_ended,
)
from jobterm.core.logs.lines import message_start
from jobterm.core.logs.metrics import (
    NUMBER,
    SURE,
    Metric,
    find_metrics,
    lists_settings,
    without_interruption,
)
from jobterm.core.logs.tables import Header, Row, find_table_line

_SHAPE = bytes.maketrans(
    b"123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ", b"000000000abcdefghijklmnopqrstuvwxyz"
)
_HEADING = re.compile(
    r"[\s*=#|>-]*(?:(?:start|starting|begin|run|running|final|on)\s)?([a-z]+)"
    r"(?:[\s:](?:on|the|results?|metrics|scores|set|model|[a-z]*(?:val|test|dev)[a-z]*)){0,4}"
    r"[\s*=#|/:.…<-]*"
)
_SECTION = re.compile(r" *\| [\w/]+/ +\| +\| *$|.*(?:task: |results for |type \*)(bbox|segm)\b")
_ASSIGNMENT = re.compile(r"\s*[a-z_][\w.]* = -?[0.]+\s*(?:#.*)?")
# Rich wraps the values beside a bar within their own column.
_WRAPPED_NAME = re.compile(r"(?<= )([a-z][\w/.@-]{0,47}): *$")
_WRAPPED_VALUE = re.compile(rf" {{20,}}{NUMBER}(?!\S)")
_PAIR = re.compile(r"""[\s*+-]*['"]?([a-z_][\w. /-]{0,79}?)['"]? *[:=] *(\S*)""")


class Layout(NamedTuple):
    counters: tuple[Counter, ...] = ()
    open_epoch: Extent | None = None
    open_step: Extent | None = None
    planned_epochs: Extent | None = None
    planned_steps: Extent | None = None
    step: Extent | None = None  # with or without a total
    metrics: tuple[Metric, ...] = ()
    counted: bool = False  # it says how far the work is
    reports: bool = False  # it tells of a round that is over, rather than one that begins
    ends: bool = False  # it says so in words
    on_bar: bool = False
    header: Header = ()
    row: Row | None = None
    heading: str | None = None  # the phase of the lines under it: "val ", or "" for training
    phase: str | None = None  # the phase that it names itself
    sums_up: bool = False  # as `* Acc@1 71.2` does, after the last batch
    setting: bool | None = None  # for `name: value`, whether it is plainly a setting
    assignment: bool = False  # `total = 0.0`, as source code has it
    running: bool = False  # its values have their means beside them
    batches: Extent | None = None  # the total of a bar in Keras's style
    wrapped_name: Extent | None = None  # a name whose value may be on the next line
    wrapped_value: bool = False


def laid_out(lines: list[str]) -> Iterator[tuple[str, Layout]]:
    shapes = "\n".join(lines).encode().translate(_SHAPE).decode().split("\n")
    return zip(lines, map(_layout, shapes), strict=False)


@lru_cache(maxsize=1024)
def _layout(shape: str) -> Layout:
    shape = without_interruption(shape)
    plans = Layout(
        planned_epochs=find_planned_epochs(shape), planned_steps=find_planned_steps(shape)
    )
    if lists_settings(shape):
        return plans._replace(setting=True)
    message = message_start(shape)
    header, row = find_table_line(shape, message)
    on_bar = "%|" in shape or "━" in shape
    if header and on_bar:
        return Layout(header=header, on_bar=True)  # the bar of what fills in the table
    layout = plans._replace(header=header, row=row, on_bar=on_bar, phase=names.phase_in(shape))
    if (on_bar or shape.startswith(" " * 20)) and (name := _WRAPPED_NAME.search(shape)):
        layout = layout._replace(wrapped_name=name.span(1))
    if "0" in shape or "nan" in shape or "inf" in shape:
        layout = _with_numbers(layout, shape, message)
    if layout.counted:
        return layout
    heading = None if layout.metrics else _heading(shape, message)
    return layout._replace(heading=heading, setting=_is_setting(shape, message))


def _with_numbers(layout: Layout, shape: str, message: int) -> Layout:
    epoch, step = find_open_epoch(shape), find_open_step(shape)
    counters = find_counters(shape, False)
    metrics = find_metrics(shape, message, bool(counters or epoch or step or layout.on_bar))
    sure = any(metric.trust == SURE for metric in metrics)
    if "[" in shape and any(metric.score for metric in metrics):
        counters = find_counters(shape, True)
    if step and not sure and shape[step[1] :].strip(" |:"):
        step = None
    on_bar = layout.on_bar or any(counter.bar for counter in counters)
    alone = len(counters) + bool(epoch) + bool(step and epoch) == 1
    ends = alone and says_ended(shape)
    looped = any(counter.level <= EPOCH or not counter.bar for counter in counters)
    return layout._replace(
        counters=counters,
        open_epoch=epoch,
        open_step=step if "episode" not in shape else None,
        step=next((each.done for each in counters if each.level == STEP and each.total), step),
        metrics=metrics,
        counted=bool(looped or epoch or step or (counters and sure)),
        reports=ends or (alone and bool(metrics)),
        ends=ends,
        on_bar=on_bar,
        sums_up=shape[message:].lstrip().startswith("* "),
        assignment=_ASSIGNMENT.fullmatch(shape) is not None,
        running=any(metric.mean for metric in metrics),
        batches=next((each.total for each in counters if each.name == "keras"), None),
        wrapped_value=_WRAPPED_VALUE.match(shape) is not None,
    )


def _heading(shape: str, message: int) -> str | None:
    found = _HEADING.fullmatch(shape, message)
    if found and (phase := names.phase_in(found[0].replace("/", " "))) is not None:
        return phase if names.phase_in(found[1]) is not None else None
    if section := _SECTION.match(shape):
        return "segm " if section[1] == "segm" else ""
    return None


def _is_setting(shape: str, message: int) -> bool | None:
    pair = _PAIR.match(shape, message)
    if not pair:
        return None
    name, value = pair.groups()
    return names.is_setting(name) or re.match(r"""(?!nan|inf)['"a-z/]""", value) is not None


@lru_cache(maxsize=256)
def spelled(prefix: str, written: str) -> str:
    """Spell a metric's name: `Train Loss` is `train loss`, but `mAP` stays."""
    words = (word.lower() if word[1:] == word[1:].lower() else word for word in written.split())
    return prefix + " ".join(words)
