import math

import pytest

from jobterm.core.metrics import from_logs
from jobterm.core.metrics.curve import MOST_POINTS
from tests.core.logs.reading import sample
from tests.core.metrics.reading import read_log, series


def test_without_steps_reports_are_counted_and_a_plateau_keeps_its_points():
    found = series(read_log("loss=3 acc=0.1\nloss=1\nloss=1\nloss=1"))
    assert found == {"loss": [(1, 3), (2, 1), (3, 1), (4, 1)], "acc": [(1, 0.1)]}


@pytest.mark.parametrize(
    ("log", "steps"),
    [
        ("step 100 loss=3\nstep 200 loss=2\n", [100, 200]),
        ("Epoch 1/9 loss=3\nEpoch 2/9 loss=2\n", [1, 2]),
        (
            "".join(f"epoch {e} step {s}/20 loss=1\n" for e in (1, 2) for s in (10, 20)),
            [10, 20, 30, 40],
        ),
    ],
)
def test_steps_are_the_logs_own(log, steps):
    assert [step for step, _ in series(read_log(log))["loss"]] == steps


def test_a_bars_redraws_add_no_points():
    assert series(read_log(sample("lightning")))["val_loss"] == [(0, 0.8), (1, 0.756), (2, 0.724)]


def test_a_later_attempt_replaces_what_came_after_its_checkpoint():
    history = read_log("".join(f"step {n} loss={10 - n}\n" for n in range(1, 6)))
    from_logs.begin_attempt(history.tracks["log"], new_file=True)
    history = read_log("step 4 loss=0.4\nstep 5 loss=0.3\nstep 6 loss=0.2\n", history)
    assert series(history)["loss"] == [(1, 9), (2, 8), (3, 7), (4, 0.4), (5, 0.3), (6, 0.2)]


def test_a_long_run_is_thinned_and_keeps_its_ends_its_spike_and_its_best():
    values = dict.fromkeys(range(1, 30001), 5.0) | {7_777: 99.0, 12_345: 0.5}
    history = read_log("".join(f"step {n} loss={value}\n" for n, value in values.items()))
    points = series(history)["loss"]
    assert len(points) <= MOST_POINTS
    assert {(1, 5), (7_777, 99), (12_345, 0.5), (30_000, 5)} <= set(points)
    assert history.best("")["best_step"] == 12_345


def test_nan_leaves_a_warning_that_lasts():
    history = read_log("step 1 loss=2\nstep 2 loss=nan\nstep 3 loss=1\n")
    assert math.isnan(series(history)["loss"][1][1])
    assert history.summary("")["warnings"] == ["loss was NaN at step 2"]


def test_settings_are_no_curves():
    assert list(series(read_log("gamma=0.9\nsigma: 0.25\nstep 1 loss=2\n"))) == ["loss"]


@pytest.mark.parametrize(
    ("condition", "failure"),
    [
        ("val_loss>5", "val_loss was 9 at step 1"),
        ("val_loss>5 step>1", "val_loss was 6 at step 3"),
        ("val_loss=nan", "val_loss was inf at step 4"),
        ("val_loss<1", ""),
    ],
)
def test_fail_if_sees_every_value(condition, failure):
    log = "".join(f"step {n} val/loss={v}\n" for n, v in enumerate([9, 2, 6, "inf", 2], 1))
    assert read_log(log, fail_if=[condition]).failure.partition(": ")[2] == failure
