"""Large launches and remote commands, beside an earlier commit."""

import os
from functools import partial
from itertools import count as counting

from benchmarks.cases.cluster import HOST, Login
from benchmarks.lab import Cost, medians, until
from benchmarks.queues import Jobterm, Released
from benchmarks.report import Line

_WATCHING_IMPORTS = """import sys
started = []
sys.addaudithook(lambda event, _: event == "subprocess.Popen" and started.append(event))
import jobterm.backends.transport.async_link
print(len(started))"""


def _in_project(jobterm, *args):
    (jobterm.room.path / "project").mkdir(exist_ok=True)
    return jobterm.room.cost(jobterm.program, *args, inside="project")


def _array(lab, kind, count):
    login = Login(lab)
    jobterm = login.jobterm(kind=kind)
    closed = ("--remote", HOST, "--slurm", "partition=closed")
    launch = ("run", *closed, "--sweep", f"n=1..{count}", "--", "echo", "{n}")
    jobterm.block()  # keeps the runner, which may be the one to do the work
    runner, costs = jobterm.runner(), []
    for command in (launch, ("cancel", f"2-{count + 1}"), ("resume", f"2-{count + 1}")):
        until(lambda: runner.cpu_percent(1) < 5, "the runner rests")
        before = sum(runner.cpu_times()[:2])
        wall, cpu, memory = _in_project(jobterm, *command)
        costs.append(Cost(wall, cpu + sum(runner.cpu_times()[:2]) - before, memory))
    lab.clear()
    return costs


def large_array(lab):
    """launch, cancel and resume 20,000 Slurm tasks"""
    count = lab.size(20_000)
    ours, theirs = (_array(lab, kind, count) for kind in (Jobterm, Released))
    for verb, ratio, new, old in zip(
        ("launch", "cancel", "resume"), (1 / 3, 1 / 4, 1 / 4), ours, theirs, strict=True
    ):
        work, weighed = f"{verb} {count:,} Slurm tasks", None if verb == "cancel" else ratio
        yield Line(f"{work}: CPU", "s", new.cpu, Released.name, old.cpu, ratio)
        yield Line(f"{work}: memory", "B", new.memory, Released.name, old.memory, weighed)
        yield Line(work, "s", new.wall, Released.name, old.wall)


def _many_files(folder, count):
    for number in range(count):
        (folder / f"{number // 100}").mkdir(exist_ok=True)
        (folder / f"{number // 100}/{number}.py").write_text(f"x = {number}\n" * 100)


def _large_file(folder, megabytes):
    with open(folder / "weights", "wb") as file:
        file.writelines(os.urandom(10**6) for _ in range(megabytes))


def _used(folder):
    os.sync()
    found = os.statvfs(folder)
    return (found.f_blocks - found.f_bfree) * found.f_frsize


def _launching_again(jobterm, fill, flags):
    """Return the time of a launch after one edit, and the disk that it takes."""
    project, edits = jobterm.room.path / "project", counting()
    project.mkdir()
    fill(project)

    def launch():
        (project / "train.py").write_text(f"print({next(edits)})\n")
        before = _used(project)
        taken = _in_project(jobterm, "run", *flags, "--hold", "--", "true").wall
        return taken, _used(project) - before

    launch()
    return min(launch() for _ in range(2))


def _relaunch(lab, where, make, *flags):
    files, megabytes = lab.size(20_000), lab.size(400)
    for project, fill in (
        (f"{files:,} files", partial(_many_files, count=files)),
        (f"a {megabytes} MB file", partial(_large_file, megabytes=megabytes)),
    ):
        ours, theirs = (_launching_again(make(kind), fill, flags) for kind in (Jobterm, Released))
        work = f"launch again {where} after one edit, {project}"
        yield Line(work, "s", ours[0], Released.name, theirs[0], 1 / 3)
        yield Line(f"{work}: disk", "B", ours[1], Released.name, theirs[1], 1 / 10)


def relaunch_here(lab):
    """freeze a large project again after one edit"""
    yield from _relaunch(lab, "here", lambda kind: kind(lab), "--snapshot")


def relaunch_on_slurm(lab):
    """the same on a cluster"""
    login = Login(lab)
    yield from _relaunch(lab, "on Slurm", lambda kind: login.jobterm(kind=kind), "--remote", HOST)


def remote_command(lab):
    """a command that has to log in"""
    login, started = Login(lab), lab.room().run(lab.tools.python, "-c", _WATCHING_IMPORTS)
    yield Line("programs that asyncssh starts to find libraries", "programs", int(started), cap=0)
    both = [login.jobterm(kind=kind) for kind in (Jobterm, Released)]
    launch = ("run", "--remote", HOST, "--hold", "--", "true")
    ours, theirs = medians(7, *(lambda each=each: _in_project(each, *launch).wall for each in both))
    yield Line("launch one job on Slurm, logging in", "s", ours, Released.name, theirs)
