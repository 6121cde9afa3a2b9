"""The real command in a real tmux."""

import subprocess
import sys

from tests.harness import blocked_on, until
from tests.tui.seat import steps

WHEEL_DOWN = 65


def test_queue_paste_copy_resize_and_quit_while_the_job_goes_on(jobterm, tmux):
    tmux.start(size=(80, 24))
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


def test_the_mouse_and_a_notification_pass_through_a_terminal(jobterm, tmux):
    jobterm.launch(steps(first="true", second=f"{blocked_on('go')}; exit 3"), "--hold")
    tmux.start()
    tmux("pipe-pane", f"cat > {jobterm.project}/sent")
    tmux.point("2 second")
    tmux.sees("▌ ◆ 2 second")
    tmux("send-keys", "k")
    tmux.sees("▌ ◆ 1 first")
    tmux.point("◆ 1 first", WHEEL_DOWN)
    tmux.sees("▌ ◆ 2 second")
    tmux.point("h hold")
    tmux.sees("● 2 second")
    jobterm.write("go")
    wrapped = b"\x1bPtmux;\x1b\x1b]9;jobterm: 2 second failed: exit code 3.\x1b\x1b\\\x1b\\"
    until(lambda: wrapped in (jobterm.project / "sent").read_bytes(), tmux.screen)


def test_the_first_frame_waits_for_nothing_that_it_does_not_show():
    code = "import sys, jobterm.tui.app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    heavy = (
        "asyncssh",
        "psutil",
        "plotille",
        "pyperclip",
        "jobterm.tui.screens.dialogs",
        "jobterm.tui.actions.",
    )
    assert not [
        name for name in loaded if name.startswith((*heavy, "jobterm.actions.view.job_view"))
    ]
