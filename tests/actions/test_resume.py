from jobterm.actions.board import Board
from jobterm.actions.lookup import select
from jobterm.actions.resume import Resumption, resume
from jobterm.core.job import Attempt, Job
from jobterm.core.rows import row_of


def test_waiting_for_one_point_of_a_sweep_counts_it_once(jobterm):
    code = "[ {n} != 1 ] || [ -e fixed ]"
    jobterm("run", "--sweep", "n=1..6", "--shell", "--wait", "--", code, code=1)
    jobterm.write("fixed")
    said = jobterm("resume", 1, "--wait").stderr.splitlines()
    assert said[0].startswith("Resumed 1 ") and said[-1] == "1 done"
    again = jobterm.json("resume", "last", "--start-from", 0, "--wait")
    assert [job["state"] for job in again] == ["done"] * 6


def test_a_batch_with_no_failure_is_told_of_in_one_line(jobterm):
    jobterm.launch('[[job]]\ncommand = "true"\n' * 3, "--wait")
    [said] = jobterm("resume", "queue", code=1).stderr.splitlines()
    assert "nothing failed; `--start-from STEP`" in said


def test_a_job_launched_by_other_means_does_not_keep_the_rest_from_resuming(jobterm, context):
    job_id = jobterm.sh("[ -e fixed ]", "--wait", code=1)
    jobterm.write("fixed")
    other = row_of(Job(state="failed", backend="slurm", attempts=(Attempt(scheduler_id="7"),)))
    done = resume(context, [*select(Board(context), [str(job_id)]), other], Resumption())
    assert ([row.id for row in done.rows], list(done.refused)) == ([job_id], ["slurm:7"])
    jobterm("wait", job_id)
