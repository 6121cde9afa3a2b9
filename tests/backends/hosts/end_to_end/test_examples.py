"""The examples for several nodes and for containers, launched as their headings say."""

import shutil

import psutil
import pytest

from tests.harness import ROOT, until
from tests.testbed.images import apptainer_folder, busybox_image

EXAMPLES = ROOT / "examples"


def copy_in(jobterm, name):
    shutil.copytree(EXAMPLES / name, jobterm.project, dirs_exist_ok=True)


def test_benchmark_cases_leave_a_log_for_each_case_and_rank(lab, jobterm):
    copy_in(jobterm, "benchmark-cases")
    where = ("--remote", "a", "--backend", "slurm")
    jobterm("launch", "queue.toml", *where, "--only", "cpu", "--wait")
    cases = [job for job in jobterm.jobs() if job["state"] == "done"]
    assert [job["metrics"]["latency_ms"] > 0 for job in cases] == [True] * 3
    jobterm("pull", *(job["id"] for job in cases))
    assert len(list(jobterm.project.glob("logs/*/rank[01].log"))) == 6
    assert jobterm.read("logs/broadcast-float32-tcp-cpu/rank1.log").startswith("rank 1 ")


def test_torchrun_is_told_the_same_meeting_point_on_each_host(lab, jobterm):
    copy_in(jobterm, "torchrun")
    for host in lab.hosts.values():
        host.write("bin/torchrun", '#!/bin/sh\n[ -f "$6" ] && echo "$@"\n')
    [job] = jobterm.ids("launch", "queue.toml", "--hosts", "a,b", "--wait")
    first, second = (set(jobterm.log(job, "--rank", rank).split()) for rank in (0, 1))
    assert first ^ second == {"--node-rank=0", "--node-rank=1"}
    assert {"--nnodes=2", "--master-addr=127.0.0.1"} < first


if shutil.which("torchrun"):  # PyTorch is too large to be a dependency of the tests

    def test_a_real_torchrun_sums_over_two_workers(jobterm):
        copy_in(jobterm, "torchrun")
        [job] = jobterm.ids("launch", "queue.toml", "--nodes", 1, "--set", "workers=2", "--wait")
        assert jobterm.log(job).count("of 2: sum=3") == 2


@pytest.mark.apptainer
@pytest.mark.parametrize(
    ("images", "chosen"),
    [(["words.sif", "base"], "words.sif (apptainer)"), (["base"], "./base"), ([], "none")],
)
def test_the_container_example_takes_the_first_image_that_is_there(jobterm, images, chosen):
    copy_in(jobterm, "container")
    jobterm.env["PATH"] += f":{apptainer_folder()}"
    for name in images:
        image = busybox_image(jobterm.project / name)
        if name == "words.sif":
            shutil.copy(jobterm.project / "count-words", image / "bin")
    [job] = jobterm.ids("launch", "queue.toml", "--set", "base=./base", "--wait")
    assert jobterm.read("results/count.txt") == "7\n"
    assert chosen in jobterm("show", job).stdout


@pytest.mark.apptainer
def test_cancel_stops_a_container(jobterm):
    jobterm.env["PATH"] += f":{apptainer_folder()}"
    busybox_image(jobterm.project / "image")
    job = jobterm.sh("setsid sleep 631 & touch up; wait", "--container", "./image")
    until((jobterm.project / "up").exists)
    jobterm("cancel", job)
    assert jobterm.reaches(job)["state"] == "cancelled"
    assert not [
        each
        for each in psutil.process_iter(["cmdline"])
        if each.info["cmdline"] == ["sleep", "631"]
    ]
