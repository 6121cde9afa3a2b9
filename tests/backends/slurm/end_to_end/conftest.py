import pytest

from tests.backends.slurm.end_to_end.accounts import Account
from tests.backends.slurm.end_to_end.helpers import connect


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
