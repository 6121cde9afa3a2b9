"""What a scheduler's dropping of a job means, by what the user had asked for before it."""

import pytest

from jobterm.core import sending, transitions
from jobterm.core.job import Attempt, Job
from jobterm.core.observation import Observation
from jobterm.core.reconcile import reconcile

DROPPED = Observation("held", holder="dependency")
SUBMITTED = Job(
    id=2,
    remote="cluster",
    backend="slurm",
    attempts=(Attempt(token="t", submit_attempted=True, scheduler_id="7"),),
)
HELD = transitions.hold(SUBMITTED)


@pytest.mark.parametrize(
    ("job", "state", "holder"),
    [
        (SUBMITTED, "held", "dependency"),
        (HELD, "held", "user"),
        (transitions.cancel(HELD, 0), "cancelled", ""),
    ],
)
def test_a_drop_undoes_neither_a_hold_nor_a_cancel(job, state, holder):
    after = reconcile(job, DROPPED, 1)
    assert (after.state, after.holder) == (state, holder)


def test_a_held_job_that_is_dropped_on_its_way_elsewhere_still_arrives_held():
    on_its_way = sending.sent(HELD, HELD._replace(remote="other"), "being sent").sending
    arrived = sending.arrived(reconcile(HELD._replace(sending=on_its_way), DROPPED, 1))
    assert (arrived.remote, arrived.state, arrived.holder) == ("other", "held", "user")
