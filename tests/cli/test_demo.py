import re
import signal
from pathlib import Path

import psutil
import pytest

from tests.cli.terminal import Terminal
from tests.harness import is_alive, until


@pytest.fixture
def scratch(tmp_path):
    (folder := tmp_path / "scratch").mkdir()
    return folder


def move_to_demo(jobterm, scratch):
    """Later commands of this test look at the demo's state."""
    [jobs] = until(lambda: list(scratch.glob("*/state/jobs/0")))
    jobterm.home = jobs.parent.parent
    jobterm.env["JOBTERM_HOME"] = str(jobterm.home)


def test_its_trainings_learn_and_the_failed_one_resumes(jobterm, scratch):
    own_state = jobterm.home
    env = {"TMPDIR": str(scratch), "DEMO_EPOCH_SECONDS": "0"}
    with Terminal(jobterm, "demo", env=env) as terminal:
        terminal.shows("too-fast")
        move_to_demo(jobterm, scratch)
        until(lambda: terminal.text and jobterm.job("report")["state"] == "done")
        assert "The best rate is" in jobterm.log("report")
        assert all(job["metrics"]["acc"] > 95 for job in jobterm.jobs("train"))
        assert re.search(r"^Epoch 3/40 \| loss 0\.\d+", jobterm.log(2), re.MULTILINE)
        assert "the loss diverged" in jobterm.reaches("too-fast", "failed")["reason"]

        jobterm("resume", "too-fast")
        assert jobterm.reaches("too-fast", "done")["metrics"]["acc"] > 95
        assert "Epoch 2/40" not in jobterm.log("too-fast")
        assert all(job["gpu_ids"] == [] for job in jobterm.jobs())
        terminal.type("q")
        assert terminal.exit_code() == 0
    assert not [*scratch.iterdir(), *jobterm.project.iterdir(), *jobterm.processes()]
    assert not own_state.exists()


@pytest.mark.parametrize("ending", ["quit", "SIGTERM", "SIGKILL", "closed terminal"])
def test_nothing_is_left_however_it_ends(jobterm, scratch, ending):
    with Terminal(jobterm, "demo", env={"TMPDIR": str(scratch)}) as terminal:
        terminal.shows("too-fast")
        move_to_demo(jobterm, scratch)
        until(lambda: any(map(Path.read_text, jobterm.home.glob("runs/*/attempt-1/log"))))
        started = [*jobterm.processes(), *psutil.Process(terminal.process.pid).children()]
        if ending == "quit":
            terminal.type("q")
        elif ending == "closed terminal":
            terminal.hang_up()
        else:
            terminal.process.send_signal(signal.Signals[ending])
        terminal.exit_code()
        if ending in ("quit", "SIGTERM"):
            assert terminal.is_restored()
    until(lambda: not any(is_alive(each.pid) for each in started), started)
    assert not [*scratch.iterdir(), *jobterm.processes()]


def test_its_search_is_pruned(jobterm, scratch):
    env = {"TMPDIR": str(scratch), "DEMO_EPOCH_SECONDS": "0.15"}
    with Terminal(jobterm, "demo", env=env) as terminal:
        until(lambda: "pruned" in terminal.text, patience=120)
        assert "pip install" not in terminal.text


def test_without_optuna_its_search_runs_whole_and_it_says_so(jobterm, scratch, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['optuna'] = None")
    env = {"TMPDIR": str(scratch), "PYTHONPATH": str(tmp_path)}
    with Terminal(jobterm, "demo", env=env) as terminal:
        terminal.shows("needs Optuna: pip install 'jobterm[")
        move_to_demo(jobterm, scratch)
        assert len(jobterm.jobs("search")) == 24


def test_it_needs_a_terminal(jobterm, scratch):
    assert "needs a terminal" in jobterm("demo", env={"TMPDIR": str(scratch)}, code=2).stderr
    assert not list(scratch.iterdir())
