"""Reboots, reused pids, clocks, the GPU driver, and two machines on one home."""

import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from jobterm.backends.direct.host import boot_id
from jobterm.core.store import disk
from jobterm.runner import client
from tests.guarantees.helpers import await_idle, job_file, running_job, runs_of, stop_runner
from tests.harness import until


def cut_power(jobterm):
    stop_runner(jobterm)
    for action in (psutil.Process.suspend, psutil.Process.kill):  # so that none sees another end
        for process in jobterm.processes():
            with suppress(psutil.NoSuchProcess):
                action(process)
    await_idle(jobterm)


def rewrite_records(jobterm, pattern, replacement):
    for path in [*jobterm.home.glob("jobs/*/*/*.toml"), *jobterm.home.glob("runs/*/*/status")]:
        path.write_text(re.sub(pattern, replacement, path.read_text()))


def test_after_a_reboot_running_jobs_are_lost_or_resumed_and_the_queue_goes_on(jobterm):
    plain = running_job(jobterm, "--cpus", 2, name="plain")
    hardy = running_job(jobterm, "--cpus", 2, "--auto-resume", 1, name="hardy")
    waiting = jobterm.sh("true")
    cut_power(jobterm)
    rewrite_records(jobterm, boot_id(), "an-earlier-boot")
    jobterm.write("hardy")
    jobterm("wait", hardy, waiting)
    job = jobterm.job(plain)
    assert job["state"] == "lost" and "restarted" in job["reason"]
    assert (runs_of(jobterm, "plain"), runs_of(jobterm, "hardy")) == (1, 2)


def test_a_process_that_has_a_dead_jobs_pid_is_never_signalled(jobterm):
    job_id = running_job(jobterm)
    cut_power(jobterm)
    listen = "trap 'echo hit; exit' TERM INT USR1 URG CONT; echo ready; read _; echo spared"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["sh", "-c", listen], start_new_session=True, **pipes) as stranger:
        stranger.stdout.readline()
        rewrite_records(jobterm, r'(pid ?= ?"?)\d+', rf"\g<1>{stranger.pid}")
        [machine] = jobterm.home.glob("machines/*")
        (machine / "runner.pid").write_text(str(stranger.pid))
        with disk.locked(f"{machine}/runner.lock"):  # so the job is still taken to be running
            jobterm("signal", "USR1", job_id, code=1)
            cancel = jobterm.start("cancel", job_id)
            until(lambda: jobterm.job(job_id)["reason"] == "being cancelled")
        assert jobterm.reaches(job_id)["state"] == "cancelled"
        cancel.communicate()
        assert stranger.communicate("\n")[0] == "spared\n"


def test_a_runner_that_is_restarted_without_its_lock_leaves(jobterm, context):
    running_job(jobterm)
    first = jobterm.runner()
    restart = ["sh", "-c", 'exec "$@" 9<>"$0"', client.lock_path(context)]
    subprocess.run([*restart, *client.runner_command(context.machine_dir)], check=True, timeout=60)
    assert jobterm.runner() == first


@pytest.mark.parametrize("jump", [86400, -86400])
def test_a_jump_of_the_clock_ends_no_job_and_discards_no_run(jobterm, clock, jump):
    clock.jump(-jump)
    first = running_job(jobterm, "--time", "1h", "--discard-under", "0.001s", "--cpus", 4)
    second = jobterm.sh("echo second >> order", "--cpus", 4)
    clock.jump(jump)
    third = jobterm.sh("echo third >> order", "--cpus", 4)
    jobterm.write("go")
    jobterm("wait", first, second, third)
    job = jobterm.job(first)
    assert job["started"] <= job["ended"] and Path(job["run_dir"]).is_dir()
    assert jobterm.read("order").split() == ["second", "third"]


def test_a_hanging_driver_holds_up_only_jobs_that_wait_for_a_gpu(jobterm, gpus):
    holder = running_job(jobterm, "--gpus", 2)
    waiting = jobterm.sh("true", "--gpus", 1)
    os.mkfifo(gpus.folder / "init_error")  # opening it blocks, inside nvmlInit
    stop_runner(jobterm)
    jobterm.write("go")
    jobterm("wait", holder, jobterm.sh("true", "--gpus", 0))
    until(lambda: "not answering" in jobterm.job(waiting)["reason"])
    (gpus.folder / "init_error").rename(gpus.folder / "stuck")
    (gpus.folder / "stuck").write_text("0")
    jobterm("wait", waiting)


def test_a_failing_driver_says_why_and_its_jobs_start_once_it_works(jobterm, gpus):
    (gpus.folder / "init_error").write_text("18")
    job_id = jobterm.sh("echo $CUDA_VISIBLE_DEVICES", "--gpus", 1)
    assert "differ in version" in jobterm.job(job_id)["reason"]
    assert "differ in version" in jobterm("doctor", code=1).stdout
    (gpus.folder / "reserved").write_text("1500")  # the driver's own share is nobody's use
    gpus.install("-1 0 0 lost", "81920 8 0 NVIDIA A100")
    (gpus.folder / "init_error").unlink()
    jobterm("wait", job_id)
    assert jobterm.log(job_id) == "1\n"
    assert "GPU 0 gets no jobs" in jobterm("doctor", code=1).stdout


def test_machines_on_one_home_run_and_judge_only_their_own_jobs(jobterm):
    other = {"env": {"JOBTERM_MACHINE": "other"}}
    theirs = running_job(jobterm, "--cpus", 4, **other)
    waiting = jobterm.sh("echo $JOBTERM_MACHINE", **other)
    cut_power(jobterm)
    before = [job_file(jobterm, each).read_bytes() for each in (theirs, waiting)]
    jobterm("wait", jobterm.sh("true"))
    assert "which alone can start it" in jobterm.job(waiting)["reason"]
    assert "do this there" in jobterm("pause", theirs, code=1).stderr
    assert "belong to another machine" in jobterm("doctor").stdout
    assert before == [job_file(jobterm, each).read_bytes() for each in (theirs, waiting)]
    jobterm("wait", waiting, **other)
    assert jobterm.states(theirs) == ["lost"]
