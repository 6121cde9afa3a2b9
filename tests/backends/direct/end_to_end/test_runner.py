import os
import pty
import signal

import psutil

from tests.harness import blocked_on, until


def kill_runner_for_good(jobterm):
    runner = psutil.Process(until(jobterm.runner))
    runner.parent().kill()
    runner.kill()
    until(lambda: not jobterm.runner())


def test_a_killed_runner_is_replaced_and_adopts_its_jobs(jobterm):
    jobterm.configure(local="cpus = 1")
    first = jobterm.sh(f"echo once >>trace; {blocked_on('go')}; exit 3")
    second = jobterm.sh("echo next >>trace")
    until(lambda: jobterm.read("trace"))
    killed = jobterm.runner()
    os.kill(killed, signal.SIGKILL)
    until(lambda: jobterm.runner() not in (None, killed))
    jobterm.write("go")
    jobterm("wait", second)
    assert (jobterm.job(first)["exit_code"], jobterm.read("trace")) == (3, "once\nnext\n")


def test_a_finishing_job_revives_the_runner_with_no_command_typed(jobterm):
    jobterm.configure(local="cpus = 1")
    jobterm.sh(f"echo once >>trace; {blocked_on('go')}; exit 3")
    jobterm.sh("echo next >>trace")
    until(lambda: jobterm.read("trace"))
    kill_runner_for_good(jobterm)
    jobterm.write("go")
    until(lambda: jobterm.read("trace") == "once\nnext\n")
    assert jobterm.job(1)["exit_code"] == 3


def test_any_command_revives_the_runner(jobterm):
    job = jobterm.sh("true", "--wait-for", "file=go")
    kill_runner_for_good(jobterm)
    jobterm.write("go")
    assert jobterm.reaches(job)["state"] == "done"


def test_a_job_killed_along_with_its_script_and_the_runner_is_lost(jobterm):
    job = jobterm.sh(f"echo $$ >main; {blocked_on('go')}")
    group = os.getpgid(int(until(lambda: jobterm.read("main"))))
    kill_runner_for_good(jobterm)
    os.killpg(group, signal.SIGKILL)
    assert jobterm.reaches(job)["state"] == "lost"
    jobterm.write("go")
    jobterm("resume", job)
    jobterm("wait", job)


def test_no_process_is_left_when_jobs_wait_only_for_the_user(jobterm):
    failed = jobterm.sh("false")
    jobterm.sh("true", "--after", failed)
    jobterm.sh("true", "--after", jobterm.sh("true", "--hold"))
    jobterm.reaches(failed)
    until(lambda: not jobterm.processes(), jobterm.processes)
    assert jobterm.states() == ["failed", "held", "held", "queued"]
    assert not jobterm.processes()


def test_jobs_outlive_the_terminal_and_ctrl_c(jobterm):
    for ending in (signal.SIGHUP, signal.SIGINT):
        leader, terminal = pty.openpty()
        code = f"touch began-{ending}; {blocked_on('go')}"
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        client = jobterm.start("run", "--follow", "--shell", code, process_group=0, **streams)
        until((jobterm.project / f"began-{ending}").exists)
        os.killpg(client.pid, ending)
        client.wait()
        os.close(leader)
        os.close(terminal)
    jobterm.write("go")
    jobterm("wait", 1, 2)


def test_a_changed_config_reaches_a_running_runner(jobterm):
    jobterm.configure(local="cpus = 1")
    jobs = [jobterm.sh(blocked_on("go")) for _ in range(2)]
    jobterm.reaches(jobs[0], "running")
    jobterm.configure(local="cpus = 2")
    jobterm.reaches(jobs[1], "running")


def test_a_job_can_queue_jobs_that_survive_its_cancel(jobterm):
    outer = jobterm.sh(f"jobterm run --shell -- '{blocked_on('go')}'; sleep 600")
    until(lambda: len(jobterm.jobs()) == 2)
    jobterm.reaches(2, "running")
    jobterm("cancel", outer)
    jobterm.write("go")
    assert jobterm.reaches(2)["state"] == "done"
