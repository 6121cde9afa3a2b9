"""The same model, through the real engine and its shell, on a scheduler that a package adds.

The scheduler's processes are pretended. A kill can also come before or after any round trip.
"""

import os
import sys
import threading
from itertools import cycle
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import settings

from jobterm.backends.registry import open_backend
from jobterm.backends.transport.base import Unreachable
from jobterm.backends.transport.connect import open_transport
from jobterm.core import schedulers
from jobterm.core.job import Site
from jobterm.core.observation import Observation
from jobterm.runner.dispatch import Runner
from jobterm.runner.sites.poll import poll_site
from jobterm.runner.sites.status import SiteStatus
from tests import toy
from tests.guarantees import test_model
from tests.guarantees.world import CPUS, GPUS, Process, World

pytestmark = pytest.mark.slow
SITE = Site("", "toy")
# For each submission in turn, who does not hear its answer: Toy's client, jobterm, or neither one.
LOSSES = (None, "client", None, None, "connection", None, "both")


@pytest.fixture(autouse=True, scope="module")
def package():
    with patch.object(sys, "path", [str(toy.installed()), *sys.path]):
        schedulers._added.cache_clear()
        yield
    schedulers._added.cache_clear()


class Cluster(World):
    """Toy's server, and the connection to it. Jobs start as soon as the server can fit them."""

    remote = ""

    def __init__(self, context, on_start, stored):
        from jobterm_toy.server import Server

        super().__init__(context._replace(site=Site()), on_start)
        self.backend = open_backend(context._replace(transport=self))
        self.server = Server(os.environ["TOY_SOCKET"], CPUS, GPUS)
        self._answer, self.server.answer = self.server.answer, self.answer
        self.server.start, self.server.stop = self.start, self.stop
        self._transport, self._stored = open_transport("", ""), stored
        self._entries, self._faults, self._cut = {}, [], False
        self._editing, self._unsaved = None, set()
        self.losses = cycle(LOSSES)
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def run(self, script, **options):
        self._burn()
        self._pass_on_endings()
        result = self._transport.run(script, **options)
        if self._faults:
            raise self._faults[0]
        cut, self._cut = self._cut, False
        self._burn()
        if cut:
            raise Unreachable("The connection was cut.")
        return result

    def _pass_on_endings(self):
        with self.server.lock:
            for token, process in list(self.processes.items()):
                if process.end and (entry := self._entries.pop(token, None)):
                    self.server.end(entry, process.end.state, process.end.exit_code)

    def answer(self, cwd, verb, *words):
        # An edit is saved after the server has it: the job may start first, or a kill come between.
        self._editing = int(words[0]) if verb == "set" else None
        if self._editing and self._fuse is not None:
            self._unsaved.add(self._editing)
        said = self._answer(cwd, verb, *words)
        lost, self._editing = next(self.losses) if verb == "submit" else None, None
        self._cut |= lost in ("connection", "both")
        return "" if lost in ("client", "both") else said

    def start(self, entry):
        try:
            token = entry.command[-1]
            assert token not in self.processes, f"{token} was started twice"
            assert Path(entry.command[-2], f"jobs/{token}.sh").exists()
            [job] = [job for job in self._stored() if job.attempt.token == token]
            if entry.id in (self._editing, *self._unsaved):
                granted = {"cpus": entry.cpus, "gpus": entry.gpus, "lock": entry.lock}
                job = job._replace(spec=job.spec._replace(**granted))
            job = job.with_attempt(gpu_ids=entry.devices)
            self._on_start(job)
            self.processes[token], self._entries[token] = Process(job), entry
        except Exception as fault:  # this may be the server's thread
            self._faults.append(fault)

    def stop(self, entry):
        self.processes[entry.command[-1]].end = Observation("cancelled")
        self._pass_on_endings()


class Poller:
    """Stands in for a site's thread, so that polls come only when the model says."""

    def __init__(self, _context, site, *_):
        self.status, self.wanted = SiteStatus(site), True

    def update(self, _order, *, wanted):
        self.wanted = wanted

    def has_left(self):
        return not self.wanted


class PollingRunner(Runner):
    def cycle(self):
        """Poll only if the runner would, and go on until a poll changes nothing."""
        super().cycle()
        poller, context = self._pollers._pollers.get(SITE), self._context
        if not (poller and poller.wanted):
            return None
        problem = poll_site(context, SITE, force=True).problem
        assert problem in ("", "The connection was cut.")
        return 0.0 if problem or self.has_changes() else None


class SchedulerQueue(test_model.Queue):
    site = SITE

    def new_world(self, context):
        self.stack.enter_context(patch.dict(os.environ, toy.environment(f"{self.folder}/toy")))
        self.stack.enter_context(patch("jobterm.runner.pollers.Poller", Poller))
        world = Cluster(context, self.check_start, self.jobs)
        self.stack.callback(world.close)
        return world

    def new_runner(self):
        return PollingRunner(self.context(), wakeup=None)


TestSchedulerQueue = SchedulerQueue.TestCase
TestSchedulerQueue.settings = settings(
    test_model.TestQueue.settings, max_examples=int(os.environ.get("MODEL_EXAMPLES", 10))
)
