"""What is read from logs: progress, warnings, plots, tracebacks and notifications."""

import re

from tests.harness import blocked_on
from tests.testbed.gpus import Gpus
from tests.tui.seat import seated, steps

FOREVER = blocked_on("never")
TRAIN = """
    import os, sys, time
    for epoch in range(1, 21):
        print(f"Epoch {epoch}/2000 | loss {float(sys.argv[1]) / epoch:.3f} | acc={epoch * 4}")
        time.sleep(0.1)
        while not os.path.exists("seen"):  # A pace takes two sightings.
            time.sleep(0.05)
"""


async def test_progress_finish_time_warnings_and_overlaid_plots(jobterm, queue):
    jobterm.write("train.py", TRAIN)
    queue(steps(train=f"python train.py {{k}}; {FOREVER}\nsweep = {{ k = [2, 8] }}"))
    async with seated(size=(170, 40)) as seat:
        await seat.sees("loss 2", "loss 8")
        jobterm.write("seen")
        await seat.sees("20/2000", " left", "loss 0.1", "loss 0.4", "done by ")
        await seat.press("2", "g", "[", "0")  # two more curves come with the first sample of use
        await seat.sees("● 1 k=2 0.1", "▲ 2 k=8 0.4", "metric 1 of ")
        await seat.press("right")
        await seat.sees("● 1 k=2 80", "metric 2 of ")
        await seat.press("left", "L")
        await seat.sees("metric 1 of ", "log scale ·")
        await seat.press("2", "G")
        await seat.no_longer_sees("1 k=2 0.1")
        await seat.press("space", "k", "space")
        await seat.sees("● 1 k=2 0.1", "▲ 2 k=8 0.4")

        with open(seat.row(2).log, "a") as log:
            log.write("Epoch 21/2000 | loss nan\n")
        await seat.until(lambda: re.search(r"! .*NaN", seat.text))


async def test_details_cut_a_traceback_to_the_users_frames(jobterm, queue):
    jobterm.write("mine.py", "import json\njson.loads('{')\n")
    queue(steps(broken="python mine.py\nenv = { API_TOKEN = 'hunter2' }"))
    async with seated(size=(130, 60)) as seat:
        await seat.shows({1: "failed"})
        await seat.press("6", "enter")
        await seat.sees(
            "mine.py", "library frames", "t shows all of it", "exit code 1", "TOKEN=***"
        )
        assert "decoder.py" not in seat.text
        await seat.press("t")
        await seat.sees("raw_decode")
        await seat.press("]", "]")
        await seat.sees("following")


async def test_a_failure_and_the_end_of_a_batch_reach_the_terminal(jobterm, queue, monkeypatch):
    queue(steps(bad=f"{blocked_on('fail')}; exit 3", good=blocked_on("end")))
    async with seated() as seat:
        written = []
        monkeypatch.setattr(seat.app._driver, "write", written.append)
        await seat.shows({1: "running", 2: "running"})
        jobterm.write("fail")
        await seat.sees("1 bad failed: exit code 3")
        jobterm.write("end")
        await seat.sees("queue has ended: 1 done, 1 failed.")
        told = [text for text in written if text.startswith("\x1b]9;jobterm: ")]
        assert len(told) == 2 and "1 bad failed" in told[0] and "queue has ended" in told[1]


async def test_the_gpu_pane_shows_who_is_on_each_card_and_why_a_job_waits(cards, queue):
    stranger = cards.occupy(1)
    mine = f"{Gpus.CLAIM}; {FOREVER}\ngpus = 1"
    queue(steps(first=mine, second=mine))
    async with seated() as seat:
        await seat.until(lambda: re.search(r"0 RTX 4090 .* 8.8/24G .* 1 first", seat.text))
        await seat.until(lambda: re.search(r"1 RTX 3080 Ti .*: sleep 600", seat.text))
        await seat.until(lambda: re.search(r"2 second .*GPU", seat.text))
        await seat.press("1")
        assert seat.main_screen.active is seat.main_screen.gpus
        await seat.press("z")
        await seat.until(lambda: re.search(rf"pid {stranger.pid} .* sleep 600", seat.text))
        await seat.until(lambda: re.search(r"pid \d+ .*G  1 first", seat.text))
        await seat.sees("100% ┤")
        await seat.press("z")
        await seat.no_longer_sees("pid ")
        stranger.kill()
        stranger.wait()
        await seat.until(lambda: re.search(r"1 RTX 3080 Ti .* 2 second", seat.text))


async def test_details_mask_a_secret_parameter_of_a_sweep_and_of_its_point(queue):
    queue("[params]\napi_key = 'hunter2'\n" + steps(a="true\nsweep.n = [1, 2]"), hold=True)
    async with seated(size=(130, 60)) as seat:
        await seat.shows({1: "held", 2: "held"})
        await seat.press("]")
        await seat.sees("api_key     ***")
        await seat.press("3", "right", "j")
        await seat.sees("api_key=***")
