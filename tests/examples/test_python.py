import subprocess
import sys
from pathlib import Path

import pytest

from jobterm import Client
from tests.harness import ROOT


def python(jobterm, *words):
    done = subprocess.run(
        [sys.executable, *map(str, words)],
        env=jobterm.env,
        cwd=jobterm.project / "python",
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_seed_sweep_of_a_function_skips_finished_seeds(jobterm):
    assert python(jobterm, "seeds.py", 2).startswith("mean loss of 2 seeds: 0.1")
    assert python(jobterm, "seeds.py", 3).startswith("mean loss of 3 seeds: 0.1")
    assert jobterm.states() == ["done", "done", "skipped", "skipped", "done"]


def test_the_script_that_submits_itself(jobterm, cluster, remote_folder):
    jobterm.use_cluster(cluster.ssh_config, more=f"root = '{remote_folder}'")
    here = python(jobterm, "submits_itself.py", "--lr", 0.3)
    assert python(jobterm, "submits_itself.py", "--lr", 0.3, "--remote", "cluster") == here
    [job] = jobterm.jobs()
    assert (job["backend"], job["params"]) == ("slurm", {"lr": "0.3"})


def test_the_optuna_loop_and_jobterm_agree_on_the_best_trial(jobterm):
    said = python(jobterm, "optuna_loop.py", 5)
    assert jobterm.states() == ["done"] * 5
    best = min(jobterm.json("results", "1-5"), key=lambda job: job["metrics"]["loss"])
    assert said == f"best: lr={best['params']['lr']} loss={best['metrics']['loss']:.4f}\n"


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_hydra_with_lightning(jobterm):
    libraries = subprocess.check_output(
        [ROOT / "tests/testbed/lightning", sys.executable], text=True
    )
    jobterm.env["PYTHONPATH"] = libraries.strip()
    python(jobterm, "hydra_lightning.py", "-m", "lr=0.1,0.001", "hydra/launcher=jobterm")
    with Client(jobterm.home, jobterm.config) as client:
        fast, slow = client.jobs()
        assert (fast.params, slow.params) == ({"lr": "0.1"}, {"lr": "0.001"})
        assert fast.result().return_value < 0.1 < slow.result().return_value
        assert all(list(Path(job.run_dir).rglob("*.ckpt")) for job in (fast, slow))
