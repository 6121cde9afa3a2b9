"""From one job to the next."""

import statistics
import time

from benchmarks.lab import PROGRAMS, seconds, until
from benchmarks.queues import Jobterm, Pueue, Released, TaskSpooler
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
    for kind, ratio in ((Pueue, 1 / 10), (TaskSpooler, None), (Released, None)):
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


def hyperqueue(lab, count):
    """The seconds that it takes for empty tasks on two cores."""
    apart = ("unshare", "--net", "--uts", "env", f"PYTHONPATH={lab.tools.hyperqueue}")
    printed = lab.room().run(*apart, lab.tools.python, PROGRAMS / "hyperqueue_tasks.py", count)
    return float(printed.split()[-1])


def two_slots(lab):
    """2,000 empty jobs through two slots"""
    count = lab.size(2000)
    run = ("run", "--sweep", f"n=1..{count}", "--wait", "--", "true")
    work, ours = f"{count:,} empty jobs in two slots", seconds(Jobterm(lab, 2), *run)
    yield Line(work, "s", ours, "HyperQueue", hyperqueue(lab, count), 2)
    released = lab.peer(Released, 2)
    yield Line(work, "s", ours, Released.name, released and seconds(released, *run))


def _cancelling(jobterm, count):
    """Return the runner's CPU time, and how long a job takes that is launched meanwhile."""
    jobterm.add_many(count, "sh", "-c", ": >started-{point}; exec sleep 600")
    until(lambda: len(list(jobterm.room.path.glob("started-*"))) == count, "all have started")
    jobterm.add("sleep", "600")  # keeps the runner, and so its count
    time.sleep(2)
    runner = jobterm.runner()
    before = sum(runner.cpu_times()[:2])
    jobterm.room.run(
        "sh", "-c", '"$@" >/dev/null 2>&1 &', "sh", jobterm.program, "cancel", f"1-{count}"
    )
    until(
        lambda: "stop = " in next(jobterm.state.glob(f"jobs/0/1-*/{count}.toml")).read_text(),
        "it is saved",
    )
    other = seconds(jobterm, "run", "--wait", "--", "true")
    until(lambda: len(jobterm.jobs("--state", "cancelled")) == count, "all have ended", nap=0.5)
    return sum(runner.cpu_times()[:2]) - before, other


def cancelling(lab):
    """cancel 200 running jobs"""
    count = lab.size(200)
    ours, released = _cancelling(Jobterm(lab, count + 2), count), lab.peer(Released, count + 2)
    theirs = _cancelling(released, count) if released else (None, None)
    work = f"cancel {count} running jobs"
    yield Line(f"{work}: the runner's CPU", "s", ours[0], Released.name, theirs[0], cap=1)
    yield Line(f"{work}: another job meanwhile", "s", ours[1], Released.name, theirs[1])
