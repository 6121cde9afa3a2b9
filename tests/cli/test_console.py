import signal

import pytest

from tests.cli.terminal import Terminal
from tests.harness import blocked_on, until


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT])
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


def test_a_closed_window_ends_it(jobterm):
    with Terminal(jobterm) as terminal:
        terminal.shows("No jobs yet")
        terminal.hang_up()
        # It may meet the failed read before the signal. It must not need its last resort, ALRM.
        assert terminal.exit_code() in (-signal.SIGHUP, 1)


@pytest.mark.parametrize("finishes", [True, False])
def test_an_action_under_way_is_finished_or_said_to_be_cut_short(jobterm, context, finishes):
    jobterm.sh("true", "--hold", "--name", "patient")
    until(lambda: not jobterm.processes())
    with Terminal(jobterm) as terminal:
        terminal.shows("patient")
        with context.store.locked():
            terminal.type("3h")
            terminal.shows("Changing 1 patient")
            terminal.process.terminate()
            if not finishes:
                terminal.exit_code()
        assert terminal.exit_code() == 143
        assert ("cut short" in terminal.text) != finishes
    assert jobterm.reaches(1, "done" if finishes else "held")
