"""One pass of the gate's real awk program, under each awk that this machine has."""

import re
import shutil
import subprocess

import pytest

from jobterm.backends.condor.gate import gate_files
from jobterm.backends.condor.layout import gate_scripts
from jobterm.backends.scheduler.layout import batch_folder
from jobterm.core.spec import Condition
from tests.backends.condor.samples import PLACE, event, job, ran

AWKS = [name for name in ("awk", "mawk", "gawk") if shutil.which(name)]
IDLE, OPEN, RUNNING, HELD = "1 false", "1 true", "2 true", "5 false"


@pytest.fixture(params=AWKS)
def gate(request, tmp_path):
    def one_pass(jobs, queue, events="", unwanted="", settled=0):
        """Each order with the ids that it selects, and the reasons."""
        files = gate_files(batch_folder(jobs[0]), jobs)
        files["queue"] = "".join(f"{key} {state}\n" for key, state in queue.items())
        files["events"] = "".join(event(0, key) for key in queue) + events
        for name, text in (files | {"unwanted": unwanted}).items():
            (tmp_path / name).write_text(text)
        argv = [request.param, "-v", f"settled={settled}", "-f", gate_scripts().name("gate.awk")]
        done = subprocess.run(
            [*argv, "queue", "unwanted", "graph"], cwd=tmp_path, capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (0, "")
        orders = {}
        for verb, _, subject in (line.partition(" ") for line in done.stdout.splitlines()):
            spans = re.findall(r"ClusterId==(\d+)&&ProcId>=(\d+)&&ProcId<=(\d+)", subject)
            orders.setdefault(verb, []).extend(
                f"{c}.{p}" for c, low, high in spans for p in range(int(low), int(high) + 1)
            )
        reasons = (tmp_path / "reasons.new").read_text().splitlines()
        return orders, dict(line.split("\t") for line in reasons)

    return one_pass


def steps(count, **fields):
    return [job(n, step=n, in_sequence=True, **fields) for n in range(1, count + 1)]


def test_only_the_first_step_of_a_sequence_is_opened(gate):
    orders, reasons = gate(steps(3), {"7.1": IDLE, "7.2": IDLE, "7.3": IDLE})
    assert orders == {"open": ["7.1"], "wait": []}
    assert reasons == {"7.2": "after job1", "7.3": "after job1"}


def test_the_gate_leaves_once_nothing_is_behind_it(gate):
    assert gate(steps(2), {"7.2": IDLE}, ran("7.1", 3))[0] == {"open": ["7.2"]}


def test_removing_a_middle_step_does_not_start_the_next_early(gate):
    orders, _ = gate(steps(3), {"7.1": RUNNING, "7.3": IDLE}, event(0, "7.2") + event(9, "7.2"))
    assert orders == {"wait": []}


def test_a_held_step_keeps_its_turn(gate):
    assert gate(steps(2), {"7.1": "5 true", "7.2": IDLE})[0] == {"wait": []}


def test_a_step_that_runs_keeps_the_turn_from_one_that_was_resumed(gate):
    assert gate(steps(2), {"7.1": IDLE, "7.2": RUNNING})[1] == {"7.1": "after job2"}


def test_nothing_is_opened_in_a_pass_that_closes(gate):
    orders, _ = gate(steps(2), {"7.1": IDLE, "7.2": OPEN})
    assert orders == {"close": ["7.2"], "again": [], "wait": []}


def test_a_step_moved_before_one_that_it_needs_does_not_block_it(gate):
    first, second = steps(2)
    orders, _ = gate([first._replace(after_steps=(2,)), second], {"7.1": IDLE, "7.2": IDLE})
    assert orders["open"] == ["7.2"]


@pytest.mark.parametrize("ending", [ran("7.1", 1), event(0, "7.1") + event(9, "7.1")])
def test_a_job_is_dropped_when_what_it_needs_does_not_succeed(gate, ending):
    first, second, third = steps(3)
    jobs = [first, second._replace(after_steps=(1,)), third]
    orders, _ = gate(jobs, {"7.2": IDLE, "7.3": IDLE}, ending)
    assert (orders["drop"], orders["open"]) == (["7.2"], ["7.3"])


def test_a_packed_point_that_was_pruned_is_a_success(gate):
    first, second = steps(2)
    pruned = first._replace(state="pruned").with_attempt(stop="cancel", scheduler_id="")
    assert gate([pruned, second._replace(after_steps=(1,))], {"7.2": IDLE})[0] == {"open": ["7.2"]}


def test_a_requeued_run_is_not_an_ending(gate):
    requeued = event(1, "7.1") + event(4, "7.1", "(1) Normal termination (return value 85)")
    jobs = [job(1), job(2, step=1, after_steps=(0,))]
    assert gate(jobs, {"7.1": OPEN, "7.2": IDLE}, requeued)[0] == {"wait": []}


def test_a_failure_stops_a_batch_and_a_cancel_does_not(gate):
    jobs = steps(2, stop_on_failure=True)
    assert gate(jobs, {"7.2": IDLE}, ran("7.1", 1))[0]["drop"] == ["7.2"]
    assert gate(jobs, {"7.2": IDLE}, event(9, "7.1", "via condor_rm"))[0]["open"] == ["7.2"]
    assert gate(jobs, {"7.2": IDLE}, event(9, "7.1", "oops (by user u)"))[0]["open"] == ["7.2"]
    assert gate(jobs, {"7.2": IDLE}, event(9, "7.1", "expression was TRUE"))[0]["drop"] == ["7.2"]
    assert gate(jobs, {"7.2": IDLE}, event(9, "7.1", "wall time exceeded"))[0]["drop"] == ["7.2"]


def test_a_job_that_vanished_is_no_success(gate):
    jobs = [job(1), job(2, step=1, after_steps=(0,))]
    assert gate(jobs, {"7.2": IDLE}, event(0, "7.1"))[0] == {"wait": []}
    assert gate(jobs, {"7.2": IDLE}, event(0, "7.1"), settled=1)[0]["drop"] == ["7.2"]


def test_the_limit_counts_running_and_opened_jobs_and_passes_over_held_ones(gate):
    jobs = [job(n, spec={"max_parallel": 3}) for n in range(1, 7)]
    queue = {"7.1": RUNNING, "7.2": OPEN, "7.3": HELD, "7.4": IDLE, "7.5": IDLE, "7.6": IDLE}
    orders, reasons = gate(jobs, queue)
    assert orders["open"] == ["7.4"]
    assert reasons["7.5"] == "at most 3 of its sweep may run at once"


def test_a_condition_is_tested_until_it_has_held(gate, tmp_path):
    jobs = [job(1, spec={"wait_for": (Condition(file="go"),)})]
    orders, reasons = gate(jobs, {"7.1": IDLE})
    assert ("test" in orders, "open" in orders, reasons) == (True, False, {"7.1": "waiting for go"})
    (test,) = tmp_path.glob("*.test")
    test.with_suffix(".met").touch()
    assert gate(jobs, {"7.1": IDLE})[0] == {"open": ["7.1"]}


def test_a_job_of_another_batch_is_followed_in_its_own_log(gate, tmp_path):
    other = job(9, batch_id=9, key="3.0", place=PLACE._replace(root=str(tmp_path)))
    jobs = [job(1, after_ids=(9,)), other]
    assert gate(jobs, {"7.1": IDLE})[1] == {"7.1": "after 9 job9"}
    log = tmp_path / batch_folder(other) / "events"
    log.parent.mkdir(parents=True)
    log.write_text(ran("3.0", 0))
    assert gate(jobs, {"7.1": IDLE})[0] == {"open": ["7.1"]}


def test_an_unwanted_process_is_removed_and_awaited(gate):
    assert gate([job(1)], {"7.0": IDLE, "7.1": IDLE}, unwanted="7.0\n")[0] == {
        "remove": ["7.0"],
        "open": ["7.1"],
    }
    assert "wait" in gate([job(1)], {"7.1": IDLE}, unwanted="7.2\n")[0]


def test_thousands_of_scattered_jobs_are_all_opened(gate):
    jobs = [job(n, key=f"7.{n * 2}") for n in range(1, 1001)]
    keys = [each.attempt.scheduler_id for each in jobs]
    assert gate(jobs, dict.fromkeys(keys, IDLE))[0] == {"open": keys}


def test_a_failure_stops_later_steps_that_run_side_by_side(gate):
    jobs = [job(n, step=n, stop_on_failure=True) for n in (1, 2, 3)]
    assert gate(jobs, {"7.1": OPEN, "7.2": RUNNING, "7.3": OPEN})[0] == {"wait": []}
    assert gate(jobs, {"7.1": OPEN, "7.3": OPEN}, ran("7.2", 1))[0]["drop"] == ["7.3"]
