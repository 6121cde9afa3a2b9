import pytest

from tests.backends.condor.end_to_end.account import condor_account
from tests.backends.slurm.end_to_end.helpers import connect

account = pytest.fixture(condor_account)


@pytest.fixture
def laptop(account, relay, jobterm):
    """jobterm, with HTCondor in the account as its default, reached through the relay."""
    connect(jobterm, account, relay)
    settings = jobterm.config.read_text().replace("[defaults]", '[defaults]\nbackend = "condor"')
    jobterm.config.write_text(settings)
    return jobterm
