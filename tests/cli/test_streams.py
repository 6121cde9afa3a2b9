"""Commands whose standard streams are closed or full."""

import subprocess

import pytest

from tests.cli.terminal import Terminal
from tests.harness import blocked_on


def in_a_shell(jobterm, code):
    options = {"env": jobterm.env, "cwd": jobterm.project, "capture_output": True, "text": True}
    return subprocess.run(["sh", "-c", code], **options)


@pytest.mark.parametrize("closed", [">&-", "2>&-", "<&-", "<&- >&- 2>&-"])
def test_a_closed_stream_counts_as_dev_null(jobterm, closed):
    run = "jobterm run --wait --sweep n=1,2 -- echo {n}"
    done = in_a_shell(jobterm, f"{run} {closed} && jobterm logs 2 {closed} && jobterm ls {closed}")
    assert done.returncode == 0 and "Traceback" not in done.stderr
    assert "queued" not in done.stdout and jobterm.states() == ["done", "done"]


def test_output_that_cannot_be_written_is_one_error(jobterm):
    jobterm.sh("true", "--hold")
    done = in_a_shell(jobterm, "jobterm ls >/dev/full")
    assert done.returncode == 1 and done.stderr.count("No space left") == 1


def test_wait_redraws_on_a_terminal_and_leaves_the_cursor_visible(jobterm):
    jobterm.sh(f"echo '[bold]half way'; {blocked_on('go')}")
    with Terminal(jobterm, "wait", 1) as terminal:
        terminal.shows("0/1  1 running")
        terminal.shows("[bold]half way")
        assert terminal.text.rfind("\x1b[?25h") > terminal.text.rfind("\x1b[?25l")
        jobterm.write("go")
        assert terminal.exit_code() == 0
        assert terminal.text.rpartition("\x1b[2K")[2].strip() == "1 done"
