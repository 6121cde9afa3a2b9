"""These lines are written after the formats that the tools document, not recorded."""

import pytest

from jobterm.core.logs.summary import LogSummary, feed, has_finished
from tests.core.logs.reading import more, read


def bar(done, total, title="", eta="00:30", elapsed="00:10"):
    return f"\r{title}{100 * done // total:3}%|##   | {done}/{total} [{elapsed}<{eta}, 2.0it/s]"


@pytest.mark.parametrize(
    "line",
    [
        "Epoch 12/200",
        "epoch: 12/200, loss: 0.3",
        "Epoch [12/200] Loss: 0.3",
        "[Epoch 012 / 200] done",
        "EPOCH 12 of 200",
        "epoch=12/200",
        "Epochs: 12/200",
        "ep 12/200",
        "2025/12/03 10:00:01 INFO train.py:88 Epoch 12/200",
        "\x1b[1mEpoch\x1b[0m \x1b[32m12\x1b[0m/200",
        "step 12/200",
        "global_step: 12/200 | loss 2.1",
        "Iter(train) [ 12/200]  lr: 1e-3",
        "[rank0]: Iteration 12 out of 200",
        " [2025-01-01 10:00:00] iteration       12/     200 | consumed samples:   96 |",
        "[12/200] loss=0.3",
        "Round 12/200",
        "processed 12/200 files",
        "Progress: 12/200",
        "val_loss=0.31 Epoch 12/200",
        "Epoch 12/200, validation loss 0.3",
        "Validation Epoch 12/200 loss 0.3",
        "Training ━━━━━╺━━━━━━━━━━ 12/200 0:00:03",
    ],
)
def test_spellings(line):
    summary = read(line + "\n")
    assert (summary.position, summary.progress) == ("12/200", 0.06)


@pytest.mark.parametrize(
    "line",
    [
        "12/25/2025 10:00:00 starting",
        "started on 3/12",
        "epoch 3/12/2025",
        "saved to runs/epoch/3/10",
        "runs/step3/10/model.pt",
        "Accuracy: 9123/10000 (91%)",
        "GPU memory 18/24 GB",
        "rank 3/8 ready",
        "Initializing distributed: GLOBAL_RANK: 0, MEMBER: 1/2",
        "[1/3] c++ -MMD -c kernel.cpp",
        "Retrying, step 2/5",
        "warmup steps 10/100",
        "Evaluating iter 10/10",
        "Test: [ 10/196] Loss 0.91",
        "best epoch 12/200",
        "EarlyStopping patience: epoch 3/10",
        "Epoch 201/200",
        "Epoch 0/0",
        "split 80/20",
        "credit 3/10",
        "Download progress: 45%",
        "313/313 ━━━━━━━━━━━━━━━━━━━━ 1s 2ms/step",
        bar(2, 4, "Loading checkpoint shards: "),
        bar(2, 4, "Map (num_proc=4): "),
        bar(2, 4, "Sanity Checking DataLoader 0: "),
        "model.safetensors:  50%|##   | 200/400 [00:01<00:01, 200B/s]",
        "model.safetensors:  50%|##   | 2.0G/4.0G [00:01<00:01, 200MB/s]",
    ],
)
def test_what_is_not_progress(line):
    assert read(line + "\n").progress is None


@pytest.mark.parametrize(
    ("log", "progress"),
    [
        ("step 1,500/10,000\n", 0.15),
        ("Progress: 45%\n", 0.45),
        ("Epoch [3/10], Step [50/100], Loss: 0.3\n", 0.25),
        ("[3/10][50/100] Loss_D: 0.3\n", 0.25),
        ("Fold 2/5\nEpoch 10/10 loss 0.3\n", 0.4),
        ("Epoch 3/10\n 50/100 [=====>......] - ETA: 3s - loss: 0.3\n", 0.25),
        (bar(50, 100, "   3/10   2.5G   1.2: "), 0.25),
        (bar(3, 10, "Epochs: ") + "\n" + bar(50, 100, "Training: "), 0.3),
        (bar(3, 10) + "\n" + bar(100, 100), 0.3),
        (bar(3, 10) + "\n" + bar(50, 100, elapsed="20:00"), 0.5),
        ("step 100/1000\n" + bar(9, 10), 0.1),
        ("epoch 1 step 100/1000\nepoch 2 step 200/1000\n", 0.2),
        ("epochs: 10\nepoch 1 loss 0.5\nepoch 2 loss 0.4\n", 0.2),
        ("warmup_epochs: 10\nepoch 2 loss 0.4\n", None),
        ("Epoch: [3][ 50/100] Loss 0.3\n", None),
        ("Train Epoch: 1 [640/60000 (1%)]\tLoss: 0.3\n", None),
        ("epoch 1 step 90/100\nepoch 2 step 10/100\nepoch 2 step 50/100\n", None),
        (bar(5, 5) + "\n" + bar(0, 5) + bar(3, 5), None),
        (bar(5, 5) + "\n" + "loss=0.3\n" * 50, None),
    ],
)
def test_nesting(log, progress):
    assert read(log).progress == pytest.approx(progress)


@pytest.mark.parametrize(
    ("log", "finished"),
    [
        ("Epoch 10/10\n", True),
        ("Epoch 9/10\n", False),
        ("Epoch 0/10 loss 1\nEpoch 9/10 loss 1\n", True),
        ("Epoch 0/24\nEpoch 23/24\n", False),
        ("Epoch 0/24\nEpoch 24/24\n", True),
        ("step 0/3\nstep 1/3\nstep 2/3\n", True),
        ("Fold 1/5\nEpoch 10/10 loss 0.3\n", False),
        ("Epoch 2/2 step 100/391\nEpoch 2/2 step 200/391\n", False),
        ("Epoch 2/2 step 200/391\nEpoch 2/2 step 300/391\n", True),
        ("Epoch 1/2  ━━━━━━━━━━ 4/4 0:00:01\n", False),
        ("Epoch 19/200\nEpoch 20/20", False),
    ],
)
def test_finished(log, finished):
    assert read(log).finished is finished


def test_a_bare_bar_must_stay_full_before_others_act_on_it():
    assert has_finished(read("Epoch 5/5\n"), now=0)
    full = read(bar(5, 5))
    assert not has_finished(full, now=1)
    assert has_finished(full, now=60)
    assert not has_finished(more(full, "\n" + bar(0, 5), now=2), now=60)


def test_the_outer_bar_gives_its_own_estimate():
    assert read(bar(3, 10, eta="1:02:03")).remaining == 3723
    assert read(bar(3, 10, eta="02:00") + "\n" + bar(1, 99) + "\x1b[A").remaining == 120


def test_an_inner_bars_estimate_is_not_the_jobs():
    summary = read(bar(50, 100, "Epoch 1/10: "), now=100, started=0)
    assert summary.remaining == pytest.approx(1900)


def test_the_first_estimate_comes_from_the_start_time():
    assert read("Epoch 1/10\nEpoch 2/10\n", now=120, started=0).remaining == pytest.approx(480)


def test_an_epoch_that_is_announced_at_once_gives_no_estimate():
    summary = read("Epoch 1/300\n", now=0.03, started=0)
    assert summary.remaining is None
    assert more(summary, "Epoch 2/300\n", now=2.03, started=0).remaining == pytest.approx(596)


def test_a_resumed_run_is_timed_from_where_it_began():
    summary = read("Epoch 101/200 loss 0.3\n", now=60, started=0)
    assert summary.remaining is None
    summary = more(summary, "Epoch 102/200 loss 0.3\n", now=120, started=0)
    assert summary.remaining == pytest.approx(98 * 60)


def test_a_slow_start_is_forgotten_once_there_is_a_rate():
    summary = LogSummary()
    for epoch in (1, 2, 3):
        summary = more(summary, f"Epoch {epoch}/10\n", now=1000 + 10 * epoch, started=0)
    assert summary.remaining == pytest.approx(70)
    assert more(summary, "saving\n", now=1034).remaining == pytest.approx(66)


def test_a_tail_alone_gives_no_estimate_until_it_moves():
    summary = feed(LogSummary(), b"...\nEpoch 49/100\nEpoch 50/100\n", 10**10, now=5000, started=0)
    assert (summary.progress, summary.remaining) == (0.5, None)
    assert more(summary, "Epoch 51/100\n", now=5010, started=0).remaining == pytest.approx(490)
