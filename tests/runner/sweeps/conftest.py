import pytest

from tests.backends.condor.end_to_end.account import condor_account
from tests.backends.slurm.end_to_end.helpers import connect

account = pytest.fixture(condor_account)


def on_backend(request, jobterm, backend):
    if backend != "here":
        connect(jobterm, request.getfixturevalue("account"), request.getfixturevalue("relay"))
        text = jobterm.config.read_text()
        jobterm.config.write_text(text.replace("[defaults]", f'[defaults]\nbackend = "{backend}"'))
    return jobterm


def _marked(*backends):
    return [pytest.param(each, marks=pytest.mark.cluster) for each in backends]


@pytest.fixture(params=["here", *_marked("direct", "slurm", "condor")])
def anywhere(request, jobterm):
    return on_backend(request, jobterm, request.param)


@pytest.fixture(params=_marked("slurm", "condor"))
def scheduler(request, jobterm):
    return on_backend(request, jobterm, request.param)


@pytest.fixture(params=_marked("slurm"))
def slurm(request, jobterm):
    return on_backend(request, jobterm, request.param)


@pytest.fixture(params=_marked("condor"))
def condor(request, jobterm):
    return on_backend(request, jobterm, request.param)
