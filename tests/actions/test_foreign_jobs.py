"""Jobs that plain sbatch or condor_submit made: naming, resuming, cloning and shortening them."""

import re

import pytest

from jobterm.backends.slurm.submissions import wrapped
from jobterm.core.job import Job
from jobterm.core.spec import Spec
from tests.backends.condor.end_to_end.account import condor_account
from tests.backends.condor.end_to_end.helpers import SHELL, THERE, listed, queue, submit
from tests.backends.slurm.end_to_end.helpers import REMOTE, connect, squeue
from tests.harness import until

account = pytest.fixture(condor_account)


@pytest.fixture
def laptop(account, relay, jobterm):
    connect(jobterm, account, relay)
    return jobterm


def test_a_wrap_is_resumed_by_its_name_and_only_once(laptop, account):
    code = 'echo "a  b" $SLURM_MEM_PER_NODE >>ran; [ $SLURM_MEM_PER_NODE -gt 60 ]'
    ref = "slurm:" + account.run(f"sbatch --parsable --wrap '{code}' -J old --mem 50M").strip()
    assert laptop("show", "old", "--script").stdout.endswith(f"\n{code}\n")
    laptop("wait", ref, code=1)
    assert "no parameters" in laptop("resume", "old", "--set", "lr=1", code=1).stderr
    laptop("resume", "old", "--memory", "80M", "--wait")
    again = laptop("resume", ref, *REMOTE, "--memory", "90M", code=1)
    assert f"{ref} went on as 1" in again.stderr and "nothing failed" in again.stderr
    assert account.run("cat ran") == "a  b 50\na  b 80\n" and laptop.states() == ["done"]


@pytest.mark.parametrize(
    ("line", "command", "others"),
    [
        ("sbatch -p gpu --wrap=python t.py --lr 1 -t 9", "python t.py --lr 1 -t 9", ["partition"]),
        ("sbatch --wrap python t.py -p 3 -p gpu -t 5", "python t.py -p 3", ["partition", "time"]),
        ("sbatch --wrap echo 'a  b'\nls -l --mem=4G", "echo 'a  b'\nls -l", ["mem"]),
    ],
)
def test_a_wrap_that_only_accounting_remembers(line, command, others):
    options = wrapped(line, "", Job(spec=Spec(time=300, slurm={"partition": "gpu"})))
    assert (options.pop("wrap"), list(options)) == (command, others)


def test_the_failed_processes_of_a_cluster_are_resumed_as_they_were_submitted(laptop, account):
    account.write("job.sh", '#!/bin/sh\necho "$1|$A" >>ran; [ -e mended ] || [ $2 = 1 ]\n')
    text = """executable = job.sh\nbatch_name = old\noutput = o.$(Process)\n+Lab = "a $b"
        arguments = "'$(word) ""$(DOLLAR)x' $(Process)"
        environment = "A='p $(Process)'"\nqueue 3\n"""
    account.write("old.sub", text)
    cluster = account.run("condor_submit -terse word=typed old.sub").partition(".")[0]
    assert laptop("show", f"condor:{cluster}.0", *REMOTE, "--script").stdout == text
    until(lambda: not queue(account, "ProcId"))
    account.run("touch mended; rm ran")
    assert len(laptop.json("resume", "old", "--memory", "300M", "--wait")) == 2
    assert sorted(account.run("cat ran").splitlines()) == ['typed "$x|p 0', 'typed "$x|p 2']
    asked = f"condor_history {account.name} -match 2 -af Lab RequestMemory"
    until(lambda: account.run(asked) == "a $b 300\n" * 2, lambda: account.run(asked))
    laptop("resume", f"condor:{cluster}", *REMOTE, code=1)
    assert laptop.states() == ["done"] * 2


def test_the_limit_of_a_running_slurm_job_is_shortened(laptop, account):
    key = account.run("sbatch --parsable -J nap -t 60 --wrap 'sleep 600'").strip()
    until(lambda: squeue(account, "State") == {key: ["RUNNING"]})
    until(lambda: "it has run for" in laptop("edit", "nap", "--time", "1s", code=None).stderr)
    laptop("edit", "nap", "--time", "1m")
    assert squeue(account, "TimeLimit") == {key: ["1:00"]}
    assert "only a waiting job" in laptop("edit", "nap", "--cpus", 2, code=1).stderr


def test_a_waiting_htcondor_job_gets_a_limit_beside_its_own_policy(laptop, account):
    text = f"{SHELL}arguments = \"-c 'sleep 600'\"\nperiodic_remove = ImageSize < 0\n"
    cluster = submit(account, f"{text}hold = true\nqueue\nhold = false\nqueue")
    waiting, running = f"condor:{cluster}.0", f"condor:{cluster}.1"
    laptop("edit", waiting, *REMOTE, "--time", "1h")
    laptop("edit", waiting, *REMOTE, "--time", "1s")
    policy = account.run(f"condor_q {cluster}.0 -af:r PeriodicRemove")
    assert policy.count("ImageSize < 0") == policy.count("JobtermTime") == 1
    laptop("release", waiting, *REMOTE)
    jobs = listed(laptop, lambda jobs: jobs[waiting]["state"] == "failed")
    assert jobs[waiting]["reason"].startswith("timeout")
    assert "keeps the limit" in laptop("edit", running, *REMOTE, "--time", "1h", code=1).stderr


def test_a_dag_is_launched_and_goes_on_from_its_rescue_file(laptop, account):
    fast = "DAGMAN_USER_LOG_SCAN_INTERVAL = 1\nDAGMAN_STARTUP_CYCLE_DETECT = false\n"
    laptop.write("fast.conf", fast)
    check = f"echo $(JOB) >>{account.home}/ran; [ $(JOB) = A ] || [ -e {account.home}/mended ]"
    laptop.write("node.sub", f"{SHELL}universe = local\narguments = \"-c '{check}'\"\nqueue")
    dag = "CONFIG fast.conf\nJOB A node.sub\nJOB B node.sub\nPARENT A CHILD B\n"
    laptop.write("flow.dag", dag)
    assert "a DAG's nodes" in laptop("launch", "flow.dag", "--memory", "1G", code=2).stderr
    laptop("launch", "flow.dag", "--wait", code=1)
    assert "Node B job proc" in laptop.log(1)
    assert not laptop.job(1)["metrics"]
    assert re.match(r"node B: exit code 1 in condor:\d", laptop.json("show", 1)["reason"])

    def table():
        return laptop("ls", *THERE, "--refresh").stdout.splitlines()[1:]

    [line] = until(lambda: [each for each in table() if "nodes: 1 done, 1 failed" in each], table)
    assert table() == [line] and line.split()[:3] == ["1", "failed", "flow.dag"]
    account.run("touch mended")
    laptop("resume", "flow.dag", "--wait")
    until(lambda: [each.endswith("  nodes: 2 done") for each in table()] == [True], table)
    assert account.run("cat ran").split() == ["A", "B", "B"]
    assert {job["batch"] for job in laptop.json("ls", "--all", *THERE) if not job["id"]} == {
        "flow.dag"
    }
