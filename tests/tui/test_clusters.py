"""Cluster panes, on the test bed's real schedulers and sshd."""

import re

import pytest

from jobterm.backends.transport.connect import logout
from jobterm.tui.dialogs.dialog import Dialog
from tests.backends.condor.end_to_end.account import condor_account
from tests.testbed.fixtures import TWO_FACTOR_CODE
from tests.tui.seat import seated, steps

account = pytest.fixture(condor_account)


@pytest.fixture
def laptop(account, relay, jobterm, tmp_path):
    """List it before `queue`. The host `cluster` is the account, reached through the relay."""
    jobterm.use_cluster(account.ssh_config(relay.ssh_config, tmp_path), "cluster")
    return jobterm


def key_of(seat, name):
    return next((row.key for row in seat.desk.scene.rows.values() if row.name == name), None)


async def test_both_schedulers_show_jobs_that_others_launched_and_keys_act_on_them(
    laptop, account, context
):
    account.run("sbatch -p closed -J ablation --array=0-29 --wrap true")
    account.run("sbatch -p cpu -J '[/x]|live' --wrap 'echo Epoch 3/40 loss=0.5; sleep 300'")
    account.write("s.sub", "executable=/bin/true\nbatch_name=seeds\nhold=true\nqueue\n")
    account.run("condor_submit s.sub")
    async with seated("cluster") as seat:
        await seat.sees("4 Slurm on cluster", "5 HTCondor on cluster", "ablation ×30", "30 queued")
        await seat.until(lambda: re.search(r"\[/x\]\|live .* 3/40", seat.text))
        await seat.press("4", "g")
        await seat.sees("Epoch 3/40 loss=0.5")
        await seat.press("j", "h")
        await seat.sees("30 held")
        await seat.press("enter", "j", "x")
        await seat.sees_dialog("_0 ablation")
        await seat.press("y")
        await seat.until(lambda: len(account.run("squeue --me -hr -n ablation").splitlines()) == 29)

        await seat.press("5")
        await seat.until(lambda: re.search(r"▌ ◆ .* seeds +held", seat.text))
        await seat.press("h")
        await seat.shows({key_of(seat, "seeds"): "done"})
        await seat.press("@")
        await seat.sees_dialog("cluster $ poll")
        await seat.type("scontrol")
        await seat.sees("cluster $ change")


async def test_a_cut_keeps_the_last_state_with_its_age_and_heals_by_itself(
    laptop, relay, account, queue
):
    queue(steps(here="true"), hold=True)
    async with seated("cluster", backend="slurm") as seat:
        await seat.sees("Slurm on cluster · empty")
        await seat.press("4", "n", *"echo far away; until [ -e ~/go ]; do sleep 0.2; done", "enter")
        await seat.sees("│ far away")
        assert seat.row(2).site == ("cluster", "slurm")

        relay.cut()
        await seat.sees("! cluster: last seen", "│ far away")
        account.run("touch go")
        await seat.press("3", "h")
        await seat.shows({1: "done", 2: "running"})
        relay.restore()
        await seat.shows({2: "done"})
        await seat.no_longer_sees("! cluster")


async def test_m_sends_a_job_to_the_cluster_and_u_brings_it_back(laptop, account, queue):
    queue(steps(a="echo $HOME > {run_dir}/where", b="true"), hold=True)
    async with seated("cluster", backend="slurm") as seat:
        await seat.sees("Slurm on cluster · empty")
        await seat.press("3", "m")
        await seat.sees_dialog("Send 1 a to", "▶ cluster")
        await seat.press("enter")
        await seat.until(lambda: seat.row(1).scheduler_id and not seat.app.pending)
        await seat.sees("Sent 1 a to cluster.")
        await seat.press("u")
        await seat.until(lambda: not seat.row(1).remote and not seat.app.pending)
        assert account.run("squeue --me -h") == ""

        await seat.go_to(1)
        await seat.press("m")
        await seat.sees_dialog("Another host")
        await seat.press("pagedown", "pagedown", "enter", *"cluster/slurm", "enter")
        await seat.until(lambda: seat.row(1).scheduler_id and not seat.app.pending)
        await seat.go_to(1)
        await seat.press("h")
        await seat.shows({1: "done", 2: "held"})
        await seat.press("P")
        await seat.sees("Pulled ")
        [where] = laptop.project.glob("**/where")
        assert where.read_text() == f"{account.home}\n"


async def test_a_job_held_for_its_memory_is_one_form_from_running_again(laptop, queue):
    hog = "python3 -c 'import time; x = b\"x\" * (300 << 20); time.sleep(8)'"
    queue(steps(hog=f"{hog}\nmemory = '100M'\nremote = 'cluster'\nbackend = 'condor'"))
    async with seated("cluster", backend="condor") as seat:
        await seat.shows({1: "held"})
        await seat.press("4", "r")
        await seat.sees_dialog("Resume 1 hog", "▶ Memory")
        await seat.press("ctrl+u", *"1G", "enter")
        await seat.until(lambda: seat.row(1).state == "running" and seat.row(1).memory == 1024)


async def test_two_factor_is_asked_at_the_start_and_on_r_but_never_by_a_timer(
    jobterm, relay, request
):
    jobterm.use_cluster(relay.ssh_config, "cluster-2fa")
    request.getfixturevalue("context")
    try:
        async with seated("cluster-2fa", backend="slurm") as seat:
            await seat.sees_dialog("Log in")
            await seat.press("escape")
            await seat.sees("! cluster-2fa: no answer")
            first = seat.desk.scene.sites[0].problem
            await seat.until(lambda: seat.desk.scene.sites[0].problem != first, "a timer's attempt")
            assert not isinstance(seat.app.screen, Dialog)

            await seat.press("R")
            await seat.sees_dialog("Log in")
            await seat.type("0")
            await seat.press("enter")
            await seat.sees("That was not accepted.")
            await seat.type(TWO_FACTOR_CODE)
            assert TWO_FACTOR_CODE not in seat.text
            await seat.press("enter")
            await seat.sees("Slurm on cluster-2fa · empty")
    finally:
        logout("cluster-2fa", "cluster-2fa")
