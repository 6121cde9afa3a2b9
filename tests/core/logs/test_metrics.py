import math

import pytest

from tests.core.logs.reading import read

MEGATRON = (
    " iteration  10/ 500 | consumed samples:  80 | elapsed time per iteration (ms): 512.3 |"
    " learning rate: 1.5E-05 | lm loss: 2.8E+00 | loss scale: 1.0 | grad norm: 3.1 |"
)


@pytest.mark.parametrize(
    ("line", "metrics"),
    [
        ("loss=0.3", {"loss": 0.3}),
        ("x = 1.5 y = 0.25 z = -2.0", {}),
        ("acc: 91%", {"acc": 91}),
        ("lm loss: 2.8E+00", {"lm loss": 2.8}),
        ("Epoch 152/200 | loss 0.209 | acc 94.1", {"loss": 0.209, "acc": 94.1}),
        (
            "Train Loss: 0.5, Val Acc: 88.2%, mAP=.4",
            {"train loss": 0.5, "val acc": 88.2, "val mAP": 0.4},
        ),
        ("{'loss': 0.5, 'epoch': 1.5, 'tokens': 12}", {"loss": 0.5, "tokens": 12}),
        ('{"step": 3, "eval/return": -12, "note": "x"}', {"eval/return": -12}),
        ("step 5: train loss 2.1, val loss 2.2", {"train loss": 2.1, "val loss": 2.2}),
        ("[val] loss 0.4 acc 0.8", {"val loss": 0.4, "val acc": 0.8}),
        ("Test set: Average loss: 0.03, Accuracy: 9/10", {"test average loss": 0.03}),
        ("loss: tensor(0.25, device='cuda:0')", {"loss": 0.25}),
        ("Acc@1 71.2 Acc@5 90.1", {"acc@1": 71.2, "acc@5": 90.1}),
        ("top1=70.1 top5=90.2 f1=0.5", {"top1": 70.1, "top5": 90.2, "f1": 0.5}),
        ("loss 0.3 | val_error 0.125", {"loss": 0.3, "val_error": 0.125}),
        ("energy=-3.5", {"energy": -3.5}),
        ("the final score: 12.", {"score": 12}),
        ("loss=0.3 \x1b[31macc\x1b[0m=0.9", {"loss": 0.3, "acc": 0.9}),
        ("Namespace(lr=0.1, batch_size=32)", {}),
        ("workers=4 port: 29500", {}),
        ("saved epoch=3-val_loss=0.21.ckpt to runs/lr=0.1/x", {}),
        ("2025-01-01 10:00:00,123 INFO: 3 files at http://localhost:6006", {}),
        ("torch version: 2.1 host: 10.0.0.1 ETA: 1:02", {}),
        ("KeyError: 0.5", {}),
        ("loss.py:12 is loaded", {}),
    ],
)
def test_metrics_in_a_line(line, metrics):
    assert read(line + "\n").metrics == metrics


def test_megatron():
    metrics = read(MEGATRON + "\n").metrics
    expected = {"learning rate": 1.5e-5, "lm loss": 2.8, "loss scale": 1, "grad norm": 3.1}
    assert expected.items() <= metrics.items()


def test_the_latest_value_of_each_counts():
    assert read("loss=2 acc=1\nloss=1\nloss=0.5").metrics == {"loss": 0.5, "acc": 1}


@pytest.mark.parametrize("line", ["loss=nan", "Loss: NaN", "loss nan", '{"loss": NaN}'])
def test_nan(line):
    assert math.isnan(read(line).metrics["loss"])


def test_many_settings_leave_room_for_the_loss():
    metrics = read("".join(f"option{n}=0.5\n" for n in range(500)) + "loss=1\n").metrics
    assert metrics["loss"] == 1
    assert len(metrics) <= 64
