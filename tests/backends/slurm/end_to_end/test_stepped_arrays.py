"""Waiting tasks that are evenly spaced, of which `squeue --array` omits the last on 24.11."""

from jobterm.backends.slurm import fields
from tests.backends.slurm.end_to_end.helpers import NEVER, REMOTE, listed
from tests.harness import until

STEPPED = "#!/bin/sh\n#SBATCH --array=0-100:10\necho $SLURM_ARRAY_TASK_ID >>~/ran\n"


def waiting(account):
    """The ids in the account's queue, by a listing that omits none."""
    folded = account.run("SLURM_BITSTR_LEN=0 squeue --me -h -t PD -O JobArrayID:")
    return sorted(key for word in folded.split() for key in fields.job_id(word).each())


def test_the_last_task_is_queued_and_can_be_held_and_cancelled(laptop, account):
    laptop.write("stepped.sh", STEPPED)
    *others, last = laptop.ids("launch", "stepped.sh", *NEVER)
    until(lambda: laptop.job(last)["reason"])
    assert laptop.job(last)["reason"] == laptop.job(others[0])["reason"]
    assert laptop.states() == ["queued"] * 11
    laptop("cancel", last)
    assert len(waiting(account)) == 10
    again = laptop.ids("launch", "stepped.sh", *NEVER, "--env", "AGAIN=1")
    laptop("hold", again[-1])
    assert laptop.job(again[-1])["state"] == "held"
    laptop("cancel", *others, *again)
    assert waiting(account) == []


def test_a_sweep_goes_on_after_every_other_point_is_cancelled(laptop, account):
    ids = laptop.ids("run", "--sweep", "n=0..22", *NEVER, "--", "echo", "{n}")
    laptop("cancel", *ids[1::2])
    until(lambda: laptop.job(ids[0])["reason"])
    until(lambda: laptop.job(ids[-1])["reason"] == laptop.job(ids[0])["reason"])
    assert laptop.states() == ["queued", "cancelled"] * 11 + ["queued"]
    laptop("cancel", *ids[::2])
    assert waiting(account) == []


def test_someone_elses_array_is_listed_and_cancelled_whole(laptop, account):
    base = account.run("sbatch --parsable -p closed --array=0-100:10 --wrap true").strip()
    jobs = listed(laptop, lambda jobs: jobs)
    assert sorted(jobs) == sorted(f"slurm:{base}_{task}" for task in range(0, 101, 10))
    laptop("cancel", *REMOTE, f"slurm:{base}")
    assert waiting(account) == []


def test_cancel_reaches_a_job_that_only_accounting_knows(laptop, account):
    job = laptop.sh("true", *NEVER)
    until(lambda: "PENDING" in account.run("sacct -nX -o State"))
    account.wrap("squeue", "exit 0")
    laptop.waits_because(job, "sacct has it as live")
    laptop("cancel", job)
    assert waiting(account) == []


def test_a_resume_ends_the_submission_that_was_taken_for_ended(laptop, account):
    laptop.write("stepped.sh", STEPPED)
    last = laptop.ids("launch", "stepped.sh", *NEVER)[-1]
    stale = laptop.job(last)["scheduler_id"]
    account.wrap("squeue", "exit 0")
    account.wrap("sacct", "echo 'accounting storage is disabled' >&2; exit 1")
    laptop.reaches(last, "lost")
    account.run("rm bin/squeue bin/sacct")
    assert stale in waiting(account)
    laptop("resume", last)
    assert [key for key in waiting(account) if key.endswith("_100")] == [
        laptop.job(last)["scheduler_id"]
    ]
    assert stale not in waiting(account)
