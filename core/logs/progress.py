"""Choosing the loop that stands for the whole job, and saying its progress and the time left."""

from typing import NamedTuple

from jobterm.core.logs.counters import BAR, BATCH, CUSTOM, EPOCH, RUN
from jobterm.core.logs.loops import Loop, Loops

# A full bar that this many lines of metrics follow was only preparation.
_REPORTS_AFTER_THE_END = 40
Marks = list[list[float]]  # [time, fraction]: the first two changes seen, and the latest
_LEAST_TIMED = 5  # seconds; an `Epoch 1/300` that comes sooner was printed as that epoch began


class Reading(NamedTuple):
    key: str = ""
    fraction: float | None = None
    position: str = ""
    eta: float | None = None  # the bar's own
    origin: float | None = None  # the fraction at which this run began, if the log shows it
    labelled: bool = False
    last_round: float = 0  # its share of the whole, if it has begun and may not be over


def read_progress(loops: Loops) -> Reading:
    key = _outermost(loops)
    if key is None:
        return Reading(position="" if loops.epoch is None else f"epoch {loops.epoch:.0f}")
    loop = loops.by_key[key]
    position = f"{loop.done:.0f}/{loop.total:.0f}"
    first, done, total = _rounds(loop)
    origin = max(0.0, first - loop.stride) / total if loop.stride else None
    if loop.level <= EPOCH and first <= 1:
        origin = 0.0
    labelled, fraction = loop.level < BAR and not loop.guessed, _fraction(loop, loops)
    at_end = fraction == 1 or (loop.begins and done == total and _inner(loop, loops) is None)
    last_round = 1 / total if at_end and not _is_round_over(loop, loops) else 0
    return Reading(key, fraction, position, seconds(loop.eta), origin, labelled, last_round)


def seconds(clock: str) -> float | None:
    """Read `1:02:03`, `02:03` or `3s` as seconds."""
    parts = clock.removesuffix("s").split(":")
    if not all(part.isdigit() for part in parts):
        return None
    return float(sum(int(part) * 60**place for place, part in enumerate(reversed(parts))))


def _outermost(loops: Loops) -> str | None:
    able = {key: loop for key, loop in loops.by_key.items() if _may_be_outermost(loop, loops)}
    if not able:
        return None
    depth = min(map(_depth, able.values()))
    peers = [key for key, loop in able.items() if _depth(loop) == depth]
    latest = max(peers, key=lambda key: able[key].seen)
    earlier = peers[: peers.index(latest)]
    around = [key for key in earlier if _encloses(able[key], able[latest])]
    return around[0] if around else latest


def _depth(loop: Loop) -> float:
    """Rate how deep a loop is. One that runs on through the epochs is them in finer steps."""
    return EPOCH - 0.5 if loop.level > EPOCH and loop.outlasts_epochs else loop.level


def _may_be_outermost(loop: Loop, loops: Loops) -> bool:
    if loop.nested or (loop.total < 2 and loop.level > EPOCH):
        return False
    if loop.level <= EPOCH:
        return True
    if loop.restarts:
        return False
    if loop.outlasts_epochs:
        return True
    if loop.level == BATCH or loops.epoch is not None:
        return False
    outlived = loops.reports - loop.reports_before > _REPORTS_AFTER_THE_END
    return not (loop.bar and loop.done == loop.total and outlived)


def _encloses(earlier: Loop, later: Loop) -> bool:
    """Tell whether an unfinished bar is around a later one, and was not left behind long ago."""
    if not (earlier.bar and later.bar) or earlier.done == earlier.total:
        return False
    waited, ran = seconds(later.elapsed) or 0, seconds(earlier.elapsed) or 0
    return not earlier.done or waited <= 60 + 3 * ran


def _rounds(loop: Loop) -> tuple[float, float, float]:
    """Return a loop's first number, its latest and its total, as if it counted from 1."""
    if loop.inclusive:
        return loop.first + 1, loop.done + 1, loop.total + 1
    if loop.bar or loop.first > 0 or loop.level == CUSTOM:
        return loop.first, loop.done, loop.total
    if loop.level > EPOCH:
        last = loop.stride == 1 and loop.done == loop.total - 1
        return 0, loop.total if last else loop.done, loop.total
    # People choose round totals, so `Epoch 0/99` is the first of 100, as is `Epoch 0/100`.
    inclusive = (loop.total % 5 == 4 and loop.total > 4) or loop.done == loop.total
    return 1, loop.done + 1, loop.total + inclusive


def _fraction(loop: Loop, loops: Loops) -> float:
    _, done, total = _rounds(loop)
    inner = _inner(loop, loops) if loop.announces and loop.level in (RUN, EPOCH) else None
    if inner is None:
        under_way = loop.begins and not (loop.ended or (loop.usual and _is_round_over(loop, loops)))
        return max(0.0, done - under_way) / total
    if inner.seen < loop.moved:
        part = 0.0
    elif inner.level == EPOCH:
        part = _fraction(inner, loops)
    else:
        # `step 300/391`, printed every 100 steps, is the last that this round will say.
        _, steps, of = _rounds(inner)
        last = not inner.bar and steps + inner.stride + (inner.first == 0) > of
        part = 1.0 if last else steps / of
    return max(0.0, done - 1 + part) / total


def _is_round_over(loop: Loop, loops: Loops) -> bool:
    """Tell whether an epoch has said that it is over, or printed as much as those before it."""
    if loop.level not in (RUN, EPOCH) or loop.bar or loop.ended:
        return True
    if loop.announces and _inner(loop, loops):
        return True  # its inner loop tells
    if not loop.usual:
        return not (loop.begins or (loop.announces and (loop.total == 1 or loops.reports)))
    lines, sightings = loop.usual
    if loop.announces:
        return loops.lines - loop.lines_before + 1 >= lines
    return loop.sightings >= sightings


def _inner(outer: Loop, loops: Loops) -> Loop | None:
    """Find the loop that runs once in each round of `outer`."""
    inside = [
        loop
        for loop in loops.by_key.values()
        if loop.level > outer.level
        # A loop that ended before the first round, or in an earlier one, is not part of each.
        and (loop.seen > outer.moved or _ran_in_previous_round(loop, outer))
    ]
    return min(inside, key=lambda loop: (loop.level, -loop.total, -loop.seen), default=None)


def _ran_in_previous_round(loop: Loop, outer: Loop) -> bool:
    if outer.level == RUN:
        return loop.level == EPOCH
    return loop.epoch is not None and loop.epoch == outer.done - 1


def marked(marks: Marks, fraction: float, now: float) -> Marks:
    if not marks or fraction < marks[0][1] or fraction < marks[-1][1] / 2:
        return [[now, fraction]]
    if fraction <= marks[-1][1]:
        return marks
    return [*marks[:2], [now, fraction]]


def remaining(reading: Reading, marks: Marks, now: float, started: float | None) -> float | None:
    """Estimate the seconds left. `started` is None unless the log was read from its start."""
    if reading.fraction is None:
        return None
    if reading.fraction >= 1:
        return 0.0
    at, fraction = marks[-1]
    if reading.eta is not None:
        return max(0.0, reading.eta - (now - at))
    # The first sighting may fall anywhere in a round, so it is the baseline of last resort.
    if len(marks) == 3 and at - marks[1][0] >= 1:
        since, origin = marks[1]
    elif started is not None and reading.origin is not None and at - started >= _LEAST_TIMED:
        since, origin = started, reading.origin
    else:
        since, origin = marks[0]
    if at <= since or fraction - origin < 1e-12:
        return None
    return max(0.0, (1 - fraction) * (at - since) / (fraction - origin) - (now - at))
