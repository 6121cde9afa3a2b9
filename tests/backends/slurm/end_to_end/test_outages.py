"""Failures and limits of the whole cluster."""

from contextlib import contextmanager

import pytest

from tests.backends.slurm.end_to_end.helpers import lines_of, skip_requeue_pause, squeue
from tests.harness import ENDED, until

pytestmark = pytest.mark.disruptive
CONFIG = "/etc/slurm/slurm.conf"


@contextmanager
def configured(cluster, edit):
    try:
        cluster.root("sh", "-ec", f"cp {CONFIG} {CONFIG}.usual\n{edit}\nscontrol reconfigure")
        yield
    finally:
        cluster.root("sh", "-ec", f"mv {CONFIG}.usual {CONFIG}; scontrol reconfigure")


def test_a_node_fails(laptop, account, cluster):
    laptop.launch("""
        order = "any"
        [[job]]
        command = "sleep 200"
        slurm = { nodelist = "node2", no-requeue = true }
        [[job]]
        command = "[ {attempt} = 2 ] || { touch ~/up; sleep 200; }"
        auto_resume = 1
        slurm = { nodelist = "node2" }
    """)
    laptop.reaches(1, "running")
    until(lambda: "up" in account.run("ls").split())
    try:
        cluster.root("scontrol", "update", "NodeName=node2", "State=DOWN", "Reason=test")
    finally:
        cluster.root("scontrol", "update", "NodeName=node2", "State=RESUME", check=False)
    assert laptop.reaches(1)["reason"] == "its node failed"
    until(lambda: skip_requeue_pause(account) or laptop.job(2)["state"] == "done")
    attempts = laptop.json("show", 2)["attempts"]
    assert [each["reason"] for each in attempts] == ["its node failed", None]


def test_a_sweep_is_split_at_the_sites_array_limit(laptop, account, cluster):
    with configured(cluster, f"sed -i 's/^SchedulerParameters=/&max_array_tasks=3,/' {CONFIG}"):
        laptop("run", "--sweep", "n=1..7", "--shell", "--", "echo {n} >> ~/ran")
    assert len({job["scheduler_id"].partition("_")[0] for job in laptop.jobs()}) == 3
    laptop("wait", "1-7")
    assert sorted(lines_of(account, "ran")) == list("1234567")


def test_ranks_that_leave_in_the_grace_time_of_a_preemption_are_resumed(laptop, account, cluster):
    site = "PreemptType=preempt/partition_prio\nPreemptMode=CANCEL\n"
    site += "PartitionName=spare Nodes=ALL PriorityTier=0 GraceTime=600\n"
    with configured(cluster, f"cat >>{CONFIG} <<E\n{site}E"):
        laptop.launch("""
            [[job]]
            command = "[ {attempt} = 2 ] || { trap 'exit 0' TERM; echo up; sleep 200; }"
            nodes = 2
            auto_resume = 1
            slurm = { partition = "spare" }
        """)
        until(lambda: laptop("logs", 1, code=None).stdout)
        account.run("sbatch --nodes=2 --exclusive --wrap true")
        until(lambda: skip_requeue_pause(account) or laptop.job(1)["state"] in ENDED)
    attempts = laptop.json("show", 1)["attempts"]
    assert [each["reason"] for each in attempts] == ["preempted by a job of higher priority", None]


def test_a_preempted_job_saves_and_goes_on_from_its_checkpoint(laptop, account, cluster):
    site = "PreemptType=preempt/partition_prio\nPreemptMode=REQUEUE\n"
    site += "PartitionName=spare Nodes=ALL PriorityTier=0\n"
    # Slurm can signal a child before its parent, so the job must outlive its `sleep`.
    code = "cd {run_dir}; trap 'echo 7 >step; exit 0' TERM; echo up; while :; do sleep 1; done"
    with configured(cluster, f"cat >>{CONFIG} <<E\n{site}E"):
        laptop.launch(f"""
            [[job]]
            command = "[ -z \\"$FROM\\" ] || exec cat \\"$FROM\\"; {code}"
            partition = "spare"
            gpus = 2
            gpu_type = "v100"
            checkpoint = "{{run_dir}}/step"
            resume_env = {{ FROM = "{{checkpoint}}" }}
        """)
        until(lambda: laptop("logs", 1, code=None).stdout)
        account.run("sbatch --gres=gpu:v100:2 --wrap true")
        until(lambda: skip_requeue_pause(account) or laptop.job(1)["state"] in ENDED)
    attempts = laptop.json("show", 1)["attempts"]
    assert [each["reason"] for each in attempts] == ["preempted by a job of higher priority", None]
    assert laptop.log(1) == "7\n"


def test_partitions_of_whole_nodes_and_of_two_minutes(laptop, account, cluster):
    site = "PartitionName=whole Nodes=ALL OverSubscribe=EXCLUSIVE\n"
    site += "PartitionName=brief Nodes=ALL MaxTime=2\n"
    waiting = ("-p", "whole", "--wait-for", f"file={account.home}/go")

    def wait_jobs():
        rows = squeue(account, "Name", "Partition", "State", "RestartCnt").values()
        return [row[1:] for row in rows if row[0] == "jobterm-wait"]

    with configured(cluster, f"cat >>{CONFIG} <<E\n{site}E"):
        laptop.sh("true", "-p", "brief", "--time", "2m", "--warn", "USR1@30s", "--wait")
        account.wrap("sbatch", 'SBATCH_PARTITION=whole real "$@"')  # no partition shares nodes
        laptop.sh("true", *waiting)
        until(lambda: wait_jobs() == [["whole", "PENDING", "1"]], wait_jobs)
        account.run("rm bin/sbatch")
        laptop.sh("true", *waiting)
        assert sorted(row[0] for row in wait_jobs()) == ["cpu", "whole"]
        account.run("touch go")
        until(lambda: skip_requeue_pause(account) or laptop.states() == ["done"] * 3)
