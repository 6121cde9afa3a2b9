import os
import pty
import signal
import subprocess
import sys
import sysconfig
from contextlib import suppress

import psutil
import pytest

from tests.harness import ROOT, blocked_on, is_alive, until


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


def test_the_queue_goes_on_after_a_term_to_everything(jobterm):
    jobterm.configure(local="cpus = 1")
    jobterm.sh(f"echo once >>trace; {blocked_on('never')}")
    jobterm.sh("echo next >>trace")
    until(lambda: jobterm.read("trace"))
    # In the worst order: the job's script ends while its runner is there, but records nothing.
    runner = psutil.Process(jobterm.runner())
    loop, [script] = runner.parent(), runner.children()
    runner.suspend()
    os.killpg(script.pid, signal.SIGTERM)
    until(lambda: not is_alive(script.pid))
    loop.terminate()
    runner.terminate()
    runner.resume()
    until(lambda: jobterm.read("trace") == "once\nnext\n")
    assert "SIGTERM" in jobterm.job(1)["reason"]


def test_hup_ends_the_runner_for_good(jobterm):
    jobterm.sh("true", "--wait-for", "file=never")
    until(lambda: jobterm.runner() and not list(jobterm.home.glob("machines/*/runner.starting")))
    os.kill(jobterm.runner(), signal.SIGHUP)
    until(lambda: not jobterm.processes())


@pytest.mark.parametrize("killed", [True, False])
def test_the_queue_outlasts_an_installation_that_is_away(jobterm, tmp_path, killed):
    def is_waiting():
        with suppress(psutil.NoSuchProcess):  # a child that has just ended
            return any(each.cmdline() == ["sleep", "2"] for each in psutil.Process(loop).children())

    venv, away = tmp_path / "venv", tmp_path / "away"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    [packages] = venv.glob("lib/*/site-packages")
    (packages / "jobterm").symlink_to(ROOT / "src/jobterm")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    run = [venv / "bin/python", "-m", "jobterm", "run", "--wait-for", "file=go", "touch", "ran"]
    subprocess.run(run, env=jobterm.env, cwd=jobterm.project, check=True)
    jobterm.waits_because(1, "go")
    runner = psutil.Process(until(jobterm.runner))
    until(lambda: list(jobterm.home.glob("cache/wait-for/*")))
    loop = runner.ppid()
    venv.rename(away)
    if killed:
        runner.kill()
    jobterm.write("go")  # a runner that lives now lacks the code that starts a job
    until(is_waiting)
    away.rename(venv)
    until((jobterm.project / "ran").exists)
    assert jobterm.reaches(1)["state"] == "done"


def test_a_changed_grace_holds_for_a_job_that_is_running(jobterm):
    jobterm.configure(local="cpus = 1\ngrace = 600")
    deaf = jobterm.sh(f"trap '' TERM; touch began; {blocked_on('never')}")
    other = jobterm.sh("true")
    until((jobterm.project / "began").exists)
    jobterm.configure(local="cpus = 2\ngrace = 0.2")
    jobterm("wait", other)
    jobterm("cancel", deaf)
    assert jobterm.reaches(deaf)["state"] == "cancelled"
