import json
import uuid

import pytest

from tests.harness import until


@pytest.fixture(autouse=True)
def on_the_cluster(jobterm, cluster, remote_folder):
    jobterm.use_cluster(cluster.ssh_config, more=f"root = '{remote_folder}'")


def test_the_sbatch_script_is_locked_by_experiment_and_resumed_on_more_gpus(jobterm):
    name = uuid.uuid4().hex
    flags = ("experiment.sbatch", "--remote", "cluster", "--env", f"EXPERIMENT={name}")
    [first] = jobterm.ids("launch", *flags, "--lock", name, "--env", "EPOCHS=9999")
    until(lambda: "Epoch 2/" in jobterm.log(first))
    [second] = jobterm.ids("launch", *flags, "--lock", name, "--env", "EPOCHS=1")
    jobterm.waits_because(second, "lock")
    jobterm("cancel", first)
    jobterm("wait", second)
    jobterm("resume", first, "--gpus", 2)
    log = until(lambda: "Epoch" in (text := jobterm.log(first, "--attempt", 2)) and text)
    assert f"{name} on 2 GPU(s)" in log
    assert "Epoch 1/" not in log.partition("on 2 GPU")[2]


def test_the_dated_run_comes_back_with_its_model(jobterm):
    jobterm("launch", "dated-run.toml", "--remote", "cluster", "--set", "lr=0.3", "--wait")
    jobterm("pull", "last")
    [model] = jobterm.project.glob("runs/*_1_lr-0.3/model.json")
    assert json.loads(model.read_text())["w"] == pytest.approx(3, abs=0.1)


def test_seeds_on_htcondor_skip_the_finished_ones(jobterm):
    flags = ("seeds.toml", "--remote", "cluster", "--backend", "condor", "--wait")
    jobterm("launch", *flags, "--sweep", "seed=1")
    assert "3 queued, 2 already done" in jobterm("launch", *flags, "--sweep", "seed=1,2").stderr
    assert jobterm.log("count").strip() == "4"
