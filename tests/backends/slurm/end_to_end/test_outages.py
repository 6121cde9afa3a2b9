"""Failures and limits of the whole cluster."""

import pytest

from tests.backends.slurm.end_to_end.helpers import lines_of, skip_requeue_pause
from tests.harness import until

pytestmark = pytest.mark.disruptive
CONFIG = "/etc/slurm/slurm.conf"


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
    cluster.root("sed", "-i", "s/^SchedulerParameters=/&max_array_tasks=3,/", CONFIG)
    try:
        cluster.root("scontrol", "reconfigure")
        laptop("run", "--sweep", "n=1..7", "--shell", "--", "echo {n} >> ~/ran")
    finally:
        cluster.root("sed", "-i", "s/max_array_tasks=3,//", CONFIG)
        cluster.root("scontrol", "reconfigure")
    assert len({job["scheduler_id"].partition("_")[0] for job in laptop.jobs()}) == 3
    laptop("wait", "1-7")
    assert sorted(lines_of(account, "ran")) == list("1234567")
