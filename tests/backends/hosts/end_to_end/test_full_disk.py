"""A host whose disk is full: its jobs wait, say why, and start once there is room."""

from contextlib import contextmanager

import pytest

from tests.harness import blocked_on, until


@contextmanager
def small_disk(cluster, host, name):
    """A folder in the host's home that holds 2 MB. Yields the function that fills it."""
    folder = f"{host.home}/{name}"
    host.run(f"mkdir -p {name}")
    cluster.root("mount", "-t", "tmpfs", "-o", "size=2m,mode=1777", "tmpfs", folder)
    try:
        yield lambda: host.run(f"cat /dev/zero >{name}/filler", check=False)
    finally:
        cluster.root("umount", "-l", folder)


@pytest.mark.parametrize("place", [("--remote", "a"), ("--hosts", "b,a")])
def test_a_job_waits_for_room_and_then_runs_once(lab, jobterm, cluster, place):
    with small_disk(cluster, lab["a"], ".jobterm") as fill:
        job = jobterm.sh("echo {id} >>~/ran-$TEST", *place, "--hold", "--env", f"TEST={place[0]}")
        fill()
        jobterm("release", job)
        jobterm.waits_because(job, "cannot be written (No space left on device)")
        assert jobterm.job(job)["state"] == "queued"
        lab["a"].run("rm .jobterm/filler")
        ended = jobterm.reaches(job)
        assert (ended["state"], ended["attempt"]) == ("done", 1)
        assert lab["a"].run(f"cat ran-{place[0]}") == f"{job}\n"


def test_a_disk_that_fills_between_the_look_and_the_start_fails_no_job(lab, jobterm, cluster):
    """Only the inbox is full, which a look at the host does not try."""
    with small_disk(cluster, lab["b"], ".jobterm/starting") as fill:
        running = jobterm.sh(f"touch ~/up; {blocked_on('~/room')}", "--remote", "b", "--gpus", 1)
        until(lambda: lab["b"].run("ls up", check=False))
        fill()
        job = jobterm.sh("true", "--remote", "b", "--gpus", 1)
        jobterm.waits_because(job, "No space left on device")
        lab["b"].run("touch room")
        assert jobterm.reaches(running)["state"] == "done"
        lab["b"].run("rm .jobterm/starting/filler")
        ended = jobterm.reaches(job)
        assert (ended["state"], ended["attempt"]) == ("done", 1)


def test_with_no_room_for_claims_only_gpu_jobs_wait(lab, jobterm, cluster):
    with small_disk(cluster, lab["a"], "claims") as fill:
        fill()
        job = jobterm.sh("true", "--remote", "a", "--gpus", 1)
        jobterm.waits_because(job, "claims cannot be written (No space left on device)")
        assert jobterm.reaches(jobterm.sh("true", "--remote", "a"))["state"] == "done"
        lab["a"].run("rm claims/filler")
        assert jobterm.reaches(job)["state"] == "done"
