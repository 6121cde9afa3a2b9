"""Curves, best values and `fail_if`, through real jobs here and on the cluster."""

import csv
import io

import pytest

from tests.harness import blocked_on, until

OVERFITS = "for v in 0.9 0.4 0.6 0.8; do e=$((e+1)); echo epoch $e val_loss=$v acc=0.$e; done"
WRITER = """
    import os, sys, time
    path, *values = sys.argv[1:]
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    for step, value in enumerate(values, 1):
        while not value[0].isdigit() and not os.path.exists(value):
            time.sleep(0.05)
        with open(path, "a") as file:
            file.write(f'{{"step": {step}, "val_loss": {value}}}\\n' * value[0].isdigit())
"""
PLACES = [
    pytest.param((), id="here"),
    *(
        pytest.param(("--remote", "cluster", "--backend", name), id=name, marks=pytest.mark.cluster)
        for name in ("direct", "slurm", "condor")
    ),
]


@pytest.fixture(params=PLACES)
def place(request, jobterm):
    jobterm.write("writer.py", WRITER)
    if request.param:
        root = request.getfixturevalue("remote_folder")
        ssh_config = request.getfixturevalue("cluster").ssh_config
        jobterm.use_cluster(ssh_config, more=f'root = "{root}"')
    return request.param


def curve(jobterm, job, name="val_loss"):
    points = jobterm.json("metrics", job)
    return [(each["step"], each["value"]) for each in points if each["name"] == name]


def test_the_best_value_is_the_same_everywhere_and_outlasts_the_log(jobterm):
    job = jobterm.reaches(jobterm.sh(OVERFITS, "--log", "train.log"), "done")
    (jobterm.project / "train.log").unlink()
    assert job["best"] == {"name": "val_loss", "value": 0.4, "step": 2}
    assert "best val_loss=0.4 val_loss=0.8" in jobterm("ls").stdout
    assert jobterm.json("results", 1, "--best")[0]["metrics"] == {"val_loss": 0.4, "acc": 0.2}
    assert jobterm.json("results", 1, "--best", "max acc")[0]["metrics"]["val_loss"] == 0.8
    assert curve(jobterm, 1) == [(1, 0.9), (2, 0.4), (3, 0.6), (4, 0.8)]
    rows = list(csv.DictReader(io.StringIO(jobterm("metrics", 1, "--csv").stdout)))
    assert rows[1] == {"id": "1", "name": "val_loss", "step": "2", "value": "0.4"}
    assert jobterm("metrics", 1).stdout.split("\n")[2].split() == ["1", "2", "0.4", "0.2"]


def test_a_job_without_a_history_gets_one_when_asked(jobterm, context):
    jobterm.reaches(jobterm.sh(OVERFITS), "done")
    context.store.update([1], lambda job: job._replace(best_goal="", best_metrics={}))
    next(jobterm.home.rglob("1.metrics")).unlink()
    assert jobterm.json("results", 1, "--best")[0]["best"]["value"] == 0.4


def test_one_curve_runs_across_attempts_until_a_fresh_start(jobterm, place):
    steps = "a=$JOBTERM_ATTEMPT; for s in $a $((a+1)); do echo step $s val_loss=$a.5; done"
    jobterm.reaches(jobterm.sh(f"{steps}; exit 1", *place), "failed")
    jobterm("resume", 1)
    jobterm("wait", 1, code=1)
    assert curve(jobterm, 1) == [(1, 1.5), (2, 2.5), (3, 2.5)]
    assert jobterm.job(1)["best"]["value"] == 1.5
    jobterm("resume", 1, "--fresh")
    jobterm("wait", 1, code=1)
    assert curve(jobterm, 1) == [(3, 3.5), (4, 3.5)]


def test_jobs_in_one_folder_each_get_the_file_that_they_wrote(jobterm, place):
    jobterm.write("old.csv", "step,val_loss\n1,0.001\n")
    command = ("python3", "writer.py", "logs/{n}/m.jsonl", "{n}", "0.{n}", "9")
    ids = jobterm.ids("run", "--sweep", "n=1,2", *place, "--", *command)
    jobterm("wait", *ids)
    assert [job["best"]["value"] for job in jobterm.jobs()] == [0.1, 0.2]
    assert curve(jobterm, 2) == [(1, 2), (2, 0.2), (3, 9)]


def test_any_programs_files_are_read_in_the_run_folder_or_by_a_pattern(jobterm, place):
    write = r"mkdir -p {0}; printf 'epoch,val_loss\n1,3\n2,{1}\n' > {0}/m.csv"
    jobterm.sh(write.format("{run_dir}/a/b", 1), *place)
    jobterm.sh(write.format("tb/x", 2), "--metrics-from", "tb/*/*.csv", *place)
    jobterm("wait", 1, 2)
    assert [job["metrics"] for job in jobterm.jobs()] == [{"val_loss": 1}, {"val_loss": 2}]


def test_a_running_job_shows_its_files_values_and_a_shared_file_is_nobodys(jobterm):
    jobterm.write("writer.py", WRITER)
    jobterm.sh("python writer.py all.jsonl 0.5 0.7 end")
    until(lambda: jobterm.job(1)["metrics"] == {"val_loss": 0.7})
    assert jobterm.job(1)["best"]["value"] == 0.5
    second = jobterm.reaches(jobterm.sh("python writer.py all.jsonl 0.1"), "done")
    jobterm.write("end")
    assert jobterm.reaches(1, "done")["metrics"] == second["metrics"] == {}
    assert "all.jsonl is written by job 2 too" in jobterm("ls").stdout


def test_jobs_that_append_in_turn_each_get_their_own_lines(jobterm):
    jobterm.write("writer.py", WRITER)
    for value in "0.1", "0.2":
        jobterm.reaches(jobterm.sh(f"PYTHONPATH=. python writer.py all.jsonl {value}"), "done")
    assert [curve(jobterm, job) for job in (1, 2)] == [[(1, 0.1)], [(1, 0.2)]]


def test_fail_if_stops_a_job_as_failed_and_it_is_not_retried(jobterm, place):
    diverges = f"echo step 1 loss=2; echo step 2 loss=nan; echo step 3 loss=1; {blocked_on('no')}"
    job = jobterm.sh(diverges, "--fail-if", "loss=nan", "--retries", 1, *place)
    ended = jobterm.reaches(job, "failed")
    assert (ended["reason"], ended["attempt"]) == ("fail_if loss=nan: loss was nan at step 2", 1)


def test_fail_if_holds_for_a_job_that_ends_before_it_is_read(jobterm):
    jobterm.sh(OVERFITS, "--fail-if", "val_loss>0.7 step>1")
    assert "val_loss was 0.8 at step 4" in jobterm.reaches(1, "failed")["reason"]


def test_a_goal_that_never_came_is_pointed_out(jobterm):
    jobterm.reaches(jobterm.sh(OVERFITS, "--goal", "min val_los"), "done")
    assert "never reported val_los, which goal names. Did you mean" in jobterm("ls").stdout


def test_a_long_log_is_completed_after_the_job_has_ended(jobterm):
    jobterm.sh("echo step 1 val_loss=0.1; yes filler | head -n 600000; echo step 2 val_loss=0.2")
    jobterm.reaches(1, "done")
    until(lambda: (jobterm.job(1)["best"] or {}).get("value") == 0.1)
