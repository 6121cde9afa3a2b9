"""Short runs of `make chaos`, and proof that its audit notices each kind of fault."""

import pytest

from tests.chaos.audit import Launch, audit
from tests.chaos.runs import direct_run, pool_run, scheduled_run


@pytest.mark.slow
def test_direct_jobs_run_once_while_runners_clients_and_consoles_are_killed(jobterm):
    tally, faults = direct_run(jobterm, jobs=120, clients=4, seed=1)
    assert faults == [] and tally["runners killed"] and tally["consoles killed"]
    assert tally["runners killed unattended"]


def test_scheduled_jobs_run_once_while_ssh_is_cut(jobterm, cluster):
    tally, faults = scheduled_run(jobterm, cluster, jobs=16, clients=3, seed=1)
    assert faults == [] and tally["SSH cuts"]
    for what in ("on direct", "stepped arrays", "partial cancels", "refusals at the cap"):
        assert tally[what], what


def test_pool_jobs_run_once_while_members_drop_out(jobterm, cluster):
    tally, faults = pool_run(jobterm, cluster, jobs=8, clients=2, seed=1)
    assert faults == [] and tally["members that dropped out"]


def job(job_id, batch="locked", step=0, state="done", code=0):
    fields = {"id": job_id, "batch": batch, "step": step, "state": state, "exit_code": code}
    return fields | {"reason": None}


LAUNCH = Launch("locked", 2, (1, 2))
JOBS = [job(1), job(2, state="failed", code=7)]
DIARY = ["start locked 1", "end locked 1 0", "start locked 2", "end locked 2 7"]
OVERLAPPING = [DIARY[n] for n in (0, 2, 1, 3)]


@pytest.mark.parametrize(
    ("launches", "jobs", "diary", "fault"),
    [
        ([LAUNCH], JOBS[:1], DIARY[:2], "[2] are lost"),
        ([LAUNCH._replace(ids=())], JOBS[:1], DIARY[:2], "1 of its 2 jobs"),
        ([LAUNCH, Launch("other", 1, (2,))], JOBS, DIARY, "id 2 was given 2 times"),
        ([LAUNCH], JOBS, DIARY + DIARY[:2], "ran 2 times"),
        ([LAUNCH], JOBS, DIARY[:2], "ran 0 times"),
        ([LAUNCH], JOBS, [*DIARY, "start other 3"], "is not in the store"),
        ([LAUNCH], [job(1), job(2)], DIARY, "but it exited 7"),
        ([LAUNCH._replace(cancelled=(1,))], JOBS, DIARY, "was cancelled, is done, and ran 1"),
        ([LAUNCH], [JOBS[0], job(2, state="cancelled")], DIARY[:2], "ran 0 times"),
        ([LAUNCH], JOBS, OVERLAPPING, "held their lock"),
        ([LAUNCH], [JOBS[0], JOBS[1] | {"step": 1}], OVERLAPPING, "began before step 0"),
    ],
)
def test_the_audit_notices(launches, jobs, diary, fault):
    assert audit([LAUNCH], JOBS, "\n".join(DIARY)) == []
    assert fault in "\n".join(audit(launches, jobs, "\n".join(diary)))
