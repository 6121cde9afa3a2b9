"""Scenarios of what runs when."""

import time
from datetime import datetime
from itertools import pairwise

from tests.backends.conformance.bench import scenario

TIMED = '"date +%s.%N; sleep 1; date +%s.%N"'


def assert_in_turn(spans):
    assert all(one[1] <= other[0] for one, other in pairwise(spans)), spans


@scenario(f"""
    [[job]]
    command = {TIMED}
    [[job]]
    command = "date +%s.%N; date +%s.%N; exit 3"
    [[job]]
    command = {TIMED}
""")
def a_sequence_goes_on_past_a_failure(run):
    jobs = run.reach("done", "failed", "done")
    assert [job["exit_code"] for job in jobs] == [0, 3, 0]
    assert_in_turn(run.spans(0, 1, 2))
    run.jobterm("wait", run.name, code=1)


@scenario("""
    [[job]]
    name = "first"
    command = "[ {attempt} = 2 ]"
    [[job]]
    command = "echo freed"
    after = ["first"]
    [[job]]
    command = "true"
""")
def a_failure_holds_what_needs_it_until_it_is_resumed(run):
    assert "first" in run.reach("failed", "held", "done")[1]["reason"]
    run.jobterm("resume", run.name)
    assert [job["attempt"] for job in run.done()] == [2, 1, 1]
    assert run.log(1) == "freed\n"


@scenario("""
    on_failure = "stop"
    [[job]]
    command = "false"
    [[job]]
    command = "true"
""")
def a_batch_that_stopped_can_be_released(run):
    run.reach("failed", "held")
    run.jobterm("release", run.ids[1])
    run.reach("failed", "done")


@scenario("""
    [[job]]
    command = "date +%s.%N; sleep 1; date +%s.%N; [ {seed} != 2 ]"
    sweep = { seed = "1..4" }
    max_parallel = 2
""")
def a_sweep_keeps_its_limit_and_outlives_a_failed_point(run):
    jobs = run.reach("done", "failed", "done", "done")
    assert [job["params"] for job in jobs] == [{"seed": seed} for seed in "1234"]
    spans = run.spans(0, 1, 2, 3)
    assert max(sum(begin <= moment < end for begin, end in spans) for moment, _ in spans) <= 2


@scenario(f"""
    order = "any"
    [defaults]
    lock = "Data set #1"
    [[job]]
    command = {TIMED}
    sweep = {{ n = [1, 2] }}
    [[job]]
    command = {TIMED}
""")
def jobs_with_one_lock_never_overlap(run):
    run.done()
    assert_in_turn(sorted(run.spans(0, 1, 2)))


@scenario("""
    order = "any"
    [defaults]
    command = "date +%s"
    [[job]]
    wait_for = [{ file = "@HOME/go" }]
    [[job]]
    wait_for = [{ log = "@HOME/other.log", matches = "step [0-9]+ done" }]
    [[job]]
    wait_for = [{ at = "@SOON" }]
""")
def conditions_keep_jobs_waiting(run):
    run.shell("echo starting >other.log")
    jobs = run.reach("queued", "queued", "done")
    assert "go" in jobs[0]["reason"]
    assert int(run.log(2)) >= datetime.fromisoformat(run.soon).timestamp()
    run.shell("touch go; echo step 7 done >>other.log")
    run.done()


@scenario("""
    order = "any"
    [defaults]
    command = "true"
    [[job]]
    wait_for = [{ log = "@HOME/bar.log", finished = true }]
    [[job]]
    wait_for = [{ gpu_free = [1] }]
    [[job]]
    wait_for = [{ pid_exit = @PID }]
""")
def conditions_that_only_the_runner_can_see(run):
    run.reach("queued", "done", "done")
    run.shell("echo Epoch 3/3 >bar.log")
    run.done()


@scenario(
    f"""
    [defaults]
    command = {TIMED}
    [[job]]
    [[job]]
    [[job]]
    """,
    "--hold",
)
def held_jobs_are_moved_edited_and_released(run):
    run.reach("held", "held", "held")
    run.jobterm("move", run.ids[2], "--top")
    run.jobterm("edit", run.ids[1], "--setup", "exit 7")
    run.jobterm("release", run.name)
    assert run.reach("done", "failed", "done")[1]["exit_code"] == 7
    assert_in_turn(run.spans(2, 0))


@scenario(
    """
    [defaults]
    command = "echo {name} {attempt}"
    [[job]]
    name = "a"
    [[job]]
    name = "b"
    [[job]]
    name = "c"
    """,
    *("--start-from", "b"),
)
def a_batch_starts_and_resumes_from_a_step(run):
    run.reach("skipped", "done", "done")
    began = time.time()
    run.jobterm("resume", run.name, "--start-from", "c")
    jobs = run.reach("skipped", "done", "done")
    assert (run.log(1), run.log(2), run.log(2, "--attempt", 1)) == ("b 1\n", "c 2\n", "c 1\n")
    assert datetime.fromisoformat(jobs[2]["started"]).timestamp() >= int(began)


@scenario("""
    order = "any"
    [[job]]
    name = "read"
    sweep_from = "{folder}/set.txt"
    command = "echo {folder}"
    max_failures = 1
    pack = 1
    [[job]]
    name = "fit"
    sweep = { x = "int(1, 9)" }
    samples = 1
    search = "tpe"
    prune = true
    goal = "min loss"
    command = "echo loss={x}; exit 1"
    [[job]]
    after_each = "read"
    after_ended = "fit"
    command = "echo again {folder}"
""")
def points_come_from_files_and_draws_and_are_followed(run):
    jobs = run.reach("done", "failed", "done")
    assert (run.log(0), run.log(2)) == ("data\n", "again data\n")
    assert jobs[1]["metrics"]["loss"] == int(jobs[1]["params"]["x"])
