from jobterm.core.job import Site
from jobterm.core.policy.handover import freed, ready_to_submit
from jobterm.core.policy.order import Order
from tests.core.policy.rows import rows

SITE = Site("cluster", "slurm")
THERE = {"remote": "cluster", "backend": "slurm"}


def ready(*jobs):
    table = rows(*jobs)
    return [row.id for row in ready_to_submit(table, Order(table), SITE)]


def test_a_sequence_is_submitted_only_up_to_a_step_that_runs_elsewhere():
    turn = {"in_sequence": True}
    assert ready(THERE | turn, THERE | turn, turn, THERE | turn) == [1, 2]
    assert ready(turn | {"state": "failed"}, THERE | turn) == [2]


def test_what_waits_for_a_kept_job_is_kept_too():
    assert ready({}, THERE | {"after_ids": (1,)}, THERE | {"after_steps": (1,)}, THERE) == [4]


def test_a_job_behind_a_failure_is_submitted_once_that_is_resumed():
    dropped = THERE | {"state": "held", "holder": "dependency", "after_steps": (0,)}
    assert freed(Order(rows(THERE | {"state": "failed"}, dropped)), SITE) == []
    assert [row.id for row in freed(Order(rows(THERE, dropped)), SITE)] == [2]
    assert ready(THERE | {"state": "failed"}, THERE | {"after_steps": (0,)}) == []


def test_a_dropped_job_that_needs_nothing_any_more_is_submitted():
    dropped = THERE | {"state": "held", "holder": "dependency"}
    assert [row.id for row in freed(Order(rows(THERE | {"state": "failed"}, dropped)), SITE)] == [2]
