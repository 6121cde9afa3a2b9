import pytest

from jobterm.core import schedulers
from jobterm.core.job import Site
from jobterm.core.policy.handover import freed, ready_to_submit
from jobterm.core.policy.order import Order
from tests.core.policy.rows import rows

SITE = Site("cluster", "slurm")
THERE = {"remote": "cluster", "backend": "slurm"}


def ready(*jobs):
    table = rows(*jobs)
    in_turn = schedulers.leaves_order_to_jobterm(SITE.backend)
    return [row.id for row in ready_to_submit(table, Order(table), SITE, in_turn=in_turn)]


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


def test_a_step_elsewhere_that_was_moved_before_what_it_needs_does_not_keep_that_back():
    turn = {"in_sequence": True}
    assert ready(THERE | turn, turn | {"after_steps": (0,), "queue_order": 0}) == [1]


class TestWithASchedulerThatKeepsNoOrder:
    GIVEN = THERE | {"submit_attempted": True, "scheduler_id": "7"}

    @pytest.fixture(autouse=True)
    def plain(self, monkeypatch):
        plain = schedulers.BUILT_IN["slurm"]._replace(keeps_order=False)
        monkeypatch.setitem(schedulers.BUILT_IN, "slurm", plain)

    def test_a_job_is_handed_over_in_its_turn(self):
        after = THERE | {"after_steps": (0,)}
        assert ready(THERE, after, THERE) == [1, 3]
        assert ready(self.GIVEN | {"state": "running"}, after) == []
        assert ready(self.GIVEN | {"state": "done"}, after) == [2]

    def test_the_limit_counts_what_the_scheduler_has_and_passes_over_held_jobs(self):
        point = THERE | {"step": 0, "max_parallel": 3}
        given, held = point | self.GIVEN, point | {"state": "held"}
        assert ready(given | {"state": "running"}, given, held, point, point) == [4]

    def test_a_resumed_step_waits_for_the_one_that_was_handed_over(self):
        turn = {"in_sequence": True}
        assert ready(THERE | turn, self.GIVEN | turn) == []


def test_a_point_that_left_its_pool_waits_for_a_place_under_max_parallel():
    point = {"step": 0, "max_parallel": 2}
    running = point | {"pool": "lab", "state": "running"}
    assert ready(running, running, point | THERE) == []
    assert ready(running, point | THERE, point | THERE) == [2]
