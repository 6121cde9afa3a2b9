import pytest

from tests.backends.hosts.end_to_end.lab import Lab

# Each plain host has two GPUs. Jobs wait for ever in the partition `closed`, until they are moved.
CONFIG = """
[pool.lab]
remotes = ["local", "a", "b", "c"]

[remote.a]
poll = 0.3
backend = "direct"
defaults = {{ env = {{ MEMBER = "a" }} }}

[remote.b]
poll = 0.3
backend = "direct"
defaults = {{ env = {{ MEMBER = "b" }} }}

[remote.c]
poll = 0.5
backend = "slurm"
defaults = {{ env = {{ MEMBER = "c" }}, slurm = {{ partition = "{partition}" }} }}
"""


@pytest.fixture(scope="session")
def machines(cluster, tmp_path_factory):
    lab = Lab(cluster, tmp_path_factory.mktemp("lab"), ("a", "b", "c"))
    yield lab
    lab.close()


@pytest.fixture
def lab(machines, jobterm):
    jobterm.env["JOBTERM_SSH_CONFIG"] = str(machines.ssh_config)
    jobterm.configure(CONFIG.format(partition="closed"))
    yield machines
    for host in machines.hosts.values():
        host.relay.restore()
