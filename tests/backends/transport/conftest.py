from pathlib import Path

import pytest

from jobterm.backends.transport.connect import logout, open_transport
from tests.backends.transport.helpers import OddServer


class Ssh:
    """One test's own SSH config, known_hosts and shared logins."""

    def __init__(self, folder):
        self.config, self.known_hosts = folder / "ssh_config", folder / "known hosts"
        self.config.write_text("")
        self._opened = []

    def prepend(self, *lines):
        """Options for every host. In an SSH config, the first value wins."""
        self.config.write_text("\n".join(["Host *", *lines, self.config.read_text()]))

    def replace(self, old, new):
        self.config.write_text(self.config.read_text().replace(str(old), str(new)))

    def open(self, host, kind="auto", prompter=None):
        self._opened.append(open_transport(host, host, kind=kind, prompter=prompter))
        return self._opened[-1]

    def close(self):
        for transport in self._opened:
            transport.close()
            logout(transport.remote, transport.remote)


@pytest.fixture
def blank_ssh(tmp_path, monkeypatch):
    ssh = Ssh(tmp_path)
    monkeypatch.setenv("JOBTERM_SSH_CONFIG", str(ssh.config))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    yield ssh
    ssh.close()


@pytest.fixture
def ssh(blank_ssh, cluster, relay):
    """The test bed's hosts, through the relay."""
    blank_ssh.config.write_text(Path(relay.ssh_config).read_text())
    blank_ssh.known_hosts.write_text(f"[127.0.0.1]:{relay.port} {cluster.host_key}\n")
    blank_ssh.prepend(f'UserKnownHostsFile "{blank_ssh.known_hosts}"')
    return blank_ssh


@pytest.fixture
def odd_server(blank_ssh, tmp_path):
    """Starts an OddServer as the host `odd`."""
    servers = []

    def start(**habits):
        servers.append(server := OddServer(tmp_path, **habits))
        key = server.key.export_public_key().decode()
        blank_ssh.known_hosts.write_text(f"[127.0.0.1]:{server.port} {key}")
        blank_ssh.prepend(
            "HostName 127.0.0.1",
            f"Port {server.port}",
            "PubkeyAuthentication no",
            "IdentityFile none",
            f'UserKnownHostsFile "{blank_ssh.known_hosts}"',
        )
        return server

    yield start
    for server in servers:
        server.close()


@pytest.fixture(params=["asyncssh", "openssh"])
def kind(request):
    return request.param
