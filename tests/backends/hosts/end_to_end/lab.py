"""Plain hosts: throw-away accounts behind the test bed's sshd, each with its own home, stand-in
GPUs, claims, and a relay that can cut it off."""

from pathlib import Path

from tests.backends.slurm.end_to_end.accounts import Account
from tests.testbed.relay import Relay


class Host(Account):
    def __init__(self, cluster, alias, folder):
        super().__init__(cluster)
        self.alias = alias
        (folder / alias).mkdir()
        self.relay = Relay(cluster, folder / alias)
        self._known_hosts = folder / alias / "known_hosts"
        self.write("bin/nvidia-smi", Path(__file__).with_name("nvidia-smi").read_text())
        self.run("mkdir gpu; echo 'export JOBTERM_CLAIMS=$HOME/claims' >>.profile")

    @property
    def ssh_entry(self):
        return f"""Host {self.alias}
  HostName 127.0.0.1
  Port {self.relay.port}
  User {self.name}
  IdentityFile {self._cluster.key}
  IdentitiesOnly yes
  UserKnownHostsFile {self._known_hosts}
"""

    def processes(self, pattern):
        return self._cluster.root("pgrep", "-u", self.name, "-f", pattern, check=False).split()

    def claims(self):
        return self.run("ls claims", check=False).split()

    def _kill_everything(self):
        """Of this account, which only its test uses."""
        if pids := self.processes("."):
            self._cluster.root("kill", "-STOP", *pids, check=False)
            self._cluster.root("kill", "-KILL", *pids, *self.processes("."), check=False)

    def reboot(self):
        """The bed shares one kernel, so the records get the other boot id, and not the host."""
        self._kill_everything()
        self.run("find . -name status -exec sed -i s/^boot=./boot=x/ {} +; rm -rf claims")

    def close(self):
        self.relay.close()
        self._kill_everything()
        super().close()


class Lab:
    def __init__(self, cluster, folder, aliases=("a", "b")):
        self.hosts = {alias: Host(cluster, alias, folder) for alias in aliases}
        self.ssh_config = folder / "ssh_config"
        entries = [host.ssh_entry for host in self.hosts.values()]
        self.ssh_config.write_text("".join([*entries, Path(cluster.ssh_config).read_text()]))

    def __getitem__(self, alias):
        return self.hosts[alias]

    def close(self):
        for host in self.hosts.values():
            host.close()
