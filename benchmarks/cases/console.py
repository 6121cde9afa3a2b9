"""The console, on a real terminal."""

import os
import statistics
import time
from functools import partial

from benchmarks.lab import PROGRAMS, medians
from benchmarks.queues import Jobterm
from benchmarks.report import SAME, Line
from benchmarks.terminal import Terminal, idle_shares, time_to_show

FIRST_FRAME = "History"
SEEDED_JOB = r"job\d+x"
_KEY_CAP = 0.05
_BETWEEN_KEYS = 0.15


def first_frame(lab):
    """from the command to the console's first frame"""
    jobterm = Jobterm(lab)
    jobterm.seed(20, "done")
    timer = partial(partial, time_to_show, jobterm.room)
    frame, filled, empty = medians(
        15,
        timer(FIRST_FRAME, jobterm.program),
        timer(SEEDED_JOB, jobterm.program),
        timer("Ready", lab.tools.python, PROGRAMS / "empty_app.py"),
    )
    yield Line("the console's first frame", "s", frame, "an empty Textual app", empty, 1.4)
    yield Line("the console with its jobs on screen", "s", filled, "an empty Textual app", empty)


def _console_on_queue(lab, count):
    """One job runs, and the cursor is on the first of those that wait."""
    jobterm = Jobterm(lab)
    jobterm.block()
    jobterm.seed(count, "queued")
    terminal = lab.cleanup.enter_context(Terminal(jobterm.room, jobterm.program))
    terminal.shows(f"{count:,} jobs")
    terminal.press("3")
    time.sleep(3)
    return terminal


def idle(lab):
    """the idle console with 5,000 jobs on this machine"""
    count = lab.size(5000)
    [share] = idle_shares(lab.size(20), _console_on_queue(lab, count))
    yield Line(f"idle console, {count:,} jobs here", "%", share, cap=1)


def _key_to_screen(terminal, pair, effects=(SEEDED_JOB, SEEDED_JOB)):
    """The mean of two keys, of which the second undoes the first."""
    taken = []
    for key, effect in zip(pair, effects, strict=True):
        terminal.press(key)
        taken.append(terminal.shows(effect))
        time.sleep(_BETWEEN_KEYS)
    return statistics.mean(taken)


def keys(lab):
    """from a key to its effect on screen, with 10,000 jobs and with 20"""
    count = lab.size(10_000)
    terminals = [_console_on_queue(lab, each) for each in (count, 20)]
    for pair, what in (("jk", "move the cursor"), ("Gg", "jump to an end"), ("JK", "move a job")):
        many, few = medians(10, *(partial(_key_to_screen, each, pair) for each in terminals))
        work = f"key to screen, {count:,} jobs: {what}"
        yield Line(work, "s", many, "20 jobs", few, 2)
        yield Line(work, "s", many, cap=_KEY_CAP)


def _console_on_log(lab, lines_a_second):
    jobterm = Jobterm(lab)
    jobterm.add(lab.tools.python, PROGRAMS / "flood.py", lines_a_second)
    terminal = lab.cleanup.enter_context(Terminal(jobterm.room, jobterm.program))
    terminal.shows("step ")
    terminal.press("2")
    return terminal


def flood(lab):
    """from a key to its effect, while the log on screen grows by 100,000 lines a second"""
    rate = lab.size(100_000)
    terminals = [_console_on_log(lab, each) for each in (rate, 0.01)]
    time.sleep(2)
    mark = {"pair": " \x01", "effects": ("1 marked", "x cancel")}
    loud, quiet = medians(30, *(partial(_key_to_screen, each, **mark) for each in terminals))
    work = f"key to screen, a log of {rate:,} lines a second"
    yield Line(work, "s", loud, "a quiet log", quiet, SAME)


class _Log:
    """The log of an ended job, one key away from the cursor."""

    def __init__(self, lab, size):
        self._jobterm = Jobterm(lab)
        self._jobterm("run", "--wait", "--", lab.tools.python, PROGRAMS / "long_log.py", size)
        self._jobterm("run", "--wait", "--", "expr", "1000", "+", "234567")
        self.peaks = []

    def time_to_open(self):
        with Terminal(self._jobterm.room, self._jobterm.program) as terminal:
            terminal.shows("235567")
            time.sleep(0.3)
            terminal.press("j")
            taken = terminal.shows("the-last-line")
            time.sleep(0.3)
            self.peaks.append(terminal.process.memory_info().rss)
        return taken


def huge_log(lab):
    """opening a 10 GB log at its end"""
    logs = [_Log(lab, size) for size in (10**10, 10**4)]
    os.sync()
    huge, small = medians(9, *(log.time_to_open for log in logs))
    yield Line("open a 10 GB log at its end", "s", huge, "a 10 kB log", small, 1.5)
    huge, small = (statistics.median(log.peaks) for log in logs)
    yield Line("the console's memory with that log", "B", huge, "a 10 kB log", small, SAME)
