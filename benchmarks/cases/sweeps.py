"""Packed points beside an array, and a pruned search beside a whole one."""

import os
import re
import subprocess
from statistics import median

from benchmarks.cases.cluster import HOST, Login
from benchmarks.cases.dispatch import hyperqueue
from benchmarks.lab import seconds
from benchmarks.report import Line
from jobterm.actions.demo.project import train
from jobterm.core.files.sampling import drawn
from jobterm.core.files.sweep import parse_sweep
from jobterm.core.metrics.curve import Curve
from jobterm.core.metrics.goal import Goal
from jobterm.core.search import why_behind

_GOAL, _EPOCHS, _AT_ONCE = Goal("acc", maximize=True), 40, 4


def _trained(lab, lr, seed):
    flags = ["--lr", lr, "--seed", str(seed)]
    code = "import train; train.save = lambda *_: None; train.main()"
    env = {"DEMO_EPOCH_SECONDS": "0", "PYTHONPATH": os.path.dirname(train.__file__)}
    done = subprocess.run([lab.tools.python, "-c", code, *flags], env=env, capture_output=True)
    return [float(each) for each in re.findall(rb"acc ([\d.]+)%", done.stdout)]


def _pruned(runs):
    """Replay whole runs four at a time, an epoch of each in turn. Return what is left of each."""
    curves, waiting, running, whole = [Curve() for _ in runs], list(range(len(runs))), [], []
    while waiting or running:
        while waiting and len(running) < _AT_ONCE:
            running.append(waiting.pop(0))
        for n in list(running):
            curve, others = curves[n], curves[:n] + curves[n + 1 :]
            if len(curve) < len(runs[n]):
                curve.add(len(curve) + 1, runs[n][len(curve)], replace=False)
            if len(curve) == _EPOCHS:
                whole.append(curve)
            if len(curve) == len(runs[n]) or why_behind(curve, others, whole, _GOAL):
                running.remove(n)
    return curves


def pruning(lab):
    """40 of the demo's trainings, pruned by replaying their real curves, for five seeds"""
    points = drawn(parse_sweep({"lr": "loguniform(1e-4, 1e-1)"}), 200)
    misses, shares = [], []
    for seed in range(5):
        runs = [_trained(lab, each["lr"], seed) for each in points[seed::5]]
        left = _pruned(runs)
        best = max(value for curve in left for value in curve.values)
        misses.append(100 * (1 - best / max(value for run in runs for value in run)))
        shares.append(100 * sum(map(len, left)) / sum(map(len, runs)))
    yield Line("a pruned search falls short of the whole one's best", "%", median(misses), cap=2)
    yield Line("its share of the epochs", "%", median(shares), cap=40)


def packing(lab):
    """2,000 empty points in two workers, beside an array that runs two at a time"""
    login, count, few = Login(lab), lab.size(2000), lab.size(100)

    def each(points, *flags):
        jobterm = login.jobterm(f"[remote.{HOST}]\npoll = 1")
        run = ("run", "--remote", HOST, "--sweep", f"n=1..{points}", *flags, "--wait", "--", "true")
        return seconds(jobterm, *run) / points

    ours, array = each(count, "--pack", "2"), each(few, "--max-parallel", "2")
    yield Line(f"each of {count:,} packed points", "s", ours, "an array", array, 1 / 50)
    yield Line(f"{count:,} packed points", "s", ours * count, "HyperQueue", hyperqueue(lab, count))
