import signal

import pytest

from tests.cli.terminal import Terminal
from tests.harness import blocked_on


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_closes_a_busy_console_and_the_job_goes_on(jobterm, ending):
    jobterm.sh(blocked_on("go"), "--name", "patient")
    jobterm.reaches(1, "running")
    with Terminal(jobterm) as terminal:
        terminal.shows("patient")
        terminal.type("?" + "help" * 5)
        terminal.process.send_signal(ending)
        assert terminal.exit_code() == 128 + ending
        assert terminal.is_restored()
        assert "Traceback" not in terminal.text
    jobterm.write("go")
    assert jobterm.reaches(1)["state"] == "done"
