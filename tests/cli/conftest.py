import pytest


@pytest.fixture
def jobterm(jobterm):
    """Here a command's own start and exit are part of what is tested."""
    jobterm.may_fork = False
    return jobterm
