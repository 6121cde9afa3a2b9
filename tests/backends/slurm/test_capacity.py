import pytest

from jobterm.backends.base import Capacity
from jobterm.backends.slurm.capacity import parse_nodes


@pytest.mark.parametrize(
    ("state", "free"),
    [
        ("idle", 3),
        ("mixed", 3),
        ("mixed-", 3),
        ("idle~", 3),
        ("allocated", 3),
        ("drained*", 0),
        ("reserved", 0),
        ("draining@", 0),
        ("idle*", 0),
    ],
)
def test_only_nodes_that_take_jobs_have_free_gpus(state, free):
    [offer] = parse_nodes(f"gpu|up|{state}|8/24/0/32|gpu:a100:4(S:0-3)|gpu:a100:1(IDX:0)|n1\n")
    assert (offer.gpus_free, offer.gpus_total) == (free, 4)


def test_nodes_add_up_by_partition_and_gpu_type():
    assert parse_nodes(
        "main*|up|idle|0/8/0/8|(null)|gpu:0|c1\n"
        "main*|up|down*|0/0/8/8|(null)|gpu:0|c2\n"
        "old|down|idle|0/4/0/4|gpu:k80:2|gpu:k80:0(IDX:N/A)|g1\n"
    ) == [
        Capacity("main", "", 0, 0, 8, 16, "default, 1 node unavailable", True),
        Capacity("old", "k80", 0, 2, 0, 4, "down", True, True),
    ]
