"""What has been read of one file: its curves, and where to go on."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from jobterm.core.metrics.curve import Curve
from jobterm.core.spans import Chunk

LONGEST_RECORD = 32 << 10
"""Longer lines and events hold no metrics, and are passed over. A read must take twice this."""


class Reading(NamedTuple):
    """Metrics that were reported together."""

    step: float
    values: Iterable[tuple[str, float]]
    replace: bool = True  # whether they supersede others at that step


@dataclass
class Track:
    is_log: bool = False  # if not, it is a file of metrics, and its steps are the job's own
    attempt: int = 1  # the last one that wrote to it
    offset: int = 0  # the next byte to read
    state: dict[str, Any] = field(default_factory=dict)  # its reader's, as JSON
    curves: dict[str, Curve] = field(default_factory=dict)
    stale: list[str] = field(default_factory=list)  # last seen before a part that was skipped
    skipped: bool = False
    closed: bool = False  # nothing more is read from it
    problem: str = ""  # the first, to follow the file's name in a warning
    written: bool = False  # the job was seen to write it; otherwise it only matches a pattern
    inherited: int = 0  # bytes that were there before the job added to it

    def complain(self, problem: str) -> None:
        self.problem = self.problem or problem


# Reads a chunk into a track's `offset` and `state`. The flag says that the file will not grow.
Decoder = Callable[[Track, Chunk, bool], Iterator[Reading]]
