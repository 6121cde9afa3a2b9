"""A pool whose schedd and machines cannot see jobterm's folder."""

import pytest

from tests.backends.condor.end_to_end.helpers import SHELL, queue
from tests.backends.condor.end_to_end.test_pools import add_setting
from tests.backends.slurm.end_to_end.helpers import ROOT
from tests.harness import until

STEPS = """
    order = "sequence"
    [[job]]
    command = "echo try {attempt}; mkdir -p out; echo made >out/a; [ {attempt} = 2 ]"
    outputs = ["out/"]
    retries = 1
    [[job]]
    command = "cat out/a"
"""


@pytest.fixture
def laptop(laptop, account, cluster):
    root = f"/hidden-from-pool/{account.name}"
    laptop.config.write_text(laptop.config.read_text().replace(ROOT, f"{root}/{ROOT}"))
    yield laptop
    cluster.root("rm", "-rf", root)


def test_doctor_finds_it_and_then_steps_retries_and_results_work(laptop, account):
    assert "spool = true" in laptop("doctor", "--remote", "cluster", code=1).stdout
    add_setting(laptop, "spool = true")
    laptop("wait", *laptop.launch(STEPS))
    assert [laptop.log(1, "--attempt", 1), laptop.log(1)] == ["try 1\n", "try 2\n"]
    assert laptop.log(2) == "made\n"
    until(lambda: not queue(account, "JobStatus"), lambda: queue(account, "JobStatus"))


def test_a_running_job_shows_its_log_and_a_submit_file_is_resumed_in_part(laptop, account):
    add_setting(laptop, "spool = true")
    job = laptop.sh("echo early; sleep 300")
    mended = f"[ $(Process) = 0 ] || [ -e {account.home}/mended ]"
    text = f"{SHELL}arguments = \"-c 'echo $(Process); {mended}'\"\noutput = o/$(Process)\nqueue 2"
    ids = laptop.launch(text, name="job.sub")
    until(lambda: laptop("logs", job, code=None).stdout == "early\n")
    laptop("cancel", job)
    laptop("wait", *ids, code=1)
    account.run("touch mended")
    laptop("resume", *ids, "--wait")
    assert [laptop.log(each) for each in ids] == ["0\n", "1\n"]
    assert laptop.states() == ["cancelled", "done", "done"]
    until(lambda: not queue(account, "JobStatus"), lambda: queue(account, "JobStatus"))
