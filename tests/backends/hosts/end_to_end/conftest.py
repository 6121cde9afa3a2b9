import pytest

from tests.backends.hosts.end_to_end.lab import Lab


@pytest.fixture(scope="module")
def hosts(cluster, tmp_path_factory):
    lab = Lab(cluster, tmp_path_factory.mktemp("lab"))
    yield lab
    lab.close()


@pytest.fixture
def lab(hosts, jobterm):
    """`a` and `b` are plain hosts, unless --backend names a scheduler."""
    jobterm.use_cluster(hosts.ssh_config, "a", "b", poll=0.3, more='backend = "direct"')
    yield hosts
    for host in hosts.hosts.values():
        host.relay.restore()
