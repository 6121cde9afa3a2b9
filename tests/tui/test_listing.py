import pytest

from jobterm.actions.view.filtering import parse_filter
from jobterm.core.errors import BadInput
from jobterm.core.job import Site
from jobterm.tui.model.listing import HISTORY, QUEUE, RUNNING, acted_on, sort_into_panes, sortings
from tests.tui.rows import row

ROWS = [
    row(1, "failed", "resnet", params={"lr": "1e-3"}, reason="out of GPU memory"),
    row(2, "done", "resnet", params={"lr": "0.01", "opt": "adam"}, metrics={"loss": 0.2}),
    row(3, "done", "ViT", metrics={"loss": 0.1}, remote="box"),
    row(4, "queued", "report"),
]


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("vit", [3]),
        ("memory", [1]),
        ("state:failed", [1]),
        ("state:f,q", [1, 4]),
        ("lr=0.001", [1]),
        ("opt=adam", [2]),
        ("loss<0.15", [3]),
        ("loss < 0.15", [3]),
        ("status:failed", [1]),
        ("resnet !state:done", [1]),
        ("remote:box", [3]),
        ("[/a] (", []),
    ],
)
def test_filter(text, ids):
    assert [each.id for each in filter(parse_filter(text), ROWS)] == ids


def test_a_misspelt_state_names_the_nearest():
    with pytest.raises(BadInput, match="Did you mean 'failed'"):
        parse_filter("state:faild")


def test_sorting_by_a_metric_puts_jobs_without_it_last():
    by_name = {sorting.name: sorting for sorting in sortings(["loss"])}
    for name, keys in [("lowest loss", "321"), ("highest loss", "231")]:
        assert sort_into_panes(ROWS, {HISTORY: by_name[name]}).listings[HISTORY].keys == list(keys)


def test_a_sweep_is_one_row_that_counts_all_its_points():
    states = ["running", "queued", "queued", "done"]
    listings = sort_into_panes(
        [row(n, s, batch_id=1) for n, s in enumerate(states, 1)], {}
    ).listings
    (group,) = listings[QUEUE].items
    assert (group.point_keys, group.counts) == (["2", "3"], {"running": 1, "queued": 2, "done": 1})
    assert listings[RUNNING].keys == ["1"]


def test_a_point_moved_away_from_its_sweep_shows_where_it_is():
    rows = [row(3, batch_id=1), row(9), row(1, batch_id=1), row(2, batch_id=1)]
    point, other, group = sort_into_panes(rows, {}).listings[QUEUE].items
    assert (point.id, other.id, [each.id for each in group.members]) == (3, 9, [1, 2])


def test_an_array_stays_in_its_clusters_pane_until_its_last_task_ends():
    def job_lists(*states):
        place = {"remote": "c", "backend": "slurm", "batch_id": 7}
        tasks = [row(0, state, scheduler_id=f"7_{n}", **place) for n, state in enumerate(states)]
        return list(sort_into_panes(tasks, {}).listings)

    assert job_lists("done", "running") == [Site("c", "slurm")]
    assert job_lists("done", "failed") == [HISTORY]


def test_a_schedulers_ids_are_spelled_out_where_they_could_pass_for_jobterms():
    def width(*rows):
        [listing] = sort_into_panes(rows, {}).listings.values()
        return listing.ref_width

    place = {"remote": "c", "backend": "slurm"}
    theirs = row(0, "running", scheduler_id="261", **place)
    assert width(theirs) == 0
    assert width(theirs, row(1, "running", **place)) == len("slurm:261")
    assert width(theirs._replace(state="done")) == len("slurm:261")


def test_a_dag_is_one_row_that_stands_for_the_job_that_runs_it():
    there = {"remote": "c", "backend": "condor"}
    dag = row(1, "running", "flow.dag", scheduler_id="7.0", **there)
    node = row(0, "running", "A", part_of=dag.group, **there)
    nodes = [node._replace(scheduler_id="8.0"), node._replace(scheduler_id="9.0", state="done")]
    [group] = sort_into_panes([nodes[0], dag, nodes[1]], {}).listings[dag.site].items
    assert (group.name, group.counts) == ("flow.dag", {"running": 1, "done": 1})
    assert group.points == [dag, *nodes] and acted_on(group) is dag
