"""An empty queue, a dropped connection and a stopped schedd look different, and change no job."""

import pytest

from tests.backends.condor.end_to_end.helpers import NEVER, THERE, queue
from tests.backends.slurm.end_to_end.helpers import blocked_on, lines_of
from tests.harness import until


def complaint(laptop):
    """What `ls` says once a poll has failed."""
    return until(lambda: (done := laptop("ls", *THERE, code=None)).returncode and done.stderr)


def test_an_empty_queue_is_no_error_and_a_dropped_connection_is(laptop, account, relay):
    assert laptop.json("ls", *THERE) == []
    running, waiting = laptop.sh(blocked_on("go")), laptop.sh("true", *NEVER)
    laptop.reaches(running, "running")
    relay.cut()
    assert "schedd" not in complaint(laptop)
    assert "The cancel is saved" in laptop("cancel", waiting).stderr
    assert laptop.states() == ["running", "queued"]
    account.run("touch go")
    relay.restore()
    until(lambda: laptop.states() == ["done", "cancelled"], laptop.jobs)


@pytest.mark.parametrize("backend", ["slurm", "condor"])
def test_a_release_does_not_start_a_job_whose_cancel_is_saved(laptop, account, relay, backend):
    flags = ("--backend", backend, "--hold", "--sweep", "n=1,2", "--shell")
    laptop("run", *flags, "--", "echo {n} >>~/ran")
    relay.cut()
    assert "The cancel is saved" in laptop("cancel", 2).stderr
    laptop.kill_all()  # or the runner could deliver it first
    relay.restore()
    laptop("release", 1, 2, code=None)
    until(lambda: laptop.states() == ["done", "cancelled"], laptop.jobs)
    assert lines_of(account, "ran") == ["1"]


@pytest.mark.disruptive
def test_a_batch_outlives_its_schedd(laptop, account, cluster):
    laptop.launch(f"""
        [[job]]
        command = "echo first >>~/ran; {blocked_on("go")}"
        [[job]]
        command = "echo second >>~/ran"
    """)
    laptop.reaches(1, "running")
    cluster.root("condor_off", "-fast", "-daemon", "schedd")
    try:
        assert "schedd: it is stopped or too busy" in complaint(laptop)
        late = laptop.sh("echo late >>~/late")
        assert laptop.states() == ["running", "queued", "queued"]
        account.run("touch go")
    finally:
        cluster.root("condor_on", "-daemon", "schedd")
        until(lambda: "Total" in account.run("condor_q", check=False))
    laptop("wait", 1, 2, late)
    assert lines_of(account, "ran late") == ["first", "second", "late"]
    until(lambda: not queue(account, "JobStatus"))
