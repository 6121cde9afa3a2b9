"""seed.py COUNT STATE: store that many `done` or `queued` jobs, half of them in sweeps of 50."""

import sys
import time

from jobterm.actions.launch.launch import Request, prepare
from jobterm.actions.launch.placing import numbered
from jobterm.actions.launch.request import from_command
from jobterm.core.files.steps import Overrides
from jobterm.core.observation import Observation
from jobterm.core.reconcile import reconcile
from jobterm.core.store import disk
from jobterm.core.store.table import Table
from jobterm.runner.context import Context

SWEEP = 50


def finished(job):
    now = time.time()
    seen = Observation("done", exit_code=0, started=now - 600, ended=now, host="ws1")
    return reconcile(job, seen, now)._replace(progress=1.0, metrics={"loss": 0.21, "acc": 0.94})


def drafted(context, size):
    keys = {"sweep": {"seed": f"1..{size}"}} if size > 1 else {}
    command = from_command(["python", "train.py", "--epochs", "200", "--seed", "{seed}"])
    return prepare(context, Request(command, Overrides(keys)))


def main(count, state):
    disk.sync = lambda paths: None  # this is only the setting for a measurement
    context = Context()
    drafts = {size: drafted(context, size) for size in (1, SWEEP)}
    sweeps, first = count // (2 * SWEEP), context.store.reserve(count).start
    for size in [SWEEP, *[1] * SWEEP] * sweeps + [1] * (count - 2 * SWEEP * sweeps):
        named = [job._replace(name=f"job{first}x") for job in drafts[size].jobs]
        jobs = numbered(context, named, first, time.time())
        jobs = [finished(job) if state == "done" else job for job in jobs]
        context.store.add(jobs, drafts[size].environment)
        first += size
    table = Table(context.store)
    table.refresh()
    table.retire(table.finished_batches())  # as the runner would have
    context.close()


main(int(sys.argv[1]), sys.argv[2])
