"""Slurm sends TERM to the script alone on some sites, and to every process on others."""

import os
import shutil
import signal
import sys

import pytest

from jobterm.backends.slurm.jobfiles import SCRIPT_OPTIONS
from tests.harness import until

# It counts TERMs for long enough that a relayed one would have come.
SAVER = """
import signal, time
heard = []
signal.signal(signal.SIGTERM, lambda *_: heard.append(1))
print("up")
while not heard: time.sleep(0.05)
time.sleep(2)
print("saved after", len(heard))
"""


def listening(bench, command):
    """Once the relay has set its trap, which it does before its first nap."""
    options = {"term_reaches": "either", "relay_filter": SCRIPT_OPTIONS.relay_filter}
    run = bench.start(bench.job(command), **options).saying("up")
    until(lambda: ["sleep", "5"] in run.command_lines())
    return run


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_program_hears_term_once_and_may_save_after_its_shell_has_died(bench, send):
    (bench.work / "save.py").write_text(SAVER)
    run = listening(bench, f"{sys.executable} save.py; echo went on")
    send(run.process.pid, signal.SIGTERM)
    assert (run.finish().code, run.outcome.state) == (143, "failed")
    assert run.log == "up\nsaved after 1\n"


def test_srun_and_its_tasks_are_left_to_slurm(bench):
    (bench.tools / "srun").symlink_to(shutil.which("dash"))
    listen = """-c 'trap "echo $0 heard" TERM; : >$0; until [ -e leave ]; do sleep 0.1; done'"""
    command = f"""
        srun {listen} launcher &
        SLURM_STEP_ID=0 sh {listen} task &
        trap 'echo command heard' TERM
        until [ -e launcher ] && [ -e task ]; do sleep 0.1; done
        echo up
        until [ -e leave ]; do sleep 0.1; done"""
    run = listening(bench, command)
    run.process.terminate()
    run.saying("command heard")
    (bench.work / "leave").touch()
    assert run.finish().log.count("heard") == 1
