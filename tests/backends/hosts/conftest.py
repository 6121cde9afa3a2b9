import itertools

import pytest

from jobterm.backends.base import BackendContext, Submission
from jobterm.backends.hosts.backend import HostBackend
from jobterm.backends.transport.connect import open_transport
from jobterm.core.config import Config, LocalSettings
from jobterm.core.job import ENDED, Attempt, Job, Place, Site
from jobterm.core.reconcile import reconcile
from jobterm.core.resolve import rank_logs
from jobterm.core.spans import Span
from jobterm.core.spec import Spec
from jobterm.core.transitions import new_token
from tests.backends.hosts.end_to_end.lab import Lab
from tests.harness import until


class Rig:
    """Backends on a lab's hosts, driven as the runner drives them."""

    def __init__(self, lab):
        self.lab, self._ids = lab, itertools.count(1)
        self.transports = {name: open_transport(name, name) for name in lab.hosts}
        self.backend = self.backend_of("a")

    def backend_of(self, host, state="/state"):
        config, reach = Config(local=LocalSettings(grace=1)), self.transports.__getitem__
        return HostBackend(BackendContext(Site(host), reach(host), config, state, reach))

    def job(self, command, gpus=(), **keys):
        homes = tuple(self.lab[name].home for name in keys.get("hosts", "a"))
        roots, number = tuple(f"{home}/job term's" for home in homes), next(self._ids)
        return Job(
            id=number,
            state="running",
            remote="a",
            run_dir=f"{roots[0]}/runs/{number}",
            spec=Spec(command, remote_dir="~", gpus=len(gpus), **keys),
            place=Place("", "", homes[0], root=roots[0], home=homes[0], roots=roots, homes=homes),
            attempts=(
                Attempt(token=new_token(), submit_attempted=True, gpu_ids=gpus, started=1.0),
            ),
        )

    def start(self, *jobs, environment=None):
        seen = self.backend.submit(Submission(jobs, environments={0: environment or {}}))
        return [reconcile(job, seen[job.id], 0) for job in jobs]

    def seen(self, job):
        return self.backend.observe([job]).seen[job.id]

    def ending(self, job):
        return until(lambda: (seen := self.seen(job)).state in ENDED and seen)

    def log(self, job, rank=0):
        site, path = rank_logs(job)[rank]
        [chunk] = self.backend_of(site.remote).read_log([Span(path, 0, 1 << 16)])
        return chunk.data.decode() if chunk else ""

    def saying(self, job, text, rank=0):
        until(lambda: self.seen(job) and text in self.log(job, rank))
        return job


@pytest.fixture(scope="module")
def rig(cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    lab = Lab(cluster, folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JOBTERM_SSH_CONFIG", str(lab.ssh_config))
        patch.setenv("JOBTERM_HOME", str(folder / "state"))
        rig = Rig(lab)
        yield rig
        for transport in rig.transports.values():
            transport.close()
    lab.close()
