import pytest

from tests.condor.account import condor_account
from tests.slurm.helpers import connect

account = pytest.fixture(condor_account)


@pytest.fixture
def laptop(account, relay, jobterm):
    """jobterm, with HTCondor in the account as its default, reached through the relay."""
    connect(jobterm, account, relay)
    settings = jobterm.config.read_text().replace("[defaults]", '[defaults]\nbackend = "condor"')
    jobterm.config.write_text(settings)
    return jobterm
