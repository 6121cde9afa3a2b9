"""A value that only one point of a sweep has is checked like any other."""

import pytest

from tests.backends.condor.end_to_end.account import condor_account
from tests.backends.slurm.end_to_end.helpers import REMOTE

account = pytest.fixture(condor_account)
LINE_BREAK = """
    [[job]]
    command = "true"
    condor = { rank = "{v}" }
    sweep = { v = ["1\\nrequest_cpus = 2", "2"] }
"""


@pytest.fixture
def laptop(account, relay, jobterm):
    jobterm.use_cluster(account.ssh_config(relay.ssh_config, jobterm.home.parent))
    return jobterm


def test_a_line_break_in_the_first_of_two_values_is_refused(laptop):
    laptop.write("queue.toml", LINE_BREAK)
    said = laptop("launch", "queue.toml", *REMOTE, "--backend", "condor", code=2).stderr
    assert "`rank` in `condor` holds a line break" in said
    assert laptop.jobs() == []


def test_send_refuses_that_point_and_takes_the_other(laptop):
    bad, good = laptop.launch(LINE_BREAK, "--hold")
    said = laptop("send", bad, good, *REMOTE, "--backend", "condor", code=1).stderr
    assert "holds a line break" in said
    assert [job["backend"] for job in laptop.jobs()] == ["direct", "condor"]
