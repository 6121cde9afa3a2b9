"""An account of the benchmarks' own on the test bed."""

import shutil

from benchmarks.lab import Missing
from benchmarks.queues import Jobterm

HOST = "cluster"


def running_bed():
    try:
        from tests.testbed.fixtures import Cluster

        return Cluster()
    except (ImportError, AssertionError, OSError) as error:
        last = str(error).strip().rpartition("\n")[2]
        raise Missing(f"the test bed needs root on Debian and the dev extras ({last})") from None


class Login:
    def __init__(self, lab):
        self.cluster = running_bed()
        from tests.backends.condor.end_to_end.account import end_jobs
        from tests.backends.slurm.end_to_end.accounts import Account

        self._lab = lab
        self.account = Account(self.cluster)
        lab.cleanup.callback(self.account.close)
        lab.cleanup.callback(end_jobs, self.account)
        self._config = self.account.ssh_config(self.cluster.ssh_config, lab.room().path)

    def jobterm(self, config="", kind=Jobterm):
        jobterm = kind(self._lab, config=config)
        jobterm.room.env["JOBTERM_SSH_CONFIG"] = self._config
        return jobterm

    def room(self):
        """For a peer: in it, a plain `ssh cluster` reaches this account."""
        room = self._lab.room()
        room.command("ssh", f'exec {shutil.which("ssh")} -F {self._config} "$@"')
        return room
