"""Verbs on a store that is behind Slurm: here only a verb brings news."""

import pytest

from tests.backends.slurm.end_to_end.helpers import (
    NEVER,
    blocked_on,
    connect,
    lines_of,
    squeue,
)
from tests.harness import until


@pytest.fixture
def laptop(jobterm, account, relay):
    connect(jobterm, account, relay, poll=3600)
    jobterm("ls", "--remote", "cluster", "--backend", "slurm")
    return jobterm


@pytest.fixture
def stopped(laptop, account):
    """Job 1 has failed unseen. Slurm drops 3 and 4 only when 2, of the same array, has ended."""
    laptop.launch(f"""
        on_failure = "stop"
        [[job]]
        command = "if [ {{n}} = 1 ]; then [ -e ~/mended ]; else {blocked_on("go")}; fi"
        sweep = {{ n = [1, 2] }}
        [[job]]
        command = "echo third >>~/ran"
        [[job]]
        command = "echo fourth >>~/ran"
    """)
    until(lambda: sorted(squeue(account, "State").values()) == [["PENDING"]] * 2 + [["RUNNING"]])
    return laptop


def poll(laptop):
    """A cancel is delivered by one."""
    laptop("cancel", laptop.sh("true", *NEVER))


def run_out(account):
    """With no poll, as if the laptop were closed. Returns what ran."""
    account.run("touch go")
    until(lambda: not squeue(account), lambda: squeue(account, "State", "Reason"))
    return lines_of(account, "ran")


def test_a_failure_is_resumed_and_the_batch_needs_no_more_polls(stopped, account):
    account.run("touch mended")
    stopped("resume", 1)
    assert run_out(account) == ["third", "fourth"]


@pytest.mark.parametrize("dropped_first", [True, False])
def test_a_release_lets_just_that_job_past_the_failure(stopped, account, dropped_first):
    if dropped_first:
        poll(stopped)
        run_out(account)
    stopped("release", 3)
    assert run_out(account) == ["third"]


@pytest.mark.parametrize("dropped_first", [True, False])
def test_a_hold_outlasts_the_drop(stopped, account, dropped_first):
    if dropped_first:
        run_out(account)
    stopped("hold", 3, 4)
    account.run("touch go mended")
    stopped("resume", 1)
    until(lambda: list(squeue(account, "Reason").values()) == [["JobHeldUser"]] * 2)
    assert stopped.job(3)["reason"] == "held by you"
    stopped("release", 3, 4)
    assert run_out(account) == ["third", "fourth"]


def test_launching_again_repeats_what_has_just_failed(stopped, account):
    account.run("touch mended")
    assert "1 queued" in stopped("launch", "queue.toml").stderr
    assert run_out(account) == ["third", "fourth"]


def test_a_move_does_not_forget_a_failed_point(stopped, account):
    stopped("move", 4, "--before", 3)
    assert run_out(account) == []


def test_a_hold_reaches_a_job_that_was_released_by_hand(laptop, account):
    key = laptop.job(laptop.sh("true", "--hold", *NEVER))["scheduler_id"]
    account.run(f"scontrol release {key}")
    laptop("hold", 1)
    assert squeue(account, "Reason")[key] == ["JobHeldUser"]
    account.run(f"scancel {key}")
    assert "it is cancelled by now" in laptop("release", 1, code=1).stderr


def test_a_hold_by_hand_goes_along_with_a_job_that_is_sent(laptop, account):
    key = laptop.job(laptop.sh("true", *NEVER))["scheduler_id"]
    account.run(f"scontrol uhold {key}")
    laptop("send", 1, "--local")
    assert (laptop.job(1)["remote"], laptop.job(1)["state"]) == (None, "held")


def test_a_job_that_starts_as_it_is_held_is_not_called_held(laptop, account):
    key = laptop.job(laptop.sh(blocked_on("go"), *NEVER))["scheduler_id"]
    start = f"real update JobId={key} Partition=cpu; squeue -h -t R -j {key} | grep -q ."
    account.wrap("scontrol", f'[ $1 != uhold ] || until {start}; do sleep 0.3; done\nreal "$@"')
    assert "started" in laptop("hold", 1, code=1).stderr
    assert squeue(account, "Reason")[key] != ["JobHeldUser"]
    run_out(account)
    assert "had finished" in laptop("cancel", 1).stderr
