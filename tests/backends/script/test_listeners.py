"""A warning or a `jobterm signal` finds the program that handles it, behind shells."""

import signal
import sys

import pytest

# Its worker inherits the handler, and must not be told as well.
TRAINER = """
import os, signal, time
def hear(number, _): print("heard", number)
for each in (signal.SIGUSR1, signal.SIGINT): signal.signal(each, hear)
if os.fork(): print("up")
while not os.path.exists("leave"): time.sleep(0.05)
"""
TRAIN = f"{sys.executable} train.py"


@pytest.fixture(autouse=True)
def programs(bench):
    (bench.work / "train.py").write_text(TRAINER)
    (bench.work / "wrapper").write_text(f"{TRAIN}; echo after")


def leave(bench, run):
    (bench.work / "leave").touch()
    return run.finish()


@pytest.mark.parametrize("command", [f"{TRAIN} | cat; echo after", "sh wrapper && :"])
def test_a_shell_with_no_trap_is_passed_over(bench, command):
    run = bench.start(bench.job(command)).saying("up")
    run.process.send_signal(signal.SIGUSR1)
    leave(bench, run.saying("heard"))
    assert (run.log, run.outcome.state) == (f"up\nheard {signal.SIGUSR1:d}\nafter\n", "done")


def test_a_shell_with_a_trap_keeps_the_signal(bench):
    command = f"trap 'echo trapped' USR1; {TRAIN} & until wait; do :; done"
    run = bench.start(bench.job(command)).saying("up")
    run.process.send_signal(signal.SIGUSR1)
    assert leave(bench, run.saying("trapped")).log == "up\ntrapped\n"


def test_ctrl_c_reaches_the_program_that_a_shell_waits_for(bench):
    run = bench.start(bench.job("sh wrapper; :")).saying("up")
    run.process.send_signal(signal.SIGINT)
    assert leave(bench, run.saying("heard")).log.count("heard") == 1


def test_with_no_handler_anywhere_the_command_dies_of_it(bench):
    run = bench.start(bench.job("echo up; sleep 600; echo after")).saying("up")
    run.process.send_signal(signal.SIGUSR1)
    assert run.finish().outcome.exit_code == 128 + signal.SIGUSR1
