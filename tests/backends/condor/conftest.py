import pytest

from tests.backends.condor.driver import Driver
from tests.backends.condor.end_to_end.account import condor_account

account = pytest.fixture(scope="module")(condor_account)


@pytest.fixture
def driver(account, relay, tmp_path, monkeypatch):
    monkeypatch.setenv("JOBTERM_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("JOBTERM_SSH_CONFIG", account.ssh_config(relay.ssh_config, tmp_path))
    driver = Driver(account, tmp_path)
    yield driver
    driver.transport.close()
    account.run("rm -f bin/condor_*; condor_rm -all", check=False)
