"""A night on a shared workstation, from the launch to the next morning's fix."""

import pytest

QUEUE = """
wait_for = [{ gpu_free = [1] }, { log = "other.log", matches = "Training complete" }]

[defaults]
gpu_ids = [1]
""" + "".join(f'[[job]]\nname = "t{n}"\ncommand = ["sh", "train.sh", "{n}"]\n' for n in range(5))
TRAIN = 'echo "begin $1 on $CUDA_VISIBLE_DEVICES" >>trace; {}; echo "end $1" >>trace'


@pytest.mark.parametrize("log_says_so_first", [False, True])
def test_the_queue_waits_for_the_gpu_and_only_the_failed_step_is_resumed(
    jobterm, gpus, log_says_so_first
):
    stranger = gpus.occupy(1)
    jobterm.write("other.log", "Epoch 7/200\n")
    jobterm.write("train.sh", TRAIN.format('[ $1 != 3 ] || { echo "bad seed"; exit 4; }'))
    jobterm.launch(QUEUE, "--start-from", "2")

    assert jobterm.states() == ["skipped", "skipped", "queued", "queued", "queued"]
    assert "GPU 1 to be free" in jobterm.job(3)["reason"]
    assert jobterm.job(4)["reason"] == "after t2"
    if log_says_so_first:
        jobterm.write("other.log", "Epoch 200/200\nTraining complete\n")
        jobterm.waits_because(3, "GPU 1 is used by")
    assert jobterm.read("trace") == ""
    stranger.kill()
    stranger.wait()

    jobterm("wait", "queue", code=1)
    assert jobterm.states() == ["skipped", "skipped", "done", "failed", "done"]
    ran = ["begin 2 on 1", "end 2", "begin 3 on 1", "begin 4 on 1", "end 4"]
    assert jobterm.read("trace").splitlines() == ran
    assert (jobterm.job(4)["exit_code"], jobterm.log(4)) == (4, "bad seed\n")

    jobterm.write("train.sh", TRAIN.format("true"))
    jobterm("resume", "queue")
    jobterm("wait", "queue")
    assert jobterm.read("trace").splitlines() == [*ran, "begin 3 on 1", "end 3"]
    assert [job["attempt"] for job in jobterm.jobs()] == [1, 1, 1, 2, 1]
    assert jobterm.log(4, "--attempt", 1) == "bad seed\n"
