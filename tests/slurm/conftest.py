import pytest

from tests.slurm.accounts import Account
from tests.slurm.helpers import connect


@pytest.fixture
def account(cluster):
    account = Account(cluster)
    yield account
    account.close()


@pytest.fixture
def laptop(account, relay, jobterm):
    """jobterm, with the account as its default remote, reached through the relay."""
    connect(jobterm, account, relay)
    return jobterm
