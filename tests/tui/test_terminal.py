"""The real command in a real tmux."""

import subprocess
import sys
import uuid

import pytest

from tests.harness import until


class Tmux:
    def __init__(self, jobterm):
        self._argv = ["tmux", "-u", "-f", "/dev/null", "-L", f"jobterm-{uuid.uuid4().hex[:8]}"]
        self._jobterm = jobterm

    def __call__(self, *args, check=True):
        env = self._jobterm.env | {"LANG": "C.UTF-8", "COLUMNS": "80"}
        place = {"env": env, "cwd": self._jobterm.project}
        done = subprocess.run([*self._argv, *args], capture_output=True, text=True, **place)
        assert not check or done.returncode == 0, done.stderr
        return done.stdout

    def screen(self):
        return self("capture-pane", "-p")

    def sees(self, *texts):
        until(lambda: all(map(self.screen().__contains__, texts)), self.screen)


@pytest.fixture
def tmux(jobterm):
    tmux = Tmux(jobterm)
    yield tmux
    tmux("kill-server", check=False)


def test_queue_paste_copy_resize_and_quit_while_the_job_goes_on(jobterm, tmux):
    tmux("new-session", "-d", "-x80", "-y24", "jobterm; echo left with $?; sleep 600")
    tmux.sees("No jobs yet")
    tmux("send-keys", "-l", "necho 'Epoch 7/9 [/é]'; until [ -e go ]; do sleep 0.1; done")
    tmux("send-keys", "Enter")
    tmux.sees("1 running", " 7/9", "│ Epoch 7/9 [/é]")

    tmux("set-buffer", "xyq")
    tmux("paste-buffer", "-p", "-d")
    tmux("send-keys", "y", "Enter")
    tmux.sees("Copied the id to")
    assert tmux("show-buffer") == "1"

    tmux("resize-window", "-x250", "-y70")
    tmux.sees("Plots", "run folder", "Epoch 7/9 [/é]")
    tmux("send-keys", "q")
    tmux.sees("left with 0")
    assert jobterm.job(1)["state"] == "running"
    jobterm.write("go")
    assert jobterm.reaches(1)["state"] == "done"


def test_the_first_frame_waits_for_nothing_that_it_does_not_show():
    code = "import sys, jobterm.tui.app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    heavy = (
        "asyncssh",
        "psutil",
        "plotille",
        "pyperclip",
        "jobterm.tui.dialogs",
        "jobterm.tui.verbs",
    )
    assert not [name for name in loaded if name.startswith((*heavy, "jobterm.actions.board"))]
