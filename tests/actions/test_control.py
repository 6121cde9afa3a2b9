import pytest

from jobterm.core.job import Destination
from tests.guarantees.conftest import disk, state_disk
from tests.guarantees.helpers import running_job, runs_of
from tests.harness import is_alive, until

__all__ = ["disk", "state_disk"]

STOPPED = """
    on_failure = "stop"
    [[job]]
    command = "false"
    [[job]]
    command = "true"
"""


def test_a_job_after_a_stopped_one_is_released_only_along_with_it(jobterm):
    _, stopped = jobterm.launch(STOPPED, "--wait", code=1)
    follower = jobterm.sh("true", "--after", stopped)
    assert "waits for 1 false, which is failed" in jobterm("release", follower, code=1).stderr
    assert jobterm.states() == ["failed", "held", "held"]
    jobterm("release", stopped, follower)
    jobterm("wait", stopped, follower)


@pytest.mark.parametrize("argv", [["release"], ["hold"], ["edit", "--cpus", 2]])
def test_a_job_that_is_being_sent_is_not_changed(jobterm, context, argv):
    job_id = jobterm.sh("true", "--hold")
    saved = context.store.update([job_id], lambda job: job._replace(sending=Destination("cluster")))
    assert "being sent to another machine" in jobterm(*argv, job_id, code=1).stderr
    assert [context.store.get(job_id)] == saved


@pytest.mark.cluster
def test_a_running_job_is_cancelled_on_a_full_disk(state_disk, jobterm):
    job_id = running_job(jobterm, "--retries", 1, "--setup", "trap 'exit 0' TERM")
    state_disk.fill()
    jobterm("cancel", job_id)
    until(lambda: not is_alive(int(jobterm.read("go.ran"))))
    state_disk.empty()
    assert jobterm.reaches(job_id)["state"] == "cancelled"
    assert runs_of(jobterm, "go") == 1


@pytest.mark.cluster
def test_a_cancel_that_cannot_be_saved_sends_no_signal(state_disk, jobterm):
    job_id = running_job(jobterm)
    state_disk.protect()
    assert "jobterm signal KILL" in jobterm("cancel", job_id, code=1).stderr
    state_disk.unprotect()
    jobterm.write("go")
    jobterm("wait", job_id)
