"""Jobs with two ranks, on two plain hosts and on two Slurm nodes."""

import os
import re

import pytest

from tests.harness import ROOT, until

ENGINE = ROOT / "tests/backends/script/engine.sh"
PLACES = {
    "hosts": ("--hosts", "a,b"),
    "slurm": ("--remote", "a", "--backend", "slurm", "--nodes", 2),
}
QUEUE = """
order = "any"

[[job]]
name = "places"
command = "echo {node_rank} {nnodes} {host_addr} {master_addr} {master_port} $(cat code); sleep 2"
sweep = { copy = [1, 2] }

[[job]]
name = "crash"
command = '''
up=/tmp/up-{master_port}-{id}
[ {node_rank} = 1 ] && { until [ -e $up ]; do sleep 0.1; done; echo 'ValueError: bad'; exit 4; }
trap 'echo saved; rm $up; exit 0' TERM; touch $up; sleep 621 & wait'''

[[job]]
name = "unready"
setup = "[ {node_rank} = 0 ]"
command = "echo started"

[[job]]
name = "endless"
command = "trap 'echo poked' USR1; echo up; while :; do sleep 0.2; done"
"""


def stopped_commands(lab, place):
    """Where Slurm tracks processes by cgroup it freezes them, which shows as D."""
    state = "D" if place == "slurm" and os.environ.get("TESTBED_CGROUP") else "T"
    listings = (host.run(f"ps -ww -u {host.name} -o stat=,args=") for host in lab.hosts.values())
    return len(re.findall(rf"(?m)^{state}\S* +\S+ -c .*echo poked", "".join(listings)))


@pytest.mark.parametrize("place", PLACES)
def test_ranks_start_fail_and_stop_together(lab, jobterm, place):
    jobterm.write("code", "synced")
    jobterm.use_cluster(lab.ssh_config, "a", "b", poll=0.5)
    # The hosts have few CPUs, and a job on a GPU takes none.
    flags = ("--gpu-memory", "1G") if place == "hosts" else ()
    one, two, crash, unready, endless = jobterm.launch(QUEUE, *PLACES[place], *flags)
    second = "b" if place == "hosts" else "node2"

    jobterm("wait", one, two)
    said = [jobterm.log(one, "--rank", rank).split() for rank in (0, 1)]
    port = said[0][4]
    assert said == [[rank, "2", "127.0.0.1", "127.0.0.1", port, "synced"] for rank in "01"]
    assert jobterm.log(two).split()[4] != port

    failed = jobterm.reaches(crash)
    assert failed["reason"].startswith(f"rank 1 on {second} failed: ValueError: bad")
    assert (failed["exit_code"], jobterm.log(crash).split()[-1]) == (4, "saved")
    assert jobterm.reaches(unready)["reason"].startswith("rank 1")
    assert jobterm.log(unready) == ""

    def all_say(text):
        logs = (jobterm("logs", endless, "--rank", rank, code=None).stdout for rank in (0, 1))
        return all(text in log for log in logs)

    until(lambda: all_say("up"))
    jobterm("pause", endless)
    until(lambda: stopped_commands(lab, place) == 2)
    jobterm("unpause", endless)
    jobterm("signal", "USR1", endless)
    until(lambda: all_say("poked"))
    jobterm("cancel", endless)
    assert jobterm.reaches(endless)["state"] == "cancelled"
    assert [host.processes("sleep 621|poked") for host in lab.hosts.values()] == [[], []]

    jobterm("pull", one, "--to", "pulled")
    folder = f"pulled/**/{second}-rank1/*"
    assert {"log", "pid", "status"} <= {path.name for path in jobterm.project.glob(folder)}


@pytest.mark.parametrize("place", PLACES)
def test_each_node_picks_its_own_container_and_the_choices_are_recorded(lab, jobterm, place):
    """The bed cannot nest containers, so a stand-in takes Docker's place."""
    for host in lab.hosts.values():
        host.write("bin/docker", ENGINE.read_text())
    queue = """
        [[job]]
        command = "echo ran"
        setup = "[ {node_rank} = 0 ] || export ENGINE_DOWN=1"
        container = ["image-a", "none"]
    """
    [job] = jobterm.launch(queue, *PLACES[place], "--wait")
    assert "image-a (docker),none" in jobterm("show", job).stdout
    assert "--network\x1fhost" in lab["a"].run("cat bin/calls")


def test_the_chosen_container_is_recorded_on_every_backend(lab, jobterm):
    lab["a"].write("bin/docker", ENGINE.read_text())
    flags = ("--remote", "a", "--container", "image-a", "--setup", "PATH=~/bin:$PATH")
    jobs = [jobterm.sh("true", *flags, "--backend", name) for name in ("direct", "slurm", "condor")]
    jobterm("wait", *jobs)
    assert ["image-a (docker)" in jobterm("show", job).stdout for job in jobs] == [True] * 3


def test_a_job_takes_the_gpu_that_is_free_on_every_host(lab, jobterm):
    jobterm.sh("exec sleep 623", "--remote", "b", "--gpu-ids", 0)
    job = jobterm.sh("true", "--hosts", "a,b", "--gpus", 1)
    assert jobterm.reaches(job)["gpu_ids"] == [1]


def test_slurm_names_a_rank_whose_script_is_killed_and_keeps_the_time_limit(lab, jobterm):
    code = "[ {node_rank} = 0 ] || kill -KILL $PPID; sleep 622"
    killed = jobterm.sh(code, *PLACES["slurm"])
    slow = jobterm.sh("sleep 622", *PLACES["slurm"], "--time", "2s")
    assert jobterm.reaches(killed)["reason"].startswith("rank 1 on node2 was killed")
    assert jobterm.reaches(slow)["reason"].startswith("timeout")


def test_two_hosts_that_share_their_folders_and_an_address_from_the_config(lab, jobterm):
    twin = lab["a"].ssh_entry.replace("Host a", "Host twin")
    config = jobterm.write("../ssh_config", twin + lab.ssh_config.read_text())
    jobterm.use_cluster(config, "a", "twin", poll=0.3, more='address = "127.0.0.5"')
    job = jobterm.sh("echo {node_rank} {master_addr}", "--hosts", "a,twin")
    jobterm("wait", job)
    assert [jobterm.log(job, "--rank", n) for n in (0, 1)] == ["0 127.0.0.5\n", "1 127.0.0.5\n"]
    assert "twice" in jobterm("run", "--hosts", "a,a", "--", "true", code=2).stderr
