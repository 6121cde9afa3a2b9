"""Pools in the console and from Python."""

import getpass
import re

import pytest

import jobterm as api
from tests.harness import until
from tests.pools.conftest import CONFIG
from tests.tui.seat import seated

# It saves and leaves when it is warned, and ends by itself only once it has resumed.
SAVES = """
if [ -n "$1" ]; then echo "went on from $(cat "$1") on $MEMBER"; touch finished; exit; fi
trap 'echo 41 >saved-41; exit 0' USR1
echo ready; while :; do sleep 0.1; done
"""


@pytest.fixture(autouse=True)
def in_this_process(lab, context):
    """The console and the Executor read the environment that `context` sets."""


async def test_the_console_shows_a_pool_as_one_queue(jobterm):
    flags = ("--remote", "a,b,c", "--gpus", 2, "--sweep", "n=1..3", "--name", "train")
    counting = "for i in $(seq 600); do echo step $i/600 {n}; sleep 0.3; done"
    jobterm("run", "--shell", *flags, "--", counting)
    async with seated() as seat:
        await seat.sees("2 running, 1 queued, done by ")
        await seat.until(lambda: re.search(r"3 train n=3 +c: .* \| a: ", seat.text))
        await seat.press("3", "]")
        await seat.sees("pool        a,b,c", "@a", "@b")
        await seat.until(lambda: re.search(r"│ b: .*GPU", seat.text))
        assert "Slurm on c" not in seat.text


async def test_m_moves_a_running_job_once_it_has_saved(jobterm):
    jobterm.write("train.sh", SAVES)
    keys = ("--checkpoint", "saved-*", "--resume-args", "{checkpoint}")
    keys += ("--time", "1h", "--warn", "USR1@1m")
    [job] = jobterm.ids("run", *keys, "--", "sh", "train.sh")
    follower = jobterm.sh("date +%s", "--after", job)
    until(lambda: "ready" in jobterm("logs", job, code=None).stdout)
    async with seated() as seat:
        await seat.sees("ready")
        await seat.press("2", "m")
        await seat.sees_dialog("Move 1 train to")
        await seat.press("down", "enter")
        await seat.sees_dialog("Move 1 train to b?")
        await seat.press("y")
        await seat.sees("Moved 1 train to b.")
    jobterm("wait", job, follower)
    assert jobterm.log(job) == "went on from 41 on b\n"
    assert jobterm.job(follower)["started"] >= jobterm.job(job)["ended"]


def test_an_executor_spreads_calls_over_a_pool(lab, jobterm, cluster):
    jobterm.configure(CONFIG.format(partition="gpu") + "[pool.far]\nremotes = ['a', 'b', 'c']")

    def call(x):
        return x * x, getpass.getuser()

    with api.Executor(remote="far", gpus=2, python=cluster.same_python()) as pool:
        squares, users = zip(*pool.map(call, [1, 2, 3]), strict=True)
    assert squares == (1, 4, 9) and users[:2] == (lab["a"].name, lab["b"].name)
