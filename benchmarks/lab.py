"""What a benchmark works with: the programs, the sizes, and folders that are cleared after it."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.tools import Missing, Tools

PROGRAMS = Path(__file__).with_name("programs")
# These would slow Python's start, or lead a program to the user's own state and daemons.
_UNWANTED = ("PYTHON", "JOBTERM_", "PUEUE_", "TS_", "XDG_", "SSH_", "TMUX", "TEXTUAL", "CUDA_")
_UNWANTED += ("NO_COLOR", "LINES", "COLUMNS")


def until(condition, what, patience=120, nap=0.05):
    deadline = time.monotonic() + patience
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"never came true: {what}")
        time.sleep(nap)
    return value


def seconds(work, *args):
    began = time.perf_counter()
    work(*args)
    return time.perf_counter() - began


def medians(rounds, *measures):
    """They take turns, so that all meet the same noise. A first round warms the caches."""
    taken = [[each and each() for each in measures] for _ in range(rounds + 1)][1:]
    return [None if None in each else statistics.median(each) for each in zip(*taken, strict=True)]


class Cost(NamedTuple):
    wall: float
    cpu: float
    memory: float  # its peak


class Room:
    """A home folder for one program. Whatever was started in it ends with it."""

    def __init__(self, parent):
        self.path = Path(tempfile.mkdtemp(dir=parent))
        self.env = {k: value for k, value in os.environ.items() if not k.startswith(_UNWANTED)}
        self.env |= dict.fromkeys(("HOME", "TMPDIR", "XDG_RUNTIME_DIR"), str(self.path))
        self.env |= {"TERM": "xterm-256color", "COLORTERM": "truecolor"}

    def run(self, *argv, inside="."):
        done = subprocess.run(
            list(map(str, argv)),
            env=self.env,
            cwd=self.path / inside,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        if done.returncode:
            raise RuntimeError(f"{argv} exited {done.returncode}: {done.stderr.decode()}")
        return done.stdout.decode()

    def cost(self, *argv, inside="."):
        """Run a program for what it takes. A daemon that it starts does not count."""
        printed = self.run(sys.executable, PROGRAMS / "cost.py", *argv, inside=inside)
        return Cost(*map(float, printed.split()))

    def command(self, name, script):
        """Put a shell script first on the PATH."""
        path = self.path / name
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o700)
        self.env["PATH"] = f"{self.path}:{self.env['PATH']}"

    def processes(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("HOME") == str(self.path):
                    found.append(process)
        return found

    def close(self):
        while left := self.processes():
            for process in left:
                with suppress(psutil.Error):
                    process.kill()
        shutil.rmtree(self.path, ignore_errors=True)


class Lab:
    def __init__(self, quick):
        self.quick = quick
        self.tools = Tools()
        self.notes = []
        self.cleanup = ExitStack()
        self.folder = Path(tempfile.mkdtemp(prefix="jobterm-bench-", dir="/tmp"))  # short sockets

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.clear()
        shutil.rmtree(self.folder, ignore_errors=True)

    def size(self, full):
        return max(full // 10, 3) if self.quick else full

    def room(self):
        room = Room(self.folder)
        self.cleanup.callback(room.close)
        return room

    def peer(self, kind, *args):
        """None, with a note under the table, if it cannot be installed."""
        try:
            return kind(self, *args)
        except Missing as error:
            self.notes.append(f"{kind.name} is missing: {error}")
            return None

    def clear(self):
        self.cleanup.close()
        os.sync()  # or the next benchmark would pay for these writes
