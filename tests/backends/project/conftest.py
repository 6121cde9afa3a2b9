import pytest

from jobterm.backends.transport.connect import open_transport
from tests.backends.project.helpers import Machine


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "my 'project'"
    folder.mkdir()
    return folder


@pytest.fixture
def here(tmp_path):
    return Machine(open_transport("", ""), str(tmp_path / "state folder"))


@pytest.fixture
def there(relay, remote_folder, monkeypatch):
    monkeypatch.setenv("JOBTERM_SSH_CONFIG", relay.ssh_config)
    transport = open_transport("cluster", "cluster", kind="asyncssh")
    yield Machine(transport, f"{remote_folder}/it's $here")
    transport.close()


@pytest.fixture(params=["here", pytest.param("there", marks=pytest.mark.cluster)])
def machine(request):
    return request.getfixturevalue(request.param)
