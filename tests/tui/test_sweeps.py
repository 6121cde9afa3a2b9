"""What a search and a packed sweep look like."""

from jobterm.actions.view.curves import Curves
from jobterm.core.metrics.goal import leading_metrics
from jobterm.tui.model.listing import HISTORY, QUEUE, RUNNING, sort_into_panes
from jobterm.tui.render.job_details import group_lines
from jobterm.tui.render.job_row import group_status
from jobterm.tui.render.text import unstyled
from jobterm.tui.widgets.plots import chart, with_pruned
from tests.tui.rows import row


def trial(number, state, loss=None):
    point = {"params": {"lr": f"{number}e-3"}, "label": f"train lr={number}e-3", "batch_id": 1}
    began = {"started": 1.0, "metrics": {"loss": loss}} if loss else {"reason": "needs a GPU"}
    return row(number, state, goal="min loss", **point, **began)


SEARCH = [
    trial(1, "done", 0.25),
    *(trial(n, "pruned", n) for n in range(2, 12)),
    *(trial(n, "running", 0.5) for n in (12, 13)),
    *(trial(n, "queued") for n in (14, 15)),
]


def groups(rows):
    return {pane: each.items[0] for pane, each in sort_into_panes(rows, {}).listings.items()}


def test_a_live_search_shows_its_best_so_far_however_narrow_its_pane():
    def said(pane, width):
        return unstyled(group_status(groups(SEARCH)[pane], width, False)).strip()

    assert said(RUNNING, 80) == "2 running  2 queued  1 done  10 pruned · best loss 0.25"
    assert [said(pane, 40) for pane in (RUNNING, QUEUE, HISTORY)] == [
        "2 running · best loss 0.25",
        "2 queued · needs a GPU",
        "1 done  10 pruned · best loss 0.25",
    ]
    details = list(map(unstyled, group_lines(groups(SEARCH)[RUNNING], 60)))
    assert "best        loss 0.25, by 1 train lr=1e-3" in details
    assert "lr          15 values from 1e-3 to 15e-3" in details


def test_pruned_curves_are_faint_and_end_in_a_cross():
    rows = with_pruned([each for each in SEARCH if each.started])
    ends = {r.key: [(1, 12), (5 if r.state == "pruned" else 20, r.metrics["loss"])] for r in rows}
    curves = {key: Curves({"loss": points}) for key, points in ends.items()}
    *drawn, legend = chart(rows, curves, "loss", (70, 30), False)
    assert unstyled(legend).startswith("× 10 pruned   ● 1 lr=1e-3 0.25")
    assert [role for line in drawn for text, role in line if "×" in text] == ["border"] * 10


def test_a_best_that_lags_behind_the_log_is_not_shown():
    def names(best):
        running = trial(1, "running", 0.3)._replace(best_metrics={"loss": best})
        return [name for name, _ in leading_metrics(running)]

    assert (names(0.2), names(0.4)) == (["loss", "best loss"], ["loss"])


def test_a_packed_sweep_says_which_worker_runs_which_points():
    packed = {"is_packed": True, "backend": "slurm", "host": "n1", "goal": ""}
    workers = ("7_1", "7_0", "7_0", "7_1")
    points = [
        r._replace(scheduler_id=w, **packed) for r, w in zip(SEARCH[-4:], workers, strict=True)
    ]
    [group] = groups(points).values()
    assert unstyled(group_status(group, 40, False)).strip() == "2 running  2 queued · in 2 workers"
    details = "\n".join(map(unstyled, group_lines(group, 60)))
    assert "workers     7_0 on n1: 13 lr=13e-3\n            7_1 on n1: 12 lr=12e-3\n" in details


def test_a_search_that_was_raised_keeps_the_best_of_its_first_launch():
    first = [trial(n, "done", n / 4)._replace(identity=f"p{n}") for n in (1, 2)]
    skipped = [trial(n + 2, "skipped")._replace(identity=f"p{n}") for n in (1, 2)]
    again = [each._replace(batch_id=3) for each in (*skipped, trial(5, "done", 0.4))]
    items = sort_into_panes([*first, *again], {}).listings[HISTORY].items
    assert [(each.best.value, each.best_point.id) for each in items] == [(0.25, 1)] * 2
