"""A plain SSH host, as a user meets it."""

import os
import signal

from tests.harness import blocked_on, until

ON_A = ("--remote", "a")


def test_jobs_take_turns_on_its_gpus_with_synced_code(lab, jobterm):
    code = f"echo $CUDA_VISIBLE_DEVICES 9000 >~/gpu/$$; echo v1; {blocked_on('~/go-$JOBTERM_ID')}"
    jobterm.write("train.sh", code)
    first, second, third = jobterm.ids(
        "run", *ON_A, "--gpus", 1, "--sweep", "seed=1..3", "--", "sh", "train.sh", "{seed}"
    )
    jobterm.write("train.sh", "echo v2")
    held = [jobterm.reaches(job, "running")["gpu_ids"] for job in (first, second)]
    assert held == [[0], [1]]
    jobterm.waits_because(third, f"GPU 0 is used by {first}")
    until(lambda: jobterm("gpus", *ON_A).stdout.count("8.8") == 2, lambda: jobterm("gpus", *ON_A))
    lab["a"].run(f"touch go-{second} go-{third}")
    assert jobterm.reaches(third)["gpu_ids"] == [1]
    lab["a"].run(f"touch go-{first}")
    assert jobterm("logs", "-f", first).stdout == "v1\n"
    assert jobterm.states() == ["done"] * 3
    refusal = jobterm("run", *ON_A, "--gpus", 3, "--", "true", code=2).stderr
    assert "needs 3 GPUs, but a has" in refusal


def test_it_is_paused_cancelled_resumed_and_pulled(lab, jobterm):
    code = "mkdir -p out; echo {attempt} >out/n; [ {attempt} = 2 ] && exit"
    code += "; echo up; setsid sleep 611 & wait"
    job = jobterm.sh(code, *ON_A, "--outputs", "out")
    until(lambda: lab["a"].processes("^sleep 611"))
    jobterm("pause", job)
    assert jobterm.job(job)["state"] == "paused"
    jobterm("cancel", job)
    assert jobterm.reaches(job)["state"] == "cancelled"
    assert lab["a"].processes("^sleep 611") == []
    jobterm("resume", job)
    jobterm("wait", job)
    assert jobterm.log(job, "--attempt", 1).startswith("up\n")
    jobterm("pull", job)
    assert jobterm.read("out/n") == "2\n"


def test_a_job_that_comes_just_after_the_last_has_ended_is_started(lab, jobterm):
    """Nothing follows it that would wake the runner again."""
    for _ in range(3):
        assert jobterm.reaches(jobterm.sh("true", *ON_A))["state"] == "done"


def test_retries_and_short_runs(lab, jobterm):
    retried = jobterm.sh("[ {attempt} = 2 ]", *ON_A, "--retries", 1)
    flags = (*ON_A, "--discard-under", "1h")
    crashed = jobterm.sh("echo 'KeyError: x'; exit 1", *flags)
    made = jobterm.sh("echo 1 >{run_dir}/r", *flags, "--creates", "{run_dir}/r")
    assert (jobterm.reaches(retried)["state"], jobterm.job(retried)["attempt"]) == ("done", 2)
    assert "KeyError" in jobterm.reaches(crashed)["reason"]
    kept = jobterm.reaches(made, "done")
    short = jobterm.reaches(jobterm.sh("true", *flags))
    until(lambda: not lab["a"].run(f"ls -d {short['run_dir']}", check=False))
    assert jobterm.log(crashed) == "KeyError: x\n"
    assert lab["a"].run(f"cat {kept['run_dir']}/r").strip() == "1"


def test_a_finished_job_names_what_it_left_running_and_is_done_at_its_limit(lab, jobterm):
    job = jobterm.sh("sleep 600 & true", *ON_A, "--time", "20s", "--auto-resume", 1)
    jobterm.waits_because(job, "its command has ended, but sleep (pid")
    assert "stopped at the time limit" in jobterm.reaches(job, "done")["reason"]
    assert jobterm.job(job)["attempt"] == 1


def test_a_job_outlives_the_laptop_and_an_outage_holds_up_no_other_machine(lab, jobterm):
    host = lab["a"]
    started = jobterm.sh(f"{blocked_on('~/leave')}; exit 7", *ON_A, "--gpus", 2)
    waiting = jobterm.sh("true", *ON_A, "--gpus", 1)
    until(lambda: host.processes("leave"))
    host.relay.blackhole()
    jobterm("wait", jobterm.sh("true"), jobterm.sh("true", "--remote", "b"))
    host.relay.cut()
    jobterm.waits_because(waiting, "waiting for its host")
    os.kill(jobterm.runner(), signal.SIGKILL)
    host.run("touch leave")
    until(lambda: not host.processes("leave"))
    assert jobterm.states(started, waiting) == ["running", "queued"]
    host.relay.restore()
    assert jobterm.reaches(started)["exit_code"] == 7
    assert jobterm.reaches(waiting)["state"] == "done"


def test_a_job_that_never_left_waits_again_when_its_host_goes_silent(lab, jobterm):
    jobterm.use_cluster(lab.ssh_config, "a", poll=30, more='backend = "direct"')
    before = jobterm.sh(blocked_on("go"))
    job = jobterm.sh("true", *ON_A, "--after", before)
    lab["a"].relay.cut()
    jobterm.write("go")
    jobterm.waits_because(job, "waiting for its host")
    jobterm("send", job, "--local")
    assert jobterm.reaches(job)["state"] == "done"


def test_a_reboot_loses_its_jobs_and_they_resume(lab, jobterm):
    code = "[ {attempt} = 2 ] || exec sleep 612"
    plain = jobterm.sh(code, *ON_A, "--gpus", 1)
    automatic = jobterm.sh(code, *ON_A, "--auto-resume", 1)
    until(lambda: len(lab["a"].processes("^sleep 612")) == 2)
    lab["a"].relay.cut()
    lab["a"].reboot()
    lab["a"].relay.restore()
    lost = jobterm.reaches(plain)
    assert (lost["state"], lost["reason"]) == ("lost", "a restarted while it ran")
    jobterm("resume", plain)
    jobterm("wait", plain, automatic)


def test_a_sick_driver_stops_gpu_jobs_alone(lab, jobterm):
    lab["a"].write("gpu/broken", "Failed to initialize NVML: Driver/library version mismatch\n")
    needy = jobterm.sh("true", *ON_A, "--gpus", 1)
    jobterm("wait", jobterm.sh("true", *ON_A))
    jobterm.waits_because(needy, "version mismatch")
    lab["a"].run("rm gpu/broken")
    jobterm("wait", needy)
