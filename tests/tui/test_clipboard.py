"""The desktop's clipboard, on a real X server that draws nothing."""

import os
import subprocess

import pytest

from jobterm.tui.actions.copy import copy_outside_terminal
from tests.harness import until


@pytest.fixture
def desktop(jobterm, monkeypatch):
    argv = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        jobterm.env["DISPLAY"] = f":{int(server.stdout.readline())}"
        monkeypatch.setenv("DISPLAY", jobterm.env["DISPLAY"])
        yield server
        server.terminate()


def pasted():
    argv = ["xclip", "-o", "-selection", "clipboard"]
    return subprocess.run(argv, capture_output=True, encoding="utf-8").stdout


def test_y_reaches_the_desktop_and_the_text_outlives_the_terminal(jobterm, desktop, tmux):
    jobterm.sh("echo 評価 [/a]", "--hold")
    tmux.start()
    tmux.sees("◆ 1")
    tmux("send-keys", "y", "j", "Enter")
    tmux.sees("Copied the command to the clipboard.")
    tmux("kill-server")
    until(lambda: pasted() == "echo 評価 [/a]", pasted)


def test_a_desktop_that_has_gone_is_not_said_to_have_the_text(desktop, capfd):
    desktop.terminate()
    desktop.wait()
    assert copy_outside_terminal("lost") == ""
    assert capfd.readouterr() == ("", "")


def test_over_ssh_the_far_desktop_is_left_alone(desktop, monkeypatch):
    monkeypatch.setenv("SSH_TTY", os.devnull)
    assert copy_outside_terminal("for the laptop") == ""
    assert pasted() == ""
