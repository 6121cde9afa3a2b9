def test_the_gpu_queue(jobterm, gpus):
    jobterm("launch", "gpu-queue.toml", "--start-from", 2, "--wait")
    assert jobterm.states() == ["skipped", "skipped", "done", "done", "done"]
    assert jobterm.job("fast-rate")["gpu_ids"] == [1]
    assert "Epoch 10/10" in jobterm.read("logs/fast-rate.log")


def test_the_seed_sweep(jobterm):
    jobterm("launch", "seeds.toml", "--wait")
    again = jobterm("launch", "seeds.toml", "--sweep", "seed=1..4", "--wait")
    assert "3 queued, 6 already done" in again.stderr
    assert jobterm.log("count").strip() == "8"


def test_the_checkpointed_training(jobterm):
    jobterm("launch", "checkpoints.toml", "--wait")
    job = jobterm.job("long")
    assert job["attempt"] > 1
    assert "Epoch 1/40" not in jobterm.log("long")
    assert list(jobterm.home.glob("runs/*/epoch-40.ckpt"))
