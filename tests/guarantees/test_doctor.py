"""Each finding of `jobterm doctor` comes with its fix. The fault tests have more of them."""

import re
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from jobterm.actions.doctor.machine import logout_finding
from jobterm.backends.transport.base import Result
from tests.guarantees.helpers import await_idle, running_job
from tests.harness import until


def findings(jobterm, *flags, **options):
    found = jobterm.json("doctor", *flags, **options)
    assert all(bool(each["fix"]) == (each["level"] != "ok") for each in found)
    return found


def about(found, check):
    return "\n".join("{level} {text} {fix}".format(**f) for f in found if f["check"] == check)


def follow_advice(text):
    subprocess.run(re.search("run `(.*?)`", text)[1], shell=True, check=True)


def test_a_fresh_machine_passes_and_is_left_as_it_was(jobterm, gpus):
    found = findings(jobterm)
    topics = {"config", "state", "runner", "driver", "logout", "clipboard"}
    assert {each["check"] for each in found} == topics
    assert "0 RTX 4090, 1 RTX 3080 Ti" in about(found, "driver")
    assert not jobterm.home.exists()


def test_a_shell_inside_a_schedulers_job_is_warned_of(jobterm):
    said = about(findings(jobterm, env={"SLURM_JOB_ID": "77"}), "logout")
    assert "warning this shell is inside the Slurm job 77, whose end also ends direct jobs" in said
    assert "use --backend slurm" in said


def test_a_broken_config_is_named_by_line_and_stops_no_other_check(jobterm):
    jobterm.config.write_text("[local]\ncpu = 2\n")
    found = findings(jobterm, code=1)
    assert f"{jobterm.config}:2: unknown key 'cpu'" in about(found, "config")
    assert [each["check"] for each in found if each["level"] == "problem"] == ["config"]


def test_a_bad_theme_and_a_bad_key_are_both_named(jobterm):
    jobterm.configure('theme = "drak"\n[keys]\ncancle = "X"')
    said = about(findings(jobterm, code=1), "config")
    assert "'drak'" in said and "no action 'cancle'" in said
    jobterm.configure('theme = "dark"\n[keys]\ncancel = "X"')
    assert about(findings(jobterm), "config").startswith("ok ")


def test_its_advice_mends_what_it_finds(jobterm):
    jobterm.configure('defaults.env.HF_TOKEN = "x"')
    jobterm.config.chmod(0o644)
    unlisted = jobterm.sh("true", "--hold")
    await_idle(jobterm)
    (jobterm.home / "live" / f"{unlisted}-{unlisted}").unlink()
    running_job(jobterm)
    jobterm.home.chmod(0o755)
    runner = psutil.Process(jobterm.runner())
    while runner.suspend() or any(file.path.endswith("/lock") for file in runner.open_files()):
        runner.resume()
    own = ("config", "state", "runner")
    wrong = [f for f in findings(jobterm, code=1) if f["check"] in own and "run `" in str(f["fix"])]
    assert [each["check"] for each in wrong] == ["config", "state", "state", "runner"]
    for each in wrong:
        follow_advice(each["fix"])
    assert not any(each in wrong for each in findings(jobterm))


FREEZE = """import os, signal
from jobterm.core.store.store import Store
with Store(os.environ["JOBTERM_HOME"]).locked():
    print(flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)"""


def test_a_frozen_holder_of_the_lock_is_named_and_hangs_no_listing(jobterm):
    jobterm.sh("true", "--hold")
    await_idle(jobterm)
    holder = subprocess.Popen(
        [sys.executable, "-c", FREEZE], env=jobterm.env, stdout=subprocess.PIPE
    )
    holder.stdout.readline()
    assert jobterm.states() == ["held"]
    follow_advice(about(findings(jobterm, code=1), "state"))
    holder.communicate(timeout=60)
    jobterm("release", 1)


def test_ctrl_z_takes_effect_only_once_the_lock_is_free(jobterm):
    argv = [sys.executable, "-c", FREEZE.replace("SIGSTOP", "SIGTSTP")]
    holder = psutil.Popen(argv, env=jobterm.env, process_group=0)
    until(lambda: holder.status() == psutil.STATUS_STOPPED)
    assert jobterm.ids("run", "--", "true", timeout=60) == [1]
    holder.resume()
    assert holder.wait() == 0


class Answering:
    remote = ""

    def __init__(self, facts):
        self._facts = f"user=ada;{facts}".replace(";", "\n").encode()

    def run(self, script, timeout):
        return Result(0, self._facts, b"")


@pytest.mark.parametrize(
    ("facts", "level"),
    [
        ("KillUserProcesses=no;Linger=no", "ok"),
        ("KillUserProcesses=yes;Linger=yes", "problem"),
        ("KillUserProcesses=yes;KillExcludeUsers=bob ada", "ok"),
        ("KillUserProcesses=yes;user=root", "ok"),
        ("KillUserProcesses=no;KillOnlyUsers=ada", "problem"),
        ("KillUserProcesses=yes;KillOnlyUsers=bob", "ok"),
        ("cgroup=0::/user.slice/user@1000.service/app.slice;Linger=no", "problem"),
        (
            "cgroup=0::/user.slice/user@1000.service/run.scope;Linger=yes;KillUserProcesses=yes",
            "ok",
        ),
        ("kernel=5.15.167.4-microsoft-standard-WSL2", "warning"),
    ],
)
def test_whether_logging_out_kills_jobs(facts, level):
    assert logout_finding(Answering(facts)).level == level


def test_each_remote_and_its_schedulers_are_checked(jobterm, cluster, relay, tmp_path):
    relay.cut()
    config = tmp_path / "ssh_config"
    down = f"Host cluster-neighbour\n  Port {relay.port}\n"
    config.write_text(down + Path(cluster.ssh_config).read_text())
    jobterm.env["JOBTERM_SSH_CONFIG"] = str(config)
    jobterm.configure("""
        remote.cluster = {}
        remote.cluster-neighbour = {}
        remote.plain = { host = "cluster-tcsh", backend = "direct", root = "/etc/jobterm" }
    """)
    found = findings(jobterm, code=1)
    assert "ok Slurm answers" in about(found, "remote cluster")
    assert "ok HTCondor answers" in about(found, "remote cluster")
    assert "problem Cannot reach" in about(found, "remote cluster-neighbour")
    assert "problem /etc/jobterm cannot be written" in about(found, "remote plain")
    assert "ok jobs go on after you log out" in about(found, "remote plain")
