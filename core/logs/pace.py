"""How long is left, from the times at which progress was seen."""

from jobterm.core.logs.progress import Reading

Marks = list[list[float]]  # [time, fraction]: the first two changes seen, and the latest
_LEAST_TIMED = 5  # seconds; an `Epoch 1/300` that comes sooner was printed as that epoch began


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
