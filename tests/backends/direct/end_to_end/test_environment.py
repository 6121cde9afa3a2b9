import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.harness import blocked_on, until

ECHO_ARGV = [sys.executable, "-c", "import json, sys; print(json.dumps(sys.argv[1:]))"]


def test_argv_is_kept_exactly(jobterm):
    words = ["", "a b", "'\"", "$(touch x)", "--", "--help", "{print $1}", "${id}", "é\n", "\udcff"]
    jobterm("run", "--wait", "--", *ECHO_ARGV, *words)
    assert json.loads(jobterm.log(1)) == words


def test_each_launch_keeps_its_own_environment_and_prints_none_of_it(jobterm):
    for word in ("first-hidden", "second-hidden"):
        jobterm.sh('echo "$MINE $PYTHONUNBUFFERED"; cat', "--hold", env={"MINE": word})
    jobterm("release", 1, 2)
    jobterm("wait", 1, 2)
    assert [jobterm.log(1), jobterm.log(2)] == ["first-hidden 1\n", "second-hidden 1\n"]
    assert "hidden" not in jobterm("show", 1, "--json").stdout + jobterm("show", 1).stdout


def test_each_launch_keeps_its_own_umask(jobterm):
    jobterm.sh(blocked_on("never"), umask=0o077)  # its launch starts the runner
    for mask in (0o002, 0o027):
        job = jobterm.sh("umask; printenv | grep -c UMASK; true", "--wait", umask=mask)
        assert jobterm.log(job) == f"{mask:04o}\n0\n"


def test_each_launch_keeps_its_own_ulimit_and_nice(jobterm):
    def from_a_shell_with(settings, code):
        launch = f"{settings} jobterm run --shell -- '{code}'"
        return subprocess.check_output(["sh", "-c", launch], env=jobterm.env, cwd=jobterm.project)

    from_a_shell_with("ulimit -S -n 200;", blocked_on("never"))  # its launch starts the runner
    report = "ulimit -n; ulimit -s; nice; printenv | grep -c LIMITS; true"
    from_a_shell_with("ulimit -S -n 900; ulimit -S -s 4000; nice -n 3", report)
    jobterm("wait", 2)
    assert jobterm.log(2).split() == ["900", "4000", str(min(os.nice(0) + 3, 19)), "0"]


def test_a_runner_from_a_confined_shell_makes_way_for_a_freer_one(jobterm):
    report = "ulimit -n; ulimit -t; nice"
    confined = (
        f"ulimit -n 200; ulimit -t 999; nice -n 5 jobterm run --shell -- '{report}; sleep 600'"
    )
    subprocess.run(["sh", "-c", confined], env=jobterm.env, cwd=jobterm.project, check=True)
    until(lambda: jobterm.log(1).split() == ["200", "999", str(min(os.nice(0) + 5, 19))])
    free = jobterm.sh(report, "--wait")
    assert jobterm.log(free) == subprocess.check_output(["sh", "-c", report], text=True)
    jobterm("cancel", 1)
    assert jobterm.states() == ["cancelled", "done"]
    until(lambda: not jobterm.processes(), jobterm.processes)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it takes two CPUs")
def test_each_launch_keeps_its_own_cpu_mask(jobterm):
    def pinned_to(cpu):
        return {"preexec_fn": lambda: os.sched_setaffinity(0, [cpu])}

    cpus = sorted(os.sched_getaffinity(0))
    report = "python -c 'import os; print(sorted(os.sched_getaffinity(0)))'"
    jobterm.configure(local="")
    first = jobterm.sh(f"{report}; {blocked_on('go')}", **pinned_to(cpus[0]))  # starts the runner
    other, wide = jobterm.sh(report, **pinned_to(cpus[1])), jobterm.sh(report, "--cpus", 2)
    jobterm("wait", "--timeout", "60s", other)
    jobterm.waits_because(jobterm.sh("true", **pinned_to(cpus[0])), "CPU mask")
    refused = jobterm("run", "--cpus", 2, "--", "true", code=2, **pinned_to(cpus[0]))
    assert "CPU mask (taskset) has 1" in refused.stderr
    jobterm.write("go")
    jobterm("wait", "--timeout", "60s", first, wide)
    assert [jobterm.log(job) for job in (first, other, wide)] == [
        f"{mask}\n" for mask in (cpus[:1], cpus[1:2], cpus)
    ]


def test_a_queue_file_gives_cwd_setup_env_log_and_parameters(jobterm):
    jobterm.configure("[defaults]\nenv = { A = 'config', C = 'config' }")
    jobterm.write("exp/work/keep")
    queue = """
        [params]
        lr = 1e-3
        model.size = "big"
        [defaults]
        env = { A = "file", B = "file" }
        [[job]]
        cwd = "work"
        setup = ["D=set-up", "export D"]
        env = { B = "{lr}" }
        log = "logs/{name}-{id:03d}.log"
        name = "t"
        command = 'echo $A $B $C $D ${PWD##*/} {model.size} $JOBTERM_MODEL_SIZE {{lr}}'
    """
    jobterm.launch(queue, "--wait", "--set", "model.size=small", "--", "x y", name="exp/q.toml")
    jobterm("resume", 1, "--start-from", 0, "--env", "A=flag")
    jobterm("wait", 1)
    rest = "1e-3 config set-up work small small {lr} x y\n"
    assert jobterm.read("exp/work/logs/t-001.log") == jobterm.log(1) == f"flag {rest}"
    assert jobterm.read("exp/work/logs/t-001.log.1") == f"file {rest}"
    assert jobterm.log(1, "--attempt", 1) == f"file {rest}"


def test_jobs_that_reuse_a_log_path_each_keep_their_logs(jobterm):
    jobterm.write("same.log", "by hand\n")
    for _ in range(3):
        jobterm.sh("echo {id}.{attempt}; false", "--log", "same.log", "--retries", 1)
        jobterm.reaches("last")
    assert jobterm("resume", 1, "--retries", 0, "--follow", code=1).stdout == "1.3\n"
    for job, attempt in ((1, 1), (1, 2), (1, 3), (2, 1), (2, 2), (3, 1), (3, 2)):
        assert jobterm.log(job, "--attempt", attempt) == f"{job}.{attempt}\n"
    assert (jobterm.read("same.log"), jobterm.read("same.log.0")) == ("1.3\n", "by hand\n")


def test_a_failed_setup_or_a_missing_program_fails_the_job_and_says_why(jobterm):
    jobterm.sh("touch ran", "--setup", "false", "--wait", code=1)
    assert not (jobterm.project / "ran").exists()
    assert "no-such-program" in jobterm("run", "--wait", "no-such-program", code=1).stderr
    assert jobterm.job(2)["exit_code"] == 127


def test_the_run_folder_holds_what_repeats_the_run(jobterm):
    script = jobterm.write("train.sh", "echo old\n")
    git = ["git", "-C", jobterm.project, "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *words], check=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True)
    script.write_text("echo new\n")
    for flags in ((), ("--snapshot",)):
        [job] = jobterm.json(
            "run", "--wait", "--runs-dir", "runs", "--sweep", "s=7", *flags, "sh", "train.sh", "{s}"
        )
        folder = Path(job["run_dir"])
        assert folder.parent == jobterm.project / "runs"
        assert folder.name.endswith(f"_{job['id']}_train")
        described = tomllib.loads((folder / "job.toml").read_text())
        assert (described["command"], described["params"]) == ("sh train.sh 7", {"s": "7"})
        until(lambda: "+echo new" in jobterm.read(folder / "git.diff"))  # noqa: B023
        assert jobterm.read(folder / "git.commit") == commit
        until(lambda: "state=done" in jobterm.read(folder / "attempt-1/status"))  # noqa: B023


def test_discard_under_drops_only_a_short_first_attempt(jobterm):
    folder = Path(jobterm.job(jobterm.sh("true", "--discard-under", "1h"))["run_dir"])
    jobterm.reaches(1)
    until(lambda: not folder.exists())
    jobterm("resume", 1, "--rerun", "--wait")
    until(lambda: not jobterm.processes())
    assert (folder / "attempt-2/log").exists()


def test_discard_under_keeps_a_result_and_a_crashed_jobs_log(jobterm):
    flags = ("--discard-under", "1h", "--wait")
    made = jobterm.sh("echo 1 >{run_dir}/r", "--creates", "{run_dir}/r", *flags)
    crashed = jobterm.sh("echo why; exit 1", *flags, code=1)
    until(lambda: not jobterm.processes())
    assert Path(jobterm.job(made)["run_dir"], "r").read_text() == "1\n"
    assert jobterm.log(crashed) == "why\n"


def test_the_linkers_variables_are_set_after_the_shells_that_macos_takes_them_from(jobterm):
    jobterm.env["DYLD_LIBRARY_PATH"] = "/opt/lib"
    jobterm.sh("echo $DYLD_LIBRARY_PATH", "--setup", "unset DYLD_LIBRARY_PATH", "--wait")
    assert jobterm.log(1) == "/opt/lib\n"
