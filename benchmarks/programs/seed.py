"""seed.py COUNT STATE: store that many `done` or `queued` jobs, half of them in sweeps of 50."""

import sys
import time

from jobterm.actions.context import Context
from jobterm.actions.launch.launch import Request, prepare
from jobterm.actions.launch.request import from_command
from jobterm.core.files.steps import Overrides
from jobterm.core.observation import Observation
from jobterm.core.reconcile import reconcile
from jobterm.core.store import disk
from jobterm.core.store.table import Table

SWEEP = 50


def finished(job):
    now = time.time()
    seen = Observation("done", exit_code=0, started=now - 600, ended=now, host="ws1")
    return reconcile(job, seen, now)._replace(progress=1.0, metrics={"loss": 0.21, "acc": 0.94})


def store_batch(context, size, state):
    keys = {"name": f"job{context.store.next_id()}x"}
    keys |= {"sweep": {"seed": f"1..{size}"}} if size > 1 else {}
    command = from_command(["python", "train.py", "--epochs", "200", "--seed", "{seed}"])
    prepared = prepare(context, Request(command, Overrides(keys)))
    context.store.reserve(size)
    jobs = [finished(job) if state == "done" else job for job in prepared.jobs]
    context.store.add(jobs, prepared.environment)


def main(count, state):
    disk.sync = lambda paths: None  # this is only the setting for a measurement
    context = Context()
    sweeps = count // (2 * SWEEP)
    for size in [SWEEP, *[1] * SWEEP] * sweeps + [1] * (count - 2 * SWEEP * sweeps):
        store_batch(context, size, state)
    table = Table(context.store)
    table.refresh()
    table.retire(table.finished_batches())  # as the runner would have
    context.close()


main(int(sys.argv[1]), sys.argv[2])
