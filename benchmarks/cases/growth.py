"""What a long history costs."""

from functools import partial

from benchmarks.cases.console import FIRST_FRAME, SEEDED_JOB
from benchmarks.cases.dispatch import median_gap
from benchmarks.lab import medians, seconds
from benchmarks.queues import Jobterm
from benchmarks.report import SAME, Line
from benchmarks.terminal import time_to_show

_SIZES = (500, 5000, 50_000)
_ROUNDS = 81  # on a shared host, fewer leave more noise than the tenth that is allowed


def growth(lab):
    """adding, dispatching, the first frame and listing, at 500, 5,000 and 50,000 stored jobs"""
    sizes = [lab.size(each) for each in _SIZES]
    queues = [Jobterm(lab) for _ in sizes]
    for queue, size in zip(queues, sizes, strict=True):
        queue.seed(size, "done")

    def compared(work, figures, linear=False):
        for size, figure in zip(sizes[1:], figures[1:], strict=True):
            beside = f"{sizes[0]:,} stored", figures[0], size / sizes[0] if linear else SAME
            yield Line(f"{work}, {size:,} stored", "s", figure, *beside)

    def timed(rounds, *args):
        return medians(rounds, *(partial(seconds, queue, *args) for queue in queues))

    def drawn(pattern):
        return medians(21, *(partial(time_to_show, q.room, pattern, q.program) for q in queues))

    yield from compared("`ls --all`", timed(3, "ls", "--all"), linear=True)
    yield from compared("`ls`", timed(_ROUNDS, "ls"))
    yield from compared("first frame", drawn(FIRST_FRAME))
    yield from compared("jobs on screen", drawn(SEEDED_JOB))
    gaps = medians(3, *(partial(median_gap, queue, [0.02] * 9) for queue in queues))
    yield from compared("gap between jobs", gaps)
    for queue in queues:
        queue.block()
    yield from compared("add one job", timed(_ROUNDS, "run", "--", "true"))
