import math
import shutil

import psutil

from tests.harness import ROOT, until


def distance(job):
    return abs(math.log10(float(job["params"]["lr"])) + 2.5)


def test_the_example_learns_prunes_survives_its_runner_and_grows(jobterm):
    shutil.copytree(ROOT / "examples/search", jobterm.project, dirs_exist_ok=True)
    random = jobterm.json("launch", "search.toml", "--dry-run", "--search", "random")
    ids = jobterm.ids("launch", "search.toml")
    assert (jobterm.job(16)["params"], jobterm.job(16)["state"]) == ({}, "queued")
    jobterm.reaches(6)
    psutil.Process(jobterm.runner()).kill()
    jobterm("wait", *ids)
    jobs = jobterm.jobs()
    assert [job["params"] for job in jobs[:8]] == [job["params"] for job in random[:8]]
    assert jobs[-1]["params"] != random[-1]["params"]
    assert jobterm("resume", "search", code=None).stdout == ""
    best = min(jobs, key=distance)
    assert jobterm.json("results", "search", "--best")[0]["id"] == best["id"]
    assert jobs[-1]["command"].endswith(jobs[-1]["params"]["lr"])

    assert "2 queued, 16 already done" in jobterm("launch", "search.toml", "--samples", 18).stderr
    jobterm("wait", "search")
    table = jobterm.json("results", "search")
    assert len(table) == 18 and {job["state"] for job in table} <= {"done", "pruned"}


def test_a_point_that_falls_behind_is_pruned_and_counts_as_a_success(anywhere):
    ids = anywhere.launch("""
        [[job]]
        name = "fit"
        sweep = { loss = [1, 2, 3, 9] }
        goal = "min loss"
        prune = true
        command = '''for step in 1 2 3 4 5 6 7 8; do
          echo step $step loss={loss}
          [ {loss}$step != 92 ] || sleep 300
        done'''
        [[job]]
        command = "true"
        after = "fit"
    """)
    anywhere("wait", *ids)
    assert anywhere.states() == ["done", "done", "done", "pruned", "done"]
    assert anywhere.job(4)["reason"] == "loss was 9 by step 2, behind 3 of 3 others"


def test_a_scheduler_gets_each_point_once_it_is_drawn(slurm):
    keys = ("--samples", 11, "--search", "tpe", "--goal", "min loss", "--max-parallel", 5)
    flags = ("--sweep", "x=uniform(0, 1)", *keys)
    launched = slurm("run", *flags, "--", "echo", "loss={x}")
    assert "this machine sees to `search`" in launched.stderr
    until(lambda: slurm.states() == ["done"] * 11, slurm.jobs, patience=120)
    assert all(job["metrics"]["loss"] == float(job["params"]["x"]) for job in slurm.jobs())


def test_a_misspelt_distribution_or_a_missing_goal_is_named(jobterm):
    def refusal(axis, *flags):
        return jobterm("run", "--sweep", axis, "--samples", 2, *flags, "echo", "{x}", code=2).stderr

    assert "Did you mean 'loguniform'?" in refusal("x=logunifrom(1e-5,1e-2)")
    assert "a search needs a `goal`" in refusal("x=uniform(0,1)", "--search", "tpe")
