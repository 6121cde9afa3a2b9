"""The cluster at a glance, and jobs that plain sbatch made."""

from jobterm.actions.view.cluster import tables
from jobterm.backends.slurm.overview import parse_overview
from tests.backends.slurm.end_to_end.helpers import REMOTE, listed, squeue
from tests.harness import until

ARRAY = """#!/bin/sh
#SBATCH --array=1-4
echo $SLURM_ARRAY_TASK_ID $1 $SLURM_MEM_PER_NODE >>ran
[ $SLURM_MEM_PER_NODE -gt 60 ] || [ $((SLURM_ARRAY_TASK_ID % 2)) = 1 ]
"""


def test_a_cluster_shows_its_nodes_and_everyones_jobs(scheduler, account):
    me = account.run("id -un").strip()
    backend = scheduler.job(scheduler.sh("sleep 600", "--name", "nap"))["backend"]
    scheduler.reaches(1, "running")
    found = scheduler.json("cluster", "--backend", backend)
    assert list(found) == ["partitions", "nodes", "accounts", "reservations", "users"]
    assert all(each["name"] for objects in found.values() for each in objects)
    assert next(user for user in found["users"] if user["name"] == me)["running"] == 1
    assert all(node["cpus_total"] for node in found["nodes"])
    assert "FREE CPUS" in scheduler("cluster").stdout
    flags = (*REMOTE, "--backend", backend, "--all-users")
    [own] = [job for job in scheduler.json("ls", *flags) if job["user"] == me]
    assert own["state"] == "running" and own["host"]
    assert me in scheduler("ls", *flags).stdout


def test_what_waits_for_a_partition_is_counted(slurm):
    slurm("run", "--partition", "closed", "--gpus", 1, "--sweep", "n=1..3", "--", "echo", "{n}")
    partitions = {each["name"]: each for each in slurm.json("cluster")["partitions"]}
    closed = partitions["closed"]
    assert closed["jobs_waiting"] >= 3 and sum(closed["gpus_waiting"].values()) >= 3
    assert not any(closed["gpus_free"].values()) and any(closed["gpus_total"].values())
    assert (partitions["cpu"]["default"], partitions["gpu"]["time_limit"]) == (True, 86400)


def test_this_machine_is_a_cluster_of_one(jobterm, gpus):
    jobterm.reaches(jobterm.sh("sleep 600", "--gpus", 1, "--cpus", 3), "running")
    [node] = jobterm.json("cluster")["nodes"]
    assert (node["cpus_free"], sum(node["gpus_free"].values())) == (1, 1)
    assert "whole scheduler" in jobterm("ls", "--all-users", code=2).stderr


def test_a_plain_host_is_one_too_and_refresh_asks_it_at_once(jobterm, cluster, remote_folder):
    more = f'root = "{remote_folder}"\nbackend = "direct"'
    jobterm.use_cluster(cluster.ssh_config, poll=3600, more=more)
    [node] = jobterm.json("cluster", *REMOTE)["nodes"]
    assert node["cpus_total"] and node["remote"] == "cluster"
    jobterm.sh("true", *REMOTE)
    until(lambda: jobterm.json("ls", "--refresh")[0]["state"] == "done")


def test_a_large_site_that_hides_things_gets_a_short_view():
    node = "n{}|gpu|{}|0/64/0/64|gpu:a100:4(S:0-1)|gpu:a100:1(IDX:0)|{}\n".format
    nodes = [node(n, "mixed", "none") for n in range(4990)]
    nodes += [node(n, "drained", "fan | broken") for n in range(4990, 5000)]
    queue = "".join(
        f" 500 u{n}|PD|gpu,cpu|cpu=4,gres/gpu=2,gres/gpu:a100=2|N/A\n" for n in range(100)
    )
    reservation = (
        "ReservationName=maint StartTime=1800000000 EndTime=1800003600 Nodes=n[1-9] Flags=MAINT"
    )
    found = parse_overview(
        dict.fromkeys(("associations", "qos", "shares"), "")
        | {"private": "jobs,usage\n", "partitions": "gpu*|up|2-00:00:00\n"}
        | {"nodes": "".join(nodes), "queue": queue, "reservations": reservation}
    )
    text = "\n".join(line for table in tables(found) for line in table)
    assert "14,970 of 20,000 a100  50,000 jobs, for 100,000 a100" in text
    assert "n4990, n4991 and 8 more  drained  fan | broken" in text and "maint" in text
    assert text.count("\n") < 30 and len(found.hidden) == 2


def test_a_site_whose_nodes_are_private_says_so_and_shows_the_rest(slurm, account):
    account.wrap("sinfo", "echo 'slurm_load_node: Access/permission denied' >&2; exit 1")
    assert "permission denied" in slurm("cluster", *REMOTE, "--backend", "slurm", code=1).stderr
    account.wrap("scontrol", """real "$@" | sed '/^PrivateData/s/=.*/= jobs,nodes/'""")
    shown = slurm("cluster", *REMOTE, "--backend", "slurm")
    assert "hides other people's jobs and its nodes" in shown.stdout + shown.stderr
    assert "cpu (default)  2d" in shown.stdout and "closed (down)" in shown.stdout
    assert "private" in slurm("gpus", *REMOTE, "--backend", "slurm").stderr


def test_the_failed_tasks_of_a_plain_array_are_resumed_with_more_memory(slurm, account):
    account.run("mkdir old")
    account.write("old/a.sh", ARRAY)
    ref = "slurm:" + account.run("cd old; sbatch --parsable --mem 50M -t 5 a.sh word").strip()
    assert slurm("show", ref, *REMOTE, "--script").stdout == ARRAY
    until(lambda: not squeue(account))
    listed(slurm, lambda jobs: [job["state"] for job in jobs.values()].count("failed") == 2)
    said = slurm("resume", ref, *REMOTE, "--dry-run").stderr
    assert "are read as 'word'" in said and "again with --env" in said
    slurm("resume", ref, *REMOTE, "--memory", "80M", "--wait", "--", "two words")
    assert slurm.states(1, 2) == ["done", "done"]
    assert sorted(account.run("tail -n +5 old/ran").splitlines()) == [
        "2 two words 80",
        "4 two words 80",
    ]

    assert len(slurm.ids("launch", "cluster:old/a.sh", "--memory", "70M", "--wait")) == 4
    assert (
        account.run("grep -c 70 old/ran") == "4\n" and slurm("show", 3, "--script").stdout == ARRAY
    )
    assert "has no file ~/old/b.sh" in slurm("launch", "cluster:old/b.sh", code=2).stderr


def test_a_dry_run_says_when_a_job_would_start_and_where_sooner(slurm, account):
    said = slurm("run", "--dry-run", "--partition", "closed", "--memory", "10M", "true").stdout
    assert "would start true at no time that it can tell, and with --partition" in said
    said = slurm("run", "--dry-run", "-A", "nope", "true").stdout
    assert "would not take true now (" in said and "account" in said
    assert squeue(account) == {}
