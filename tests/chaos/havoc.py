"""Things that go wrong, over and over. Each takes dice, and counts what it did in a tally."""

import os
import pty
import random
import select
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import psutil

_RESTART_SCHEDD = """condor_off -fast -schedd
while pgrep -x condor_schedd; do sleep 0.2; done
until condor_q -totals; do condor_on -schedd; sleep 1; done"""


@contextmanager
def repeating(troubles, seed):
    """`troubles` has each function's mean pause in seconds. Each happens at least once."""
    over = threading.Event()

    def repeat(number, trouble):
        dice = random.Random(f"{seed}/{number}")
        while True:
            over.wait(dice.uniform(0, 2 * troubles[trouble]))
            trouble(dice)
            if over.is_set():
                return

    with ThreadPoolExecutor(len(troubles)) as pool:
        works = [pool.submit(repeat, *each) for each in enumerate(troubles)]
        try:
            yield
        finally:
            over.set()
    for work in works:
        work.result()


def kill_runner(jobterm, *, for_good):
    """With `for_good`, first the shell that would restart it. False if there is none."""
    with suppress(psutil.Error):
        if pid := jobterm.runner():
            runner = psutil.Process(pid)
            supervisor = runner.parent()
            if for_good and supervisor and "jobterm-runner" in supervisor.cmdline():
                supervisor.kill()
            runner.kill()
            return True
    return False


class Killer:
    def __init__(self, jobterm, clients, tally):
        self._jobterm, self._clients, self._tally = jobterm, clients, tally

    def runner(self, dice):
        self._tally["runners killed"] += kill_runner(self._jobterm, for_good=dice.random() < 0.5)

    def runner_alone(self, dice):
        """The shell that restarts it is spared, since no command is to come."""
        self._tally["runners killed unattended"] += kill_runner(self._jobterm, for_good=False)

    def client(self, dice):
        if running := list(self._clients.running.copy()):
            dice.choice(running).kill()

    def console(self, dice):
        """Open one on a terminal, and kill it a moment after it has drawn."""
        screen, terminal = pty.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        drawn, deadline = b"", time.monotonic() + 60
        with self._jobterm.start(env={"TERM": "xterm"}, **streams) as console:
            while time.monotonic() < deadline and console.poll() is None:
                if select.select([screen], [], [], 0.1)[0]:
                    drawn += os.read(screen, 1 << 16)
                if b"Queue" in drawn:
                    deadline = min(deadline, time.monotonic() + dice.uniform(0.5, 3))
            console.kill()
        os.close(screen)
        os.close(terminal)
        self._tally["consoles killed"] += 1
        if console.returncode >= 0:
            self._clients.crashes.append(f"a console crashed:\n{drawn[-3000:].decode('latin-1')}")


class Outages:
    def __init__(self, cluster, relay, tally):
        self._cluster, self._relay, self._tally = cluster, relay, tally

    def cut_ssh(self, dice):
        """At once, in the middle of a request, or in the middle of its answer."""
        if dice.random() < 0.6:
            self._relay.cut_after(dice.randrange(20_000), dice.choice(["up", "down"]))
            time.sleep(1.5)
        self._relay.cut()
        time.sleep(dice.uniform(0, 1))
        self._relay.restore()
        self._tally["SSH cuts"] += 1

    def drop_out(self, dice):
        """For long enough that a launch, or a job's whole run, finds the machine away."""
        self._relay.cut_after(dice.randrange(20_000), dice.choice(["up", "down"]))
        time.sleep(1)
        self._relay.cut()
        time.sleep(dice.uniform(1, 6))
        self._relay.restore()
        self._tally["members that dropped out"] += 1

    def restart_schedulers(self, dice):
        stop = "pid=$(cat /run/slurmctld.pid); kill $pid; while kill -0 $pid; do sleep 0.1; done"
        self._cluster.root("sh", "-c", f"{stop}; sleep 1; slurmctld")
        # After `condor_restart`, HTCondor's master would wait longer each time to start it again.
        if self._cluster.has_condor:
            self._cluster.root("sh", "-c", _RESTART_SCHEDD)
        self._tally["restarts of both schedulers"] += 1
