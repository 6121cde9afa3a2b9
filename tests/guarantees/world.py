"""A machine whose processes are only pretended, so that a model test decides when each ends."""

import os
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from unittest.mock import patch

from jobterm.backends.base import Poll
from jobterm.backends.direct.backend import DirectBackend
from jobterm.core.job import Job
from jobterm.core.machine import Gpu, Machine
from jobterm.core.observation import Observation
from jobterm.core.store import disk

CPUS, GPUS = 2, 2


class Killed(BaseException):
    """As with SIGKILL, no handler of errors gets to tidy up."""


@dataclass
class Process:
    job: Job
    end: Observation | None = None


class World(DirectBackend):
    def __init__(self, context, on_start):
        super().__init__(context)
        self.backend = self
        self.processes = {}  # by token, in the order of their starts
        self._on_start = on_start
        self._fuse = None

    @property
    def running(self):
        return [each for each in self.processes.values() if each.end is None]

    def last_end(self, job_id):
        ends = [each.end for each in self.processes.values() if each.job.id == job_id]
        return ends[-1] if ends else None

    def submit(self, submission):
        for job in submission.jobs:
            self._burn()
            assert job.attempt.token not in self.processes, f"job {job.id} was started twice"
            self._on_start(job)
            self.processes[job.attempt.token] = Process(job)
        return {job.id: Observation("running", handle={"pid": "1"}) for job in submission.jobs}

    def observe(self, jobs):
        def seen(process):
            return process.end or Observation("running") if process else Observation("queued")

        return Poll({job.id: seen(self.processes.get(job.attempt.token)) for job in jobs})

    def control(self, jobs, control):
        for job in jobs:
            process = self.processes[job.attempt.token]
            process.end = process.end or Observation("cancelled", exit_code=143)
        return {}

    def capacity(self, patience=0):
        gpus = tuple(Gpu(number, "card", memory_total=1024) for number in range(GPUS))
        return Machine("here", CPUS, gpus=gpus, has_driver=True, seen=1)

    def _burn(self):
        if self._fuse is not None:
            self._fuse -= 1
            if self._fuse < 0:
                raise Killed

    @contextmanager
    def killing_after(self, steps):
        """Lets that many writes, renames and starts happen. A write that is hit is cut in half."""

        def write(path, data, *, real=disk.write, **how):
            real(path, data[: len(data) // 2] if self._fuse == 0 else data, **how)
            self._burn()

        def rename(source, target, *, real=os.replace):
            self._burn()
            real(source, target)

        self._fuse = steps
        with ExitStack() as stack:
            stack.callback(setattr, self, "_fuse", None)
            stack.enter_context(patch.object(disk, "write", write))
            stack.enter_context(patch.multiple(os, replace=rename, rename=rename))
            yield
