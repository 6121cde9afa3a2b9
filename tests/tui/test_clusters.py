"""Cluster panes, on the test bed's real schedulers and sshd."""

import asyncio
import re
from contextlib import closing
from pathlib import Path

import pytest

from jobterm.backends.transport.connect import logout
from jobterm.core.job import Site
from jobterm.tui.render.text import unstyled
from jobterm.tui.screens.dialogs import Dialog
from tests.backends.condor.end_to_end.account import condor_account
from tests.harness import Jobterm
from tests.testbed.fixtures import TWO_FACTOR_CODE
from tests.tui.seat import seated, steps

account = pytest.fixture(condor_account)
on_each_scheduler = pytest.mark.parametrize("backend", ["slurm", "condor"])


@pytest.fixture
def laptop(account, relay, jobterm, tmp_path):
    """List it before `queue`. The host `cluster` is the account, reached through the relay."""
    jobterm.use_cluster(account.ssh_config(relay.ssh_config, tmp_path), "cluster")
    return jobterm


def key_of(seat, name):
    return next(
        (row.key for row in seat.main_screen.view_model.rows.values() if row.name == name), None
    )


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


# The sample that its script would write after a quarter of an hour with an idle GPU.
IDLES = 'echo "$(($(date +%s) + 900)) 1 10 10 0 500" >>{run_dir}/attempt-1/usage'


async def test_a_cluster_pane_has_columns_and_the_room_of_unused_panes(laptop, account, queue):
    account.run("sbatch -p closed -J later --begin=now+1hour --wrap true")
    account.run("sbatch -p gpu -J soon --begin=now+1hour --gres=gpu:v100:2 -t 90 --wrap true")
    queue(steps(own=f"{IDLES}; sleep 300\nremote = 'cluster'\ntime = '2h'\ngpus = 1"))
    async with seated("cluster", backend="slurm", size=(250, 45)) as seat:

        async def has(pattern):
            await seat.until(lambda: re.search(pattern, seat.text), pattern)

        await has(r"ID NAME +STATE +NODE .*START +TIME +GPUS +PARTITION +JOB")
        await has(r"1 own .*! its GPU has been idle.* node\d +GPU +0% +\d+[sm]/2h +1 +cpu +\d+ ")
        await has(r"soon +its start time has not come +(\w+ )?\d\d:\d\d +–/1h30m +2 +gpu ")
        await has(r"cluster a100 .* of 4 free in cpu, gpu +│")
        assert "2 Running" not in seat.text
        await seat.press("2")
        await seat.sees("2 Running · empty", "3 Queue · empty")

        await seat.go_to(1)
        await seat.press("]")
        await seat.sees("Slurm's messages", "c clone", "C cluster")
        details = "\n".join(map(unstyled, seat.app.inspector.details.lines))
        assert [len(re.findall(each, details)) for each in ("(?i)running", "node[12]")] == [1, 1]
        await seat.press("]")
        await seat.sees("CPUs in use", "metric 1 of 4")
        await seat.press("0", "left", "left")
        await seat.sees("GPU use in %")
        await seat.press("[", "4", "G")
        await seat.sees("Slurm says  PENDING")
        assert not re.search("c clone|m send|s start from", seat.text)

        await seat.press("n", *"true")
        await seat.sees("Slurm on cluster would start it ")
        await seat.fill("Partition", "closed")
        await seat.sees("at no time that it can tell, and with --partition")


async def test_a_adopts_the_batch_of_another_machine(laptop, account, context, tmp_path):
    (tmp_path / "other").mkdir()
    with closing(Jobterm(tmp_path / "other")) as other:
        other.use_cluster(laptop.env["JOBTERM_SSH_CONFIG"])
        flags = ("--remote", "cluster", "--name", "theirs", "--sweep", "n=1,2", "--hold")
        other("run", *flags, "--", "echo", "{n}")
        async with seated("cluster", backend="slurm") as seat:
            await seat.sees("theirs ×2", "A adopt")
            await seat.press("A")
            await seat.sees_dialog("Adopt this batch?", "theirs  2 jobs, from ", "▶ No")
            await seat.press("y")
            await seat.shows({1: "held", 2: "held"})
            await seat.sees("Adopted as 1-2.")
            await seat.no_longer_sees("A adopt")
            await seat.press("A")
            await seat.sees("No other machine has live jobs on cluster.")


async def test_the_cluster_screen_asks_only_while_it_is_open(laptop, account, context, monkeypatch):
    monkeypatch.setattr("jobterm.tui.screens.cluster._ASKED_EVERY", 0.2)
    account.wrap("sshare", 'echo >>~/overviews; real "$@"')
    account.wrap("sinfo", 'echo >>~/sinfos; real "$@"')

    def calls(name):
        return int(account.run(f"touch {name}; wc -l <{name}"))

    async def two_more_polls(seat):
        for _ in range(2):
            last = seat.main_screen.view_model.sites[0].seen
            await seat.until(lambda last=last: seat.main_screen.view_model.sites[0].seen != last)

    async with seated("cluster", backend="slurm") as seat:
        await seat.sees("cluster a100")
        before = calls("sinfos")
        await two_more_polls(seat)
        assert (calls("overviews"), calls("sinfos")) == (0, before)
        await seat.press("C")
        await seat.until(lambda: calls("overviews") > 1 and "FREE GPUS" in seat.text)
        await seat.press("escape")
        idle = asyncio.Event()
        seat.app.background("cluster " + str(Site("cluster", "slurm")), bool, lambda _: idle.set())
        await seat.until(idle.is_set)
        before = calls("overviews")
        await two_more_polls(seat)
        assert calls("overviews") == before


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
        await seat.until(lambda: seat.row(1).scheduler_id and not seat.app.changes.pending)
        await seat.sees("Sent 1 a to cluster.")
        await seat.press("u")
        await seat.until(lambda: not seat.row(1).remote and not seat.app.changes.pending)
        assert account.run("squeue --me -h") == ""

        await seat.go_to(1)
        await seat.press("m")
        await seat.sees_dialog("Another host")
        await seat.press("pagedown", "pagedown", "enter", *"cluster/slurm", "enter")
        await seat.until(lambda: seat.row(1).scheduler_id and not seat.app.changes.pending)
        await seat.go_to(1)
        await seat.press("h")
        await seat.shows({1: "done", 2: "held"})
        await seat.press("P")
        await seat.sees("Pulled ")
        [where] = laptop.project.glob("**/where")
        assert where.read_text() == f"{account.home}\n"


async def test_m_offers_each_backend_of_a_host(laptop, account, queue):
    queue(steps(a="echo at $HOME"), hold=True)
    async with seated("cluster") as seat:
        await seat.sees("HTCondor on cluster · empty")
        await seat.press("3", "m")
        await seat.sees_dialog("▶ cluster ", "cluster/condor", "cluster/direct")
        await seat.press("j", "j", "enter")
        await seat.sees("Sent 1 a to cluster/direct.")
        await seat.settles()
        await seat.press("h")
        await seat.sees(f"│ at {account.home}")
        assert seat.row(1).site == Site("cluster")


def sequence_on(backend, **more):
    """The first step runs until `go` exists, and each notes its name when it ends."""
    head = f"[defaults]\nremote = 'cluster'\nbackend = '{backend}'"
    note = "echo {name} >> ~/ran"
    gate = "until [ -e ~/go ]; do sleep 0.2; done"
    commands = {name: f"{note}\n{more.get(name, '')}" for name in "abc"}
    return steps(head, gate=f"{gate}; {note}", **commands)


@on_each_scheduler
async def test_quick_moves_a_hold_and_an_edit_reach_the_scheduler_and_are_undone(
    laptop, account, queue, backend
):
    queue(sequence_on(backend))
    async with seated("cluster", backend=backend) as seat:

        async def gives(keys, order):
            await seat.press(*keys)
            await seat.settles()
            assert "".join(re.findall(r"[○◆] \d ([abc]) ", seat.text)) == order, seat.messages

        await seat.shows({1: "running"})
        await seat.go_to(2)
        for keys, order in [("JJ", "bca"), ("K", "bac"), ("TBu", "abc"), ("u", "bac")]:
            await gives(keys, order)
        await seat.press("h")
        await seat.shows({2: "held"})
        await seat.press("u")
        await seat.shows({2: "queued"})

        await seat.press("e")
        await seat.sees_dialog("Edit 2 a")
        await seat.fill("CPUs", "2")
        await seat.press("enter")
        await seat.until(lambda: seat.row(2).cpus == 2)
        await seat.press("u")
        await seat.until(lambda: seat.row(2).cpus is None)

        account.run("touch go")
        await seat.shows(dict.fromkeys((1, 2, 3, 4), "done"), patience=180)
        assert account.run("cat ran").split() == ["gate", "b", "a", "c"]


@on_each_scheduler
async def test_start_from_cancels_what_a_scheduler_cannot_skip_then_resume_and_clone(
    laptop, account, queue, backend
):
    queue(sequence_on(backend, c="after = ['b']"))
    async with seated("cluster", backend=backend) as seat:
        await seat.shows({1: "running"})
        await seat.go_to(4)
        await seat.press("s")
        await seat.sees("can only cancel them; 4 c would then be held")
        await seat.go_to(3)
        await seat.press("s")
        await seat.sees_dialog("Start queue from step 2?", "○ 2 a", "can only cancel them", "▶ No")
        await seat.press("y")
        await seat.shows({2: "cancelled"})
        account.run("touch go")
        await seat.shows({3: "done", 4: "done"}, patience=120)

        await seat.go_to(2)
        await seat.press("r")
        await seat.shows({2: "done"})
        await seat.go_to(3)
        await seat.press("c")
        await seat.sees_dialog(f"cluster/{backend}", "1 queued")
        await seat.press("enter")
        await seat.shows({5: "done"})
        assert account.run("cat ran").split() == ["gate", "b", "c", "a", "b"]


async def test_a_plain_sbatch_job_is_cloned_with_the_sites_values_completed(
    laptop, account, context
):
    account.write("a.sh", "#!/bin/sh\necho $1 $SLURM_JOB_ACCOUNT $SLURM_JOB_QOS >>ran\n")
    account.run("sbatch -p closed --mem 50M a.sh old")
    async with seated("cluster", backend="slurm") as seat:
        await seat.sees("a.sh")
        await seat.press("4", "c")
        await seat.sees_dialog("New job, like slurm:", "50M", "1 queued")
        await seat.fill("Command", "new")
        await seat.fill("Flags", f"--remote-dir {account.home}")
        for label, value in (("Partition", "gpu"), ("Account", "speech"), ("QOS", "high")):
            await seat.fill(label, value[:2])
            await seat.until(lambda: re.search(f"{label} .*{value}", seat.text))  # noqa: B023
            await seat.press("right")
        await seat.press("enter")
        await seat.shows({1: "done"})
        assert account.run("cat ran") == "new speech high\n"


async def test_a_scripts_stderr_is_one_choice_away(laptop, account, context):
    account.run("sbatch -p cpu -e err --wrap 'echo to-out; echo to-err >&2; sleep 300'")
    async with seated("cluster", backend="slurm") as seat:
        await seat.sees("│ to-out")
        await seat.press("4", "a")
        await seat.sees_dialog("attempt 1, stderr")
        await seat.press("j", "enter")
        await seat.sees("┃ to-err", "attempt 1, stderr · following")
        await seat.press("x", "y")
        await seat.until(lambda: account.run("squeue --me -h") == "")
        await seat.sees("⊘ slurm:")


async def test_an_unknown_host_key_is_trusted_only_on_yes(laptop, relay, context):
    known_hosts = Path(relay.ssh_config).with_name("known_hosts")
    known_hosts.write_text("")
    async with seated("cluster", backend="slurm") as seat:
        await seat.sees_dialog("is not known yet", "SHA256:", "▶ No")
        await seat.press("enter")
        await seat.sees("! cluster: no answer")
        assert known_hosts.read_text() == ""
        await seat.press("R")
        await seat.sees_dialog("SHA256:")
        await seat.press("y")
        await seat.sees("Slurm on cluster · empty")
        assert "ssh-ed25519" in known_hosts.read_text()


async def test_a_job_held_for_its_memory_is_one_form_from_running_again(laptop, queue):
    hog = "python3 -c 'import time; x = b\"x\" * (300 << 20); time.sleep(300)'"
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
            first = seat.main_screen.view_model.sites[0].problem
            await seat.until(
                lambda: seat.main_screen.view_model.sites[0].problem != first, "a timer's attempt"
            )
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
