"""A job behind a failure leaves HTCondor's queue a little later, and a poll tells later still."""

from contextlib import closing

import pytest

from jobterm.actions import resume
from jobterm.actions.lookup import select
from jobterm.actions.view.job_view import JobView
from jobterm.core.store.store import Store
from jobterm.runner.context import Context
from tests.backends.condor.end_to_end.helpers import NEVER, queue
from tests.backends.slurm.end_to_end.helpers import blocked_on
from tests.harness import until

GATE = "-constraint 'JobtermGate =!= undefined'"


@pytest.fixture
def stopped(laptop, account):
    """Job 1 is known to have failed. Job 2 is still in the queue, since the gate is held."""
    laptop.config.write_text(laptop.config.read_text().replace("poll = 1", "poll = 3600"))
    laptop.launch(f"""
        order = "any"
        on_failure = "stop"
        [[job]]
        command = "{blocked_on("go")}; [ -e ~/mended ]"
        [[job]]
        command = "echo second"
        wait_for = [{{ file = "{account.home}/turn" }}]
    """)
    until(lambda: ["2", "true"] in queue(account, "JobStatus", "JobtermOpen").values())
    account.run(f"condor_hold {GATE}; touch go")
    until(lambda: len(queue(account, "JobStatus")) == 2)
    poll(laptop)
    assert laptop.states(1, 2) == ["failed", "held"]
    return laptop


def poll(laptop):
    """A cancel is delivered by one."""
    laptop("cancel", laptop.sh("true", *NEVER))


def let_the_gate_drop_it(account):
    account.run(f"condor_release {GATE}")
    until(lambda: not queue(account, "JobStatus"))
    account.run("touch turn")


def reaches(laptop, *states):
    until(lambda: poll(laptop) or laptop.states(1, 2) == list(states), laptop.jobs)


def test_a_release_just_after_the_drop(stopped, account):
    let_the_gate_drop_it(account)
    stopped("release", 2)
    reaches(stopped, "failed", "done")
    assert stopped.log(2) == "second\n"


def test_a_release_just_before_the_drop(stopped, account):
    stopped("release", 2)
    account.run(f"condor_release {GATE}; touch turn")
    until(lambda: not queue(account, "JobStatus"))
    poll(stopped)
    assert stopped.states(1, 2) == ["failed", "done"]
    assert stopped.log(2) == "second\n"


def test_a_cancel_just_after_the_drop(stopped, account):
    let_the_gate_drop_it(account)
    stopped("cancel", 2)
    assert stopped.states(1, 2) == ["failed", "cancelled"]


@pytest.mark.parametrize("dropped_first", [True, False])
def test_a_hold_outlasts_the_drop(stopped, account, dropped_first):
    if dropped_first:
        let_the_gate_drop_it(account)
    stopped("hold", 2)
    if not dropped_first:
        let_the_gate_drop_it(account)
        poll(stopped)
    account.run("touch mended")
    stopped("resume", 1)
    reaches(stopped, "done", "held")
    assert stopped.job(2)["reason"] == "held by you"
    stopped("release", 2)
    reaches(stopped, "done", "done")


def test_a_resume_withdraws_no_job_that_a_poll_has_submitted_again_since(laptop, monkeypatch):
    def requeue_then_poll(context, *arguments):
        jobs = requeue(context, *arguments)
        poll(laptop)
        submitted.append(laptop.job(2)["scheduler_id"])
        return jobs

    laptop.launch(f"""
        [[job]]
        name = "first"
        command = "[ {{attempt}} = 2 ] && {blocked_on("never")}"
        [[job]]
        command = "true"
        after = ["first"]
    """)
    until(lambda: Store(str(laptop.home)).get(2).holder == "dependency")
    requeue, submitted = resume._requeue, []
    monkeypatch.setattr(resume, "_requeue", requeue_then_poll)
    for name, value in laptop.env.items():
        monkeypatch.setenv(name, value)
    with closing(Context()) as context:
        resume.resume(context, select(JobView(context), ["1"]), resume.Resumption(code="same"))
    assert submitted == [laptop.job(2)["scheduler_id"]] != [None]
