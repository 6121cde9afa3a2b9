"""The backend on the real pool, with no store and no runner."""

import time

from jobterm.backends.base import BackendContext, Submission
from jobterm.backends.registry import open_backend
from jobterm.backends.transport.connect import open_transport
from jobterm.core.config import Config
from jobterm.core.job import LIVE, Attempt, Job, Place, Site
from jobterm.core.reconcile import reconcile
from jobterm.core.resolve import log_path
from jobterm.core.spans import Span
from jobterm.core.spec import Spec
from jobterm.core.transitions import new_token


class Counting:
    def __init__(self, transport):
        self._transport, self.remote, self.close = transport, transport.remote, transport.close
        self.scripts = []

    def run(self, script, **options):
        self.scripts.append(script)
        return self._transport.run(script, **options)


class Driver:
    def __init__(self, account, folder):
        self.transport = Counting(open_transport("cluster", "cluster"))
        context = BackendContext(Site("cluster", "condor"), self.transport, Config(), str(folder))
        self.backend = open_backend(context)
        self.folder = f"{account.home}/{folder.name} 'odd' $x"
        account.write(f"{self.folder}/.keep", "")
        self._place = Place(
            self.folder, source_dir=self.folder, root=self.folder, home=account.home
        )
        self._created = time.time()
        self.jobs = {}

    def add(self, job=None, **spec):
        number = len(self.jobs) + 1
        self.jobs[number] = Job(
            id=number,
            name="test",
            remote="cluster",
            backend="condor",
            **{"batch_id": 1, "queue_order": number, "created": self._created, **(job or {})},
            run_dir=f"{self.folder}/runs/{number}",
            spec=Spec(**spec),
            place=self._place,
            attempts=(Attempt(token=new_token(), submit_attempted=True),),
        )
        return number

    def submit(self):
        unsent = [job for job in self.live() if not job.attempt.scheduler_id]
        self._fold(self.backend.submit(Submission(unsent, list(self.jobs.values()))))

    def poll(self):
        poll = self.backend.observe(self.live())
        self._fold(poll.seen)
        return poll

    def live(self):
        return [job for job in self.jobs.values() if job.state in LIVE]

    def until(self, condition):
        while not condition():
            time.sleep(0.5)
            self.poll()

    def finish(self):
        self.until(lambda: not self.live())

    def log(self, number):
        (chunk,) = self.backend.read_log([Span(log_path(self.jobs[number]), 0, 1 << 20)])
        return chunk.data

    def _fold(self, seen):
        for number, one in seen.items():
            self.jobs[number] = reconcile(self.jobs[number], one, time.time())
