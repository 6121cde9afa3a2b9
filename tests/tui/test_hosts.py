"""Plain SSH hosts, behind the test bed's sshd."""

import re

import pytest

from tests.backends.hosts.end_to_end.lab import Lab
from tests.tui.seat import seated, steps


@pytest.fixture
def lab(cluster, jobterm, tmp_path):
    lab = Lab(cluster, tmp_path)
    jobterm.use_cluster(lab.ssh_config, "a", "b", poll=0.5, more='backend = "direct"')
    yield lab
    lab.close()


async def test_a_hosts_gpus_and_each_ranks_log_show(lab, queue):
    job = "echo I am rank {node_rank}; sleep 300\ngpus = 1\nhosts = ['a', 'b']"
    queue(steps(pair=job))
    async with seated("a", "b") as seat:
        await seat.sees("│ I am rank 0")
        for host in "ab":
            await seat.until(lambda host=host: re.search(rf"│ {host} 0 .* 1 pair", seat.text))
        await seat.press("2", "a")
        await seat.sees_dialog("attempt 1, rank 1")
        await seat.press("j", "enter")
        await seat.sees("I am rank 1")
        await seat.press("x", "y")
        await seat.shows({1: "cancelled"})
