"""A long Slurm queue, watched over SSH."""

import shutil
import time
from functools import partial

from benchmarks.cases.cluster import HOST, Login
from benchmarks.lab import medians
from benchmarks.report import Line
from benchmarks.terminal import Terminal, idle_shares

_NAME = "pendulum"
_IDLE = 60  # two of jobterm's polls


class Viewer:
    """A kind of viewer supplies its `room`, its `argv`, and the folder that it `keeps` there."""

    def open(self, *, cold=True):
        if cold:
            shutil.rmtree(self.room.path / self.keeps, ignore_errors=True)
        return Terminal(self.room, *self.argv)

    def time_to_fill(self, *, cold=True):
        with self.open(cold=cold) as terminal:
            return terminal.shows(_NAME)


class Console(Viewer):
    keeps = "state"  # with the last poll

    def __init__(self, lab, login):
        jobterm = login.jobterm()
        self.room, self.argv = jobterm.room, [jobterm.program, "--remote", HOST]


class LazySlurm(Viewer):
    name = "LazySlurm"
    keeps = ".ssh"  # with a socket that stops the next start, as each is ended by a kill

    def __init__(self, lab, login):
        self.argv = [lab.tools.lazyslurm, "--remote", HOST, "--user", login.account.name]
        self.room = login.room()


class Turm(Viewer):
    """It has no SSH of its own, so its `squeue` is one that calls ssh."""

    name = "turm"
    keeps = ".cache"

    def __init__(self, lab, login):
        self.argv, self.room = [lab.tools.turm, "--me"], login.room()
        quoted = """for word do set -- "$@" "'$word'"; shift; done"""
        self.room.command("squeue", f'{quoted}; exec ssh -n {HOST} squeue "$@"')


def submit_pending(login, count):
    """One by one, since an array that waits is a single line of `squeue`."""
    sbatch = f"sbatch --quiet --partition=closed --job-name={_NAME} --wrap=true"
    for first in range(0, count, 500):
        login.account.run(f"seq {min(500, count - first)} | xargs -P4 -I@ {sbatch}")


def long_queue(lab):
    """5,000 Slurm jobs on screen, and the idle console with them"""
    count, login = lab.size(5000), Login(lab)
    console, lazy, turm = Console(lab, login), lab.peer(LazySlurm, login), lab.peer(Turm, login)
    submit_pending(login, count)
    viewers = (console, lazy, turm)
    timers = [each and each.time_to_fill for each in viewers]
    ours, *theirs, again = medians(5, *timers, partial(console.time_to_fill, cold=False))
    work = f"{count:,} Slurm jobs on screen, over SSH"
    yield Line(work, "s", ours, LazySlurm.name, theirs[0], 1 / 3)
    yield Line(work, "s", ours, Turm.name, theirs[1])
    yield Line(
        "those jobs at the next start, from the last poll", "s", again, LazySlurm.name, theirs[0]
    )

    terminals = [each and lab.cleanup.enter_context(each.open()) for each in viewers]
    terminals[0].shows(f"{count:,} jobs")
    for terminal in filter(None, terminals):
        terminal.shows(_NAME)
    time.sleep(5)
    ours, *theirs = idle_shares(lab.size(_IDLE), *terminals)
    work = f"idle console, {count:,} Slurm jobs"
    yield Line(work, "%", ours, LazySlurm.name, theirs[0], cap=1)
    yield Line(work, "%", ours, Turm.name, theirs[1])
