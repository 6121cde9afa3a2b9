"""From one job to the next."""

import statistics

from benchmarks.queues import Jobterm, Pueue, TaskSpooler
from benchmarks.report import Line

_STAMPED = 'echo $EPOCHREALTIME >>stamps; sleep "$0"; echo $EPOCHREALTIME >>stamps'
_GAP_CAP = 0.020


def median_gap(queue, lengths, behind=0):
    """By the jobs' own clocks. `behind` more jobs wait all the while."""
    stamps = queue.room.path / "stamps"
    queue.block()
    for length in lengths:
        queue.add("bash", "-c", _STAMPED, f"{length:.3f}")
    queue.drain(behind)
    moments = list(map(float, stamps.read_text().replace(",", ".").split()))
    stamps.unlink()
    pairs = zip(moments[1:-1:2], moments[2::2], strict=True)
    return statistics.median(start - end for end, start in pairs)


def gap(lab):
    """one job's end to the next one's start"""
    count, waiting = lab.size(30) + 1, lab.size(5000)
    # Lengths that differ catch a queue which polls at every point of its cycle.
    lengths = [0.05 + 0.3 * each / count for each in range(count)]
    work, ours = "one job's end to the next one's start", median_gap(Jobterm(lab), lengths)
    yield Line(work, "s", ours, cap=_GAP_CAP)
    for kind, ratio in ((Pueue, 1 / 10), (TaskSpooler, None)):
        peer = lab.peer(kind)
        yield Line(work, "s", ours, kind.name, peer and median_gap(peer, lengths), ratio)
    crowded = median_gap(Jobterm(lab), lengths, waiting)
    yield Line(f"that gap, {waiting:,} waiting", "s", crowded, "few waiting", ours, cap=_GAP_CAP)


def time_to_drain(queue, count):
    queue.block()
    queue.add_many(count, "true")
    return queue.drain()


def drain(lab):
    """200 empty jobs through one slot"""
    count = lab.size(200)
    work, ours = f"drain {count} empty jobs in one slot", time_to_drain(Jobterm(lab), count)
    for kind, ratio in ((Pueue, 1 / 15), (TaskSpooler, None)):
        peer = lab.peer(kind)
        yield Line(work, "s", ours, kind.name, peer and time_to_drain(peer, count), ratio)
