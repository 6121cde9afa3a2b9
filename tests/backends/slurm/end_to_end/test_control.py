"""Acting on jobterm's jobs, and on those launched by other means."""

import shlex

import pytest

from tests.backends.slurm.end_to_end.helpers import (
    NEVER,
    REMOTE,
    blocked_on,
    lines_of,
    listed,
    squeue,
)
from tests.harness import until

NAME = "a|b\n[/data] é"


def test_other_jobs_are_listed_and_controlled(laptop, account):
    array = account.run(
        f"sbatch --parsable -p closed --array=0-9:2%2 -J {shlex.quote(NAME)} --wrap true"
    ).strip()
    later = account.run("sbatch --parsable --begin=now+1hour --wrap true").strip()
    jobs = listed(laptop, lambda jobs: len(jobs) == 6)
    task = jobs[f"slurm:{array}_4"]
    assert (task["id"], task["name"], task["state"]) == (None, NAME, "queued")
    assert "expected to start" in jobs[f"slurm:{later}"]["reason"]
    assert "[/data]" in laptop("ls", *REMOTE).stdout

    laptop("hold", f"slurm:{array}_4")
    laptop("cancel", f"slurm:{array}_6")
    laptop("edit", f"slurm:{array}_2", "--time", "5m")
    laptop("move", f"slurm:{array}_8", "--top")
    tasks = squeue(account, "Reason", "TimeLimit", "Nice")
    assert [key for key, rest in tasks.items() if rest[0] == "JobHeldUser"] == [f"{array}_4"]
    assert [key for key, rest in tasks.items() if rest[1] == "5:00"] == [f"{array}_2"]
    assert [key for key, rest in tasks.items() if rest[2] == "0"] == [f"{array}_8"]
    assert f"{array}_6" not in tasks
    jobs = listed(laptop, lambda jobs: jobs[f"slurm:{array}_4"]["state"] == "held")
    assert jobs[f"slurm:{array}_0"]["state"] == "queued"
    laptop("release", f"slurm:{array}_4")
    assert squeue(account, "Reason")[f"{array}_4"] != ["JobHeldUser"]
    assert "knows no job" in laptop("cancel", "slurm:66000000", code=2).stderr


def test_another_jobs_log_is_followed_and_its_end_is_shown(laptop, account):
    script = f"trap 'echo poked' USR1; echo up; {blocked_on('go')}; sleep 2; echo down; exit 3"
    options = "--parsable --array=4 -t 10 --mem=200M -o 'my %x_%3a.log' -J fit"
    ref = "slurm:" + account.run(f"sbatch {options} --wrap {shlex.quote(script)}").strip() + "_4"
    until(lambda: lines_of(account, "'my fit_004.log'"))
    with laptop.start("logs", "-f", ref, *REMOTE) as follower:
        assert follower.stdout.readline() == "up\n"
        laptop("signal", "USR1", ref)
        until(lambda: "poked" in lines_of(account, "'my fit_004.log'"))
        account.run("touch go")
        assert follower.stdout.read().endswith("poked\ndown\n")
    job = listed(laptop, lambda jobs: jobs[ref]["state"] == "failed")[ref]
    assert job["exit_code"] == 3
    until(lambda: "of 200M" in laptop("show", ref).stdout)
    assert "of 10m" in laptop("show", ref).stdout


def test_someone_elses_job_is_left_alone(laptop, cluster):
    theirs = cluster.run("sbatch --parsable -p closed --wrap true", "cluster-neighbour").strip()
    try:
        assert "not among your" in laptop("cancel", f"slurm:{theirs}", *REMOTE, code=1).stderr
        assert cluster.run(f"squeue -h -j {theirs} -o %T") == "PENDING\n"
    finally:
        cluster.root("scancel", theirs)


def test_a_sequence_is_reordered_edited_and_thinned_while_it_waits(laptop, account):
    laptop.launch(f"""
        [[job]]
        command = "{blocked_on("go")}; echo first >> ~/ran"
        [[job]]
        command = "echo point {{n}} >> ~/ran"
        sweep = {{ n = [1, 2, 3] }}
        [[job]]
        command = "echo dropped >> ~/ran"
        [[job]]
        command = "sleep 1; echo moved $WORD $SLURM_CPUS_ON_NODE >> ~/ran"
    """)
    laptop.reaches(1, "running")
    laptop("hold", 3)
    laptop("cancel", 4, 5)
    laptop("move", 6, "--top")
    laptop("edit", 6, "--env", "WORD=up", "--cpus", "4")
    assert "cannot change `lock`" in laptop("edit", 6, "--lock", "x", code=1).stderr
    account.run("touch go")
    laptop("wait", 2, 6)
    assert laptop.states() == ["done", "done", "held", "cancelled", "cancelled", "done"]
    laptop("release", 3)
    laptop("wait", 3)
    assert lines_of(account, "ran") == ["first", "moved up 4", "point 1", "point 2"]


def test_pause_and_a_cancel_that_lets_the_job_save(laptop, account):
    laptop.sh(f"trap 'echo saving' INT; echo up; {blocked_on('saved')}")
    until(lambda: laptop("logs", 1, code=None).stdout)
    key = laptop.reaches(1, "running")["scheduler_id"]
    laptop("pause", 1)
    assert (laptop.job(1)["state"], squeue(account, "State")[key]) == ("paused", ["STOPPED"])
    laptop("unpause", 1)
    laptop("cancel", 1, "--signal", "INT")
    laptop("cancel", 1, "--signal", "INT")
    until(lambda: "saving" in laptop.log(1))
    account.run("touch saved")
    assert laptop.reaches(1)["state"] == "cancelled"
    assert laptop.log(1) == "up\nsaving\n"


@pytest.mark.parametrize("flags", ["", "--batch --signal=TERM"])
def test_slurms_term_reaches_the_command_whether_or_not_slurm_sends_it_there(
    laptop, account, flags
):
    laptop.sh(f"trap 'echo saving; exit 0' TERM; echo up; {blocked_on('never')}")
    until(lambda: laptop("logs", 1, code=None).stdout)
    account.run(f"scancel {flags} {laptop.reaches(1, 'running')['scheduler_id']}")
    assert laptop.reaches(1)["state"] == ("failed" if flags else "cancelled")
    assert "saving" in laptop.log(1)


def test_a_paused_job_is_woken_to_hear_its_cancel(laptop):
    laptop.sh(f"trap 'echo saving; exit 0' TERM; echo up; {blocked_on('never')}")
    until(lambda: laptop("logs", 1, code=None).stdout)
    laptop.reaches(1, "running")
    laptop("pause", 1)
    laptop("cancel", 1)
    assert laptop.reaches(1)["state"] == "cancelled"
    assert "saving" in laptop.log(1)


def test_a_cancelled_jobs_wait_for_ends_with_it(laptop, account):
    laptop.launch("""job = [{ command = "true", wait_for = [{ file = "never" }] }]""")
    assert ["jobterm-wait"] in squeue(account, "Name").values()
    jobs = listed(laptop, lambda jobs: jobs["1"]["reason"] == "waiting for never")
    assert list(jobs) == ["1"]
    laptop("cancel", 1)
    until(lambda: not squeue(account))


def test_a_held_launch_waits_for_its_release(laptop, account):
    laptop.sh("true", "--hold", *NEVER)
    assert list(squeue(account, "Reason").values()) == [["JobHeldUser"]]
    laptop("edit", 1, "--slurm", "partition=cpu")
    laptop("release", 1)
    assert laptop.reaches(1)["state"] == "done"
