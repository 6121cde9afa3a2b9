from jobterm.actions.lookup import select
from jobterm.actions.resume import Resumption, resume
from jobterm.actions.view.job_view import JobView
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
    assert "nothing failed; `--rerun`" in said and "`--start-from STEP`" in said


def test_a_done_point_is_rerun_alone_and_says_what_it_overwrites(jobterm):
    code = "echo {attempt} >{n}.json"
    jobterm("run", "--sweep", "n=1..3", "--creates", "{n}.json", "--shell", "--wait", "--", code)
    advice = jobterm("resume", 2, code=1).stderr
    assert "--rerun" in advice and "--start-from" not in advice
    whole = jobterm("resume", 2, "--start-from", 0, "--dry-run")
    assert "overwrite 1.json, 2.json, 3.json" in whole.stderr
    assert [line.split()[0] for line in whole.stdout.splitlines()] == ["1", "2", "3"]
    assert [job["id"] for job in jobterm.json("resume", 2, "--rerun", "--dry-run")] == [2]
    assert [(job["state"], job["attempt"]) for job in jobterm.jobs()] == [("done", 1)] * 3
    assert "drop one" in jobterm("resume", 2, "--rerun", "--start-from", 0, code=2).stderr
    assert "overwrite 2.json, and" in jobterm("resume", 2, "--rerun", "--wait").stderr
    assert [jobterm.read(f"{n}.json") for n in (1, 2, 3)] == ["1\n", "2\n", "1\n"]


def test_a_dry_run_of_a_frozen_job_makes_no_copy_and_tells_of_changed_code(jobterm):
    jobterm.write("job.sh", "exit 1")
    jobterm.sh("sh job.sh", "--snapshot", "--wait", code=1)
    jobterm.write("job.sh", "exit 0 # mended")
    copies = set(jobterm.home.glob("snapshots/*"))
    assert "--new-code or --same-code" in jobterm("resume", 1, "--dry-run").stderr
    jobterm("resume", 1, "--dry-run", "--new-code")
    assert copies and set(jobterm.home.glob("snapshots/*")) == copies
    assert jobterm.states(1) == ["failed"]


def test_a_job_launched_by_other_means_does_not_keep_the_rest_from_resuming(jobterm, context):
    job_id = jobterm.sh("[ -e fixed ]", "--wait", code=1)
    jobterm.write("fixed")
    other = row_of(Job(state="failed", backend="slurm", attempts=(Attempt(scheduler_id="7"),)))
    done = resume(context, [*select(JobView(context), [str(job_id)]), other], Resumption())
    assert ([row.id for row in done.rows], list(done.refused)) == ([job_id], ["slurm:7"])
    jobterm("wait", job_id)
