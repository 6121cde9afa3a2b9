"""Commands whose standard streams are closed or full."""

import subprocess

import pytest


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
