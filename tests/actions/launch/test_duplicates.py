"""Launching a file again while some of its jobs are live."""

import pytest

from jobterm.core import transitions
from jobterm.core.files.steps import Overrides

TRAIN = "[[job]]\nname = 'train'\ncommand = 'train {seed}'\nsweep.seed = [1, 2]\n"
PLOT = "[[job]]\nname = 'plot'\ncommand = 'plot'\n"


def repeated(launch):
    return [row.id for _, row in launch.duplicates]


def test_only_the_new_points_are_queued(prepared, stored):
    stored(TRAIN)
    again = prepared(TRAIN.replace("[1, 2]", "[2, 3]"))
    assert repeated(again) == [2]
    assert [(job.id, job.params) for job in again.jobs] == [(3, {"seed": "3"})]


@pytest.mark.parametrize(
    ("text", "options", "ids"),
    [
        (TRAIN + "cpus = 2", {}, [1, 2]),
        (PLOT + TRAIN, {}, [1, 2]),
        (TRAIN, {"allow_duplicate": True}, []),
        (TRAIN, {"overrides": Overrides({"env": {"A": "1"}})}, []),
        (TRAIN.replace("{seed}", "--fast {seed}"), {}, []),
    ],
    ids=["resources", "position", "allowed", "environment", "command"],
)
def test_a_job_is_the_same_while_it_would_do_the_same_work(prepared, stored, text, options, ids):
    stored(TRAIN)
    assert repeated(prepared(text, **options)) == ids


def test_a_job_that_has_ended_is_no_duplicate(prepared, stored):
    stored(TRAIN, lambda job: transitions.cancel(job, 0) if job.id == 1 else job)
    assert repeated(prepared(TRAIN)) == [2]


@pytest.mark.parametrize(
    ("text", "must_succeed", "must_end"),
    [
        (TRAIN + PLOT, (), (1, 2)),
        (f"{TRAIN}{PLOT}after = 'train'", (1, 2), ()),
        (f"on_failure = 'stop'\n{TRAIN}{PLOT}", (1, 2), ()),
        (f"order = 'any'\n{TRAIN}{PLOT}", (), ()),
    ],
    ids=["sequence", "after", "stop", "any"],
)
def test_a_new_step_waits_for_the_live_jobs_as_it_would_for_its_own(
    prepared, stored, text, must_succeed, must_end
):
    stored(TRAIN)
    [plot] = prepared(text).jobs
    assert (plot.after_ids, plot.behind_ids) == (must_succeed, must_end)
