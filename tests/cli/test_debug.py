import os
import re
import shutil
import signal
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.cli.terminal import Terminal
from tests.harness import blocked_on, is_alive, until

CRASH = """
    import os, sys
    def step(batch):
        answer = batch * 2
        raise ValueError("bad batch")
    names = ("SHELL_ONLY", "MODE", "CUDA_VISIBLE_DEVICES")
    print("sees", *map(os.environ.get, names), sys.argv[1:])
    step(21)
"""
BUSY = """
    def crunch():
        for n in range(1_000_000):
            n * n
    crunch()
"""


def test_a_crash_opens_the_debugger_on_the_code_and_gpu_that_the_job_had(jobterm, gpus):
    jobterm.write("train.py", CRASH)
    flags = ("--gpu-ids", 1, "--snapshot", "--env", "MODE=fast", "--wait")
    jobterm("run", *flags, "--", "python", "train.py", "{run_dir}", env={"SHELL_ONLY": "x"}, code=1)
    jobterm.write("train.py", "print('edited')")
    jobterm.sh(blocked_on("free"), "--gpu-ids", 1)
    jobterm.reaches(2, "running")
    jobterm.sh("true", "--gpu-ids", 1)
    with Terminal(jobterm, "debug", 1) as terminal:
        terminal.shows("Waiting: ")
        jobterm.write("free")
        terminal.answer("(Pdb)", "p answer + 1000")
        terminal.shows("1042")
        jobs = jobterm.jobs()
        assert [job["state"] for job in jobs] == ["failed", "done", "queued", "running"]
        assert f"sees x fast 1 ['{jobs[3]['run_dir']}']" in terminal.text
        terminal.type("q\n")
        assert terminal.exit_code() == 1
    assert "ValueError: bad batch" in jobterm.reaches(4, "failed")["reason"]
    jobterm.reaches(3, "done")


def test_python_is_reached_however_it_is_started(jobterm):
    jobterm.write("src/pkg/train.py", f"    import sys; sys.excepthook = print\n{CRASH}")
    jobterm.write("src/sitecustomize.py", "import os; os.environ['MODE'] = 'customized'")
    jobterm.sh("PYTHONPATH=src python -m pkg.train </dev/null 2>&1 | tee out.txt", "--hold")
    with Terminal(jobterm, "debug", 1) as terminal:
        terminal.answer("(Pdb)", "p answer + 1000")
        terminal.answer("1042", "q")
        assert terminal.exit_code() == 0
    assert "customized" in jobterm.read("out.txt")

    # `last` is now the placeholder, which stands for job 1.
    again = jobterm("debug", "last", stdin=subprocess.DEVNULL)
    assert "Running 1 " in again.stderr and "(Pdb)" in again.stdout
    launcher = "import subprocess; subprocess.check_call(['python', '-c', '1/0'])"
    jobterm.sh(f'python -c "{launcher}" 2>&1', "--hold")
    assert jobterm("debug", "last", code=1).stdout.count("(Pdb)") == 1
    jobterm.sh("exit 3", "--hold")
    assert "no debugger opened" in jobterm("debug", "last", code=3).stderr


@pytest.mark.parametrize("ending", ["kill", "hang up", "cancel"])
def test_the_gpu_is_freed_however_it_ends(jobterm, gpus, ending):
    jobterm.sh("trap '' HUP; echo $$ > pid; echo begun; exec sleep 600", "--gpus", 2, "--hold")
    with Terminal(jobterm, "debug", 1) as terminal:
        terminal.shows("begun")
        if ending == "kill":
            terminal.process.send_signal(signal.SIGKILL)
        elif ending == "hang up":
            terminal.hang_up()
        else:
            jobterm("cancel", 2)
        assert jobterm.reaches(2)["state"] == ("failed" if ending == "kill" else "cancelled")
        assert not is_alive(int(jobterm.read("pid")))
        until(lambda: terminal.process.poll() is not None)


def test_ctrl_c_while_it_waits_gives_up_its_place(jobterm, gpus):
    gpus.occupy(0)
    jobterm.sh("true", "--gpu-ids", 0, "--hold")
    with Terminal(jobterm, "debug", 1) as terminal:
        terminal.shows("Waiting: ")
        terminal.type("\x03")
        assert terminal.exit_code() == 130
    assert jobterm.states() == ["held", "cancelled"]


@pytest.mark.parametrize("graphviz", ["as installed", "missing"])
def test_the_profile_names_the_top_functions_and_draws_them(jobterm, tmp_path, graphviz):
    jobterm.write("profile.py", BUSY)
    jobterm.sh("python -c 'import profile'", "--hold")
    (tmp_path / "mkdir").symlink_to(shutil.which("mkdir"))
    env = {"PATH": str(tmp_path)} if graphviz == "missing" else {}
    done = jobterm("debug", 1, "--profile", env=env)
    lines = done.stdout.splitlines()
    assert any("crunch (profile.py:1)" in line for line in lines)
    picture = Path(lines[-2].removeprefix("Call graph: "))
    assert str(picture.parent) == jobterm.reaches(2, "done")["run_dir"]
    if graphviz == "missing":
        [command] = re.findall("install Graphviz and run: (.*)", done.stderr)
        subprocess.run(command, shell=True, check=True)
        picture = Path(f"{picture}.svg")
    assert "profile:1:crunch" in "".join(ElementTree.parse(picture).getroot().itertext())


def test_a_remote_job_can_be_run_here(jobterm, cluster, remote_folder):
    jobterm.use_cluster(cluster.ssh_config, more=f'root = "{remote_folder}"\nbackend = "direct"')
    jobterm.sh("pwd", "--remote", "cluster", "--hold")
    assert os.path.samefile(jobterm("debug", 1, "--local").stdout.strip(), jobterm.project)
