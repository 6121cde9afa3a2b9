"""The console and the runner under churn, for long enough that a leak shows."""

import itertools
import statistics
import sys
import time

from benchmarks.cases.console import FIRST_FRAME
from benchmarks.queues import Jobterm
from benchmarks.report import SAME, Line
from benchmarks.terminal import Terminal

_MINUTES = 20
_ROUND = 2.0
_HISTORY = 6000  # more than the console keeps in memory, so it starts as full as it gets
_TRAINING = """for epoch in 1 2 3 4 5 6; do
  echo "Epoch $epoch/6 | loss 0.$((7 - epoch))"; sleep 0.2
done; [ "$0" != 3 ] || { echo "ValueError: point $0" >&2; exit 1; }"""
# Through the lists, the three tabs, a fold, the zoom and the help. Not to the end
# of History, which asks the console to hold all of it.
_KEYS = ("2", "j", "3", "6jj", "\r", "\r", "\t", "\t", "\t", "6z", "z", "?", "\x1b", "6k", "g")
_GAUGES = {
    "memory": ("B", lambda process: process.memory_info().rss, SAME),
    "threads": ("threads", lambda process: process.num_threads(), 1),
    "open files": ("files", lambda process: process.num_fds(), 1),
}


def _churn(jobterm, number):
    sweep = ("--sweep", "point=1..4", "--", "sh", "-c", _TRAINING, "{point}")
    first, *_, last = jobterm("run", "--name", f"round{number}", *sweep).split()
    if number % 5 == 0:
        jobterm("wait", "--timeout", "5m", first)
    if number % 7 == 0:
        doomed = jobterm("run", "--after", last, "--", "sleep", "600").strip()
        jobterm("cancel", doomed)


def soak(lab):
    """the console and the runner for 20 minutes under churn; run only when named"""
    minutes, jobterm = lab.size(_MINUTES), Jobterm(lab, slots=5)
    jobterm.seed(_HISTORY, "done")
    jobterm.block()  # so that one runner lives through it all
    terminal = lab.cleanup.enter_context(Terminal(jobterm.room, jobterm.program))
    terminal.shows(FIRST_FRAME)
    watched = {"console": terminal.process, "runner": jobterm.runner()}
    samples = {(name, gauge): [] for name in watched for gauge in _GAUGES}
    end = time.monotonic() + minutes * 60
    for number, keys in enumerate(itertools.cycle(_KEYS)):
        if (began := time.monotonic()) > end:
            break
        _churn(jobterm, number)
        terminal.press(keys)
        time.sleep(max(0.2, began + _ROUND - time.monotonic()))
        for (name, gauge), taken in samples.items():
            taken.append(_GAUGES[gauge][1](watched[name]))
    lab.notes.append(f"The soak ran {len(jobterm.jobs('--all')) - _HISTORY:,} jobs.")
    for (name, gauge), taken in samples.items():
        tenths = [statistics.median(each) for each in _split(taken, 10)]
        print(f"{name}'s {gauge}, by tenths:", *tenths, file=sys.stderr)
        unit, _, ratio = _GAUGES[gauge]
        work = f"{name}'s {gauge} after {minutes} minutes of churn"
        yield Line(work, unit, tenths[-1], f"after {minutes / 5:g}", tenths[1], ratio)


def _split(values, parts):
    return [values[len(values) * n // parts : len(values) * (n + 1) // parts] for n in range(parts)]
