"""Adding and listing."""

import time
from functools import partial

from benchmarks.lab import medians, seconds, until
from benchmarks.queues import Jobterm, Pueue, TaskSpooler
from benchmarks.report import SAME, Line

_ROUNDS = 15
_TRAINING = """import sys, time
for epoch in range(1, 100_000):
    print(f"Epoch {epoch}/100000 | loss {1 / epoch:.4f} | acc 91.2%")
    time.sleep(epoch > 20_000)
"""


def _timers(method, *queues, args=()):
    return [queue and partial(seconds, getattr(queue, method), *args) for queue in queues]


def long_queue(lab):
    """queue 5,000 jobs, then add, list and weigh"""
    count = lab.size(5000)
    queues = jobterm, pueue, _ = Jobterm(lab), lab.peer(Pueue), lab.peer(TaskSpooler)
    for queue in filter(None, queues):
        queue.block()
    ours, *theirs = medians(_ROUNDS, *_timers("add", *queues, args=["true"]))
    yield Line("add one job, few stored", "s", ours, Pueue.name, theirs[0], cap=0.1)
    yield Line("add one job, few stored", "s", ours, TaskSpooler.name, theirs[1])

    ours, theirs = (queue and seconds(queue.add_many, count, "true") for queue in queues[:2])
    yield Line(f"queue {count:,} jobs in one sweep", "s", ours, cap=2)
    yield Line(f"queue {count:,} jobs", "s", ours, "pueue, one by one", theirs, 1 / 50)
    # Before any listing, which is when pueue copies its whole state.
    memory = jobterm.memory(), Pueue.name, pueue and pueue.memory()
    yield Line(f"runner's memory, {count:,} waiting", "B", *memory, 1 / 3)

    for work, method, args, ratio in (
        (f"add one job, {count:,} stored", "add", ["true"], 1),
        (f"list {count:,} jobs", "list", [], 1 / 2),
        (f"list {count:,} jobs as JSON", "list_json", [], None),
    ):
        ours, theirs = medians(_ROUNDS, *_timers(method, jobterm, pueue, args=args))
        yield Line(work, "s", ours, Pueue.name, theirs, ratio)
    yield _left_when_idle(lab)


def _left_when_idle(lab):
    jobterm = Jobterm(lab)
    jobterm("run", "--wait", "--", "true")
    time.sleep(2)
    return Line("processes left when idle", "processes", len(jobterm.room.processes()), cap=0)


def listing_running_jobs(lab):
    """`ls` while it has progress to read from logs"""
    count = 8
    busy, calm = Jobterm(lab, count), Jobterm(lab, count)
    busy.add_many(count, lab.tools.python, "-c", _TRAINING)
    calm.seed(count, "done")
    until(lambda: all((job["progress"] or 0) > 0.2 for job in busy.jobs()), "the logs are long")
    # The runner reads the logs every 10 s, and a listing reads on from there.
    for pause, unread in ((0, "1 MB"), (10, "a few lines")):
        time.sleep(pause)
        ours, before = medians(_ROUNDS, *_timers("list", busy, calm))
        work = f"list {count} running jobs, {unread} unread in each log"
        yield Line(work, "s", ours, "ended jobs", before, SAME)


def results_table(lab):
    """`results` beside `ls --all`, over 5,000 ended jobs"""
    count = lab.size(5000)
    jobterm = Jobterm(lab)
    jobterm.seed(count, "done")
    for flags in ("", "--best --top 10", "--best --mean", "--csv"):
        commands = ["results", f"1-{count}", *flags.split()], ["ls", "--all"]
        ours, listing = medians(_ROUNDS, *(partial(seconds, jobterm, *each) for each in commands))
        yield Line(f"results {flags} of {count:,} jobs", "s", ours, "ls --all", listing, 2)
