"""The same jobs from a second machine."""

import re
from contextlib import closing

import pytest

from tests.backends.slurm.end_to_end.helpers import NEVER, blocked_on
from tests.harness import Jobterm, until
from tests.runner.sweeps.conftest import on_backend

pytestmark = pytest.mark.cluster

TRAIN = f"""
    [[job]]
    name = "train"
    command = '''
    echo "step 3/10 loss=0.{{seed}} id={{id}}"
    {blocked_on("on")}
    echo "step 5/10 loss=0.05"
    {blocked_on("go")}
    mkdir -p out && echo $JOBTERM_ID >out/{{id}}.txt
    [ {{seed}}{{attempt}} != 21 ]
    '''
    outputs = ["out"]
    sweep = {{ seed = [1, 2] }}
"""


@pytest.fixture
def second(jobterm, tmp_path):
    """Make another machine with the same config, and with a job of its own, so that ids differ."""
    with closing(Jobterm((folder := tmp_path / "second").mkdir() or folder)) as other:

        def make():
            other.env["JOBTERM_SSH_CONFIG"] = jobterm.env["JOBTERM_SSH_CONFIG"]
            other.sh("true", "--sweep", "n=1")
            other.config.write_text(jobterm.config.read_text().replace("root =", "# root ="))
            return other

        yield make


@pytest.fixture(params=["direct", "slurm", "condor"])
def first(request, jobterm):
    return on_backend(request, jobterm, request.param)


def test_adopted_jobs_go_on_here_and_the_first_machine_only_follows(first, second, account):
    first.launch(TRAIN)
    backend = first.reaches(1, "running")["backend"]
    other = second()
    other.write("queue.toml", TRAIN)

    def described():
        rows = other.json("ls", "--remote", "cluster", "--backend", backend)
        return next((row for row in rows if row["metrics"].get("loss") == 0.1), None)

    seen = until(described, lambda: other.json("ls", "--remote", "cluster"))
    assert (seen["id"], seen["name"], seen["params"]) == (None, "train", {"seed": "1"})
    assert seen["progress"] == 0.3 and "id=1" in other.log(seen["ref"])
    if backend == "direct":
        assert "has launched it" in other("cancel", seen["ref"], code=1).stderr
    assert "Would adopt queue (2 jobs, from " in other("adopt", "--dry-run").stderr
    adopted = other.json("adopt", "--remote", "cluster", seen["ref"])
    assert [(job["id"], job["params"]["seed"]) for job in adopted] == [(2, "1"), (3, "2")]
    assert "No other machine has live jobs" in other("adopt").stderr

    if backend == "direct":
        assert "adopted by" in first("ls", "--remote", "cluster", "--backend", backend).stdout
    assert "has adopted it" in first("cancel", 1, code=1).stderr
    account.run("touch on")
    until(lambda: first.job(1)["metrics"].get("loss") == 0.05, lambda: first.job(1))
    account.run("touch go")
    assert other.reaches(2)["state"] == "done" and other.reaches(3)["state"] == "failed"
    assert first.reaches(1)["state"] == "done" and first.reaches(2)["state"] == "failed"
    assert "has adopted it" in first("resume", 2, code=1).stderr
    assert "stay, as" in first("clean", 1, "--yes", "--force").stderr

    other("resume", 3)
    assert other.reaches(3)["state"] == "done" and other.job(3)["attempt"] == 2
    other("pull", "train")
    assert (other.read("out/1.txt"), other.read("out/2.txt")) == ("1\n", "2\n")
    assert [job["id"] for job in first.json("adopt", 2)] == [2]
    assert (first.job(2)["state"], first.job(2)["attempt"]) == ("done", 2)
    assert "has adopted it" in other("resume", 3, "--rerun", code=1).stderr


def test_an_order_given_before_the_first_machine_has_heard_changes_nothing(slurm, second):
    job = slurm.sh("true", *NEVER, "--name", "late")
    slurm("hold", job)
    slurm("tag", "mine", job)
    slurm("ls", "--refresh")
    slurm.kill_all()
    other = second()
    [adopted] = other.json("adopt", "late")
    assert (adopted["state"], adopted["tags"]) == ("held", ["mine"])
    assert re.search("has adopted (it|these jobs)", slurm("release", job, code=1).stderr)
    other("ls", "--refresh")
    assert other.job("late")["state"] == "held"
    assert "no record of 'lat'" in other("adopt", "lat", code=2).stderr


def test_another_machines_job_is_resumed_only_once_it_is_adopted(slurm, second):
    ref = f"slurm:{slurm.reaches(slurm.sh('[ {attempt} = 2 ]'), 'failed')['scheduler_id']}"
    other = second()
    assert f"adopt --remote cluster {ref}" in other("resume", ref, code=1).stderr
    [job] = other.json("adopt", ref)
    other("resume", job["id"], "--same-code", "--wait")


def test_a_batch_comes_with_those_it_waits_for_unless_they_are_elsewhere(slurm, second, account):
    earlier = slurm.sh(blocked_on("go"), "--name", "prepare")
    slurm.sh("true", "--name", "packed", "--after", earlier, "--pack", 1, "--sweep", "n=1")
    local = slurm.sh("sleep 600", "--remote", "local", "--backend", "direct")
    slurm.sh("true", "--name", "tied", "--after", local)
    slurm("ls", "--refresh")
    other = second()
    assert "tied waits for a job that is not there" in other("adopt", "tied", code=1).stderr
    assert [job["name"] for job in other.json("adopt", "packed")] == ["prepare", "packed"]
    other.waits_because("packed", "2 prepare")
    account.run("touch go")
    assert other.reaches("packed")["state"] == "done"
    assert account.run("sacct -X -n -o JobName%20").split() == ["prepare", "packed-worker"]


def test_the_login_node_adopts_a_laptops_jobs_and_resumes_them_without_the_project(slurm, account):
    account.install_jobterm()
    account.write(".config/jobterm/config.toml", "[local]\npoll = 1\n")
    slurm.launch(TRAIN)
    until(lambda: "loss=0.2" in account.run("bin/jobterm ls --backend slurm"))
    account.run("bin/jobterm adopt && touch on go")
    account.run("bin/jobterm wait train", check=False)
    until(lambda: slurm.states() == ["done", "failed"], slurm.jobs)
    account.run("bin/jobterm resume 2 --wait")
    assert "has adopted it" in slurm("resume", 2, code=1).stderr
    assert (slurm.job(2)["state"], slurm.job(2)["attempt"]) == ("done", 2)
