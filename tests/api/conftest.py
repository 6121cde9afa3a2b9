import pytest

from jobterm.api.client import usual_client


@pytest.fixture(autouse=True)
def in_the_project(jobterm, monkeypatch):
    """This process has the state, config and folder of the test's commands."""
    for name, value in jobterm.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(jobterm.project)
    yield
    usual_client().close()
