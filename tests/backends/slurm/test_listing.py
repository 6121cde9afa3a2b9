"""Cases that a real cluster shows too rarely to be tested on one."""

import pytest

from jobterm.core.reconcile import reconcile
from tests.backends.slurm.samples import NOW, account_row, job, judge, listing, queue_row, snapshot

STARTED = {"started": str(NOW - 50), "restart": "0"}


def after(before, *snapshots):
    for each in snapshots:
        if seen := judge([before], each).get(before.id):
            before = reconcile(before, seen, listing(each).now)
    return before


def test_a_vanished_job_is_lost_once_accounting_has_had_time():
    running = job(slurm_id="7", state="running")
    assert after(running, snapshot(), snapshot(now=NOW + 60)).state == "running"
    assert after(running, snapshot(), snapshot(now=NOW + 600)).state == "lost"


def test_nothing_is_lost_while_accounting_is_down():
    outage = [snapshot(accounting="down", now=NOW + wait) for wait in (0, 9000)]
    assert after(job(slurm_id="7", state="running"), *outage).state == "running"


def test_a_job_with_the_same_id_is_not_taken_for_ours():
    other = queue_row("7", "COMPLETED", Comment="", SubmitTime=NOW + 9000)
    older = account_row("7", "COMPLETED", Submit=NOW - 9000)
    assert after(job(slurm_id="7"), snapshot(other, older, accounting="none")).state == "lost"


def test_another_clusters_answer_says_nothing():
    elsewhere = job(slurm_id="7", handle={"cluster": "two"})
    assert judge([elsewhere], snapshot(queue_row("7", "FAILED"), accounting="none")) == {}


@pytest.mark.parametrize(
    ("word", "noted", "state", "reason"),
    [
        ("OUT_OF_MEMORY", {"exit": "0", "verdict": "0"}, "failed", "out of memory"),
        ("PREEMPTED", {"signal": "TERM", "exit": "0"}, "failed", "preempted"),
        ("TIMEOUT", {"signal": "TERM", "exit": "0"}, "failed", "timeout"),
        ("NODE_FAIL", {}, "failed", "its node failed"),
        ("TIMEOUT", {"exit": "0", "verdict": "143"}, "failed", "timeout"),
        ("NODE_FAIL", {"exit": "0", "verdict": "0"}, "done", ""),
    ],
)
def test_slurms_word_against_the_jobs_own(word, noted, state, reason):
    view = snapshot(accounts=account_row("7", word), statuses={"t1": {1: STARTED | noted}})
    ended = after(job(slurm_id="7"), view)
    assert ended.state == state
    assert ended.reason.startswith(reason)


@pytest.mark.parametrize(("reason", "state"), [("None", "done"), ("OutOfMemory", "running")])
def test_an_exit_of_0_counts_during_the_epilog_unless_memory_ran_out(reason, state):
    row = queue_row("7", "COMPLETING", Reason=reason)
    view = snapshot(row, statuses={"t1": {1: STARTED | {"exit": "0", "verdict": "0"}}})
    assert after(job(slurm_id="7", state="running"), view).state == state


def test_a_preempted_job_that_slurm_requeued_has_a_new_attempt():
    view = snapshot(
        queue_row("7", RestartCnt=1), account_row("7", "PREEMPTED"), {"t1": {1: STARTED}}
    )
    requeued = after(job(slurm_id="7", state="running"), view)
    assert (requeued.state, [each.cause for each in requeued.attempts]) == (
        "queued",
        ["preempted", ""],
    )


def test_a_failed_task_does_not_doom_what_waits_for_its_sibling():
    jobs = [job(1, slurm_id="7_0"), job(2, slurm_id="8", script="x", handle={"needs": "7_1"})]
    seen = judge(jobs, snapshot(queue_row("7_0", "FAILED"), accounting="none"))
    assert (seen[1].state, seen[2].state) == ("failed", "lost")


def test_a_rejected_job_that_was_found_after_a_cut_does_not_blame_a_node():
    rejected = snapshot(queue_row("7", "FAILED", Reason="BadConstraints"))
    assert after(job(slurm_id="7"), rejected).reason.startswith("Slurm rejected it: no node meets")


def test_a_cancelled_array_is_listed_by_its_tasks_alone():
    view = snapshot(queue_row("7", "CANCELLED"), account_row("7_[0-1]", "CANCELLED"))
    assert [each.attempt.scheduler_id for each in listing(view).foreign_jobs(())] == ["7_0", "7_1"]


def test_a_held_job_that_is_dropped_and_forgotten_is_not_lost():
    held = job(2, slurm_id="8", state="held", holder="user", handle={"needs": "7"})
    queue = queue_row("7", "FAILED") + queue_row("8", Reason="JobHeldUser")
    seen = judge([job(slurm_id="7"), held], snapshot(queue, accounting="none"))
    dropped = after(reconcile(held, seen[2], NOW), snapshot(accounting="none"))
    assert (dropped.state, dropped.holder, dropped.attempt.submit_attempted) == (
        "held",
        "user",
        False,
    )


@pytest.mark.parametrize(("word", "state"), [("PENDING", "queued"), ("RUNNING", "running")])
def test_nothing_is_lost_while_accounting_has_it_live(word, state):
    row = account_row("7_[0-100:10]", word)
    polls = [snapshot(accounts=row, now=NOW + wait) for wait in (0, 600, 9000)]
    assert after(job(slurm_id="7_100", state=state), *polls).state == state
