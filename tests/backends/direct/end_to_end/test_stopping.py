import json

import psutil

from tests.harness import blocked_on, is_alive, until

FOREVER = blocked_on("never")


def pid_in(jobterm, name):
    return int(until(lambda: jobterm.read(name).strip()))


def test_cancel_ends_every_descendant_and_beats_a_trap_that_exits_0(jobterm):
    job = jobterm.sh(
        "setsid sh -c 'echo $$ >apart; exec sleep 600' & "
        "(env -i sh -c 'echo $$ >bare; exec sleep 600' &); "
        f"trap 'exit 0' TERM; echo $$ >main; {FOREVER}"
    )
    pids = [pid_in(jobterm, name) for name in ("apart", "bare", "main")]
    [cancelled] = jobterm.json("cancel", job)
    assert (cancelled["state"], cancelled["reason"]) == ("cancelled", "cancelled by you")
    assert not any(map(is_alive, pids))
    assert "nothing to cancel" in jobterm("cancel", job, code=1).stderr


def test_a_job_that_ignores_the_signal_is_killed_after_the_grace(jobterm, clock):
    jobterm.configure(local="cpus = 2\ngrace = '10m'")
    job = jobterm.sh(f"trap 'echo heard' INT; echo $$ >main; {FOREVER}", "--retries", 3)
    pid = pid_in(jobterm, "main")
    cancel = jobterm.start("cancel", "--json", job, "--signal", "INT")
    until(lambda: "heard" in jobterm.log(job))
    assert is_alive(pid)
    clock.advance(601)
    [cancelled] = json.loads(cancel.communicate()[0])
    assert cancel.returncode == 0
    assert (cancelled["state"], cancelled["attempt"]) == ("cancelled", 1)
    assert "heard" in jobterm.log(job)
    assert not is_alive(pid)


def test_cancel_now_gives_no_time(jobterm):
    job = jobterm.sh(f"trap 'echo heard' TERM; echo $$ >main; {FOREVER}")
    pid_in(jobterm, "main")
    assert jobterm.json("cancel", job, "--now")[0]["state"] == "cancelled"
    assert "heard" not in jobterm.log(job)


def test_a_job_that_its_warning_kills_is_told_so(jobterm, clock):
    job = jobterm.sh(f"echo $$ >main; {FOREVER}", "--time", "2h", "--warn", "USR1@1h")
    pid_in(jobterm, "main")
    clock.advance(3600)
    assert "its warning, SIGUSR1, killed it" in jobterm.reaches(job)["reason"]


def test_a_time_limit_warns_and_then_fails_the_job_though_it_exits_0(jobterm, clock):
    code = f"trap 'echo warned' USR1; trap 'exit 0' TERM; echo $$ >main; {FOREVER}"
    job_id = jobterm.sh(code, "--time", "4h", "--warn", "USR1@1h")
    pid_in(jobterm, "main")
    clock.advance(3 * 3600)
    until(lambda: "warned" in jobterm.log(job_id))
    assert jobterm.states() == ["running"]
    clock.advance(3600)
    job = jobterm.reaches(job_id)
    assert job["state"] == "failed"
    assert job["reason"].startswith("timeout")
    assert jobterm.log(job["id"]).startswith("warned\n")


def test_a_paused_job_stands_still_keeps_its_gpu_and_can_be_cancelled(jobterm, gpus):
    job = jobterm.sh(f"echo $$ >main; {FOREVER}", "--gpu-ids", 0)
    process = psutil.Process(pid_in(jobterm, "main"))
    assert jobterm.json("pause", job)[0]["state"] == "paused"
    until(lambda: process.status() == psutil.STATUS_STOPPED)
    jobterm.waits_because(jobterm.sh("true", "--gpu-ids", 0), f"used by {job}")
    assert jobterm.json("unpause", job)[0]["state"] == "running"
    until(lambda: process.status() != psutil.STATUS_STOPPED)
    jobterm("pause", job)
    assert jobterm.json("cancel", job)[0]["state"] == "cancelled"
    jobterm("wait", "last")


def test_a_signal_is_only_delivered(jobterm):
    job = jobterm.sh(f"trap 'touch go' USR1; echo $$ >main; {blocked_on('go')}")
    pid_in(jobterm, "main")
    jobterm("signal", "USR1", job)
    assert jobterm.reaches(job)["state"] == "done"


def test_retries_add_attempts_until_one_succeeds_or_none_is_left(jobterm):
    lucky = jobterm.sh("echo try {attempt}; test {attempt} = 3", "--retries", 5)
    hopeless = jobterm.sh("exit 7", "--retries", 1)
    jobterm("wait", lucky, hopeless, code=1)
    shown = jobterm.json("show", lucky)
    assert [each["state"] for each in shown["attempts"]] == ["failed", "failed", "done"]
    assert jobterm.log(lucky, "--attempt", 2) == "try 2\n"
    assert [jobterm.job(hopeless)[key] for key in ("attempt", "exit_code")] == [2, 7]
