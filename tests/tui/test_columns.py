"""The columns of a cluster pane, and a scheduler's lines in the GPU pane."""

import pytest

from jobterm.backends.base import Capacity
from jobterm.core.job import Site
from jobterm.tui.render.cluster_gpus import free_gpu_lines
from jobterm.tui.render.job_columns import cells, filled_columns, fitting, headings
from jobterm.tui.render.text import unstyled
from tests.tui.rows import row

ASKED = {"gpus": 2, "gpu_type": "a100", "time": 7200, "partition": "long"}
RUNNING = row(
    1, "running", started=1000, host="g7.site.edu", usage={"gpu_percent": 93.4}, **ASKED
)._replace(scheduler_id="88_0")
WAITING = row(2, reason="jobs of higher priority are ahead; expected to start Fri 14:30", **ASKED)


@pytest.mark.parametrize(
    ("room", "shown"),
    [
        (30, ""),
        (36, "TIME"),
        (55, "NODE START TIME"),
        (82, "NODE USE START TIME GPUS PARTITION"),
        (120, "NODE USE START TIME GPUS PARTITION JOB"),
    ],
)
def test_as_many_columns_show_as_fit(room, shown):
    columns = fitting(filled_columns([RUNNING, WAITING], 1600), room)
    assert unstyled(headings(columns)).split() == shown.split()


def test_cells_stand_under_their_headings_and_a_reason_may_use_the_empty_ones():
    columns = filled_columns([RUNNING, WAITING], 1600)
    assert [unstyled(headings(columns)), unstyled(cells(RUNNING, columns, 1600))] == [
        "  NODE  USE       START      TIME      GPUS    PARTITION  JOB ",
        "  g7    GPU  93%             10m/2h    2 a100  long       88_0",
    ]
    assert unstyled(cells(WAITING, columns, 1600)).startswith("  Fri 14:30  –/2h      2 a100  long")


def test_machines_add_up_but_partitions_that_may_share_nodes_do_not():
    def partition(name, free, total, closed=False):
        return Capacity(name, "a100", free, total, 0, 0, is_partition=True, is_closed=closed)

    slurm = [partition("long", 0, 16), partition("a", 3, 8), partition("b", 3, 8)]
    free = {
        Site("hpc", "slurm"): [*slurm, partition("old", 0, 4, closed=True)],
        Site("grid", "condor"): [Capacity(name, "NVIDIA A40", 1, 4, 0, 0) for name in "xy"],
    }
    assert list(map(unstyled, free_gpu_lines(free, 80))) == [
        "hpc a100  ━━━━━╌╌╌  3 of 8 free in a, b · 0 of 16 in long",
        "grid A40  ━━━━━━╌╌  2 of 8 free on 2 machines",
    ]
    assert unstyled(free_gpu_lines(free, 50)[0]).endswith("free in a, b")
