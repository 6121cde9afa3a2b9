"""How tools print their progress and metrics. Each case lists all that is read."""

import pytest

from jobterm.core.logs.summary import has_finished
from tests.core.logs.reading import read, replay


def cases(table):
    return pytest.mark.parametrize(("text", "expected"), table.values(), ids=table)


INDENT = " " * 58
RICH = "Epoch 4/9  ━━━━━━━━━━━━━━ 25/25 0:00:03 • 0:00:00 8.12it/s "
FIELDS = ("spin", "mass", "dipole", "radius", "charge", "gap", "shift", "twist", "tilt", "span")
SCATTERED = "".join(f"Entering the next module\n{name} = 1.5\n" for name in FIELDS)

METRICS = {
    "accuracy as a fraction": (
        "Validation: loss 0.8120, acc 431/500 (86.20%)",
        {"validation loss": 0.812, "validation acc": 86.2},
    ),
    "value in brackets": (
        "update 12 | reward: array([-7.25], dtype=float32) | kl: [0.013]",
        {"reward": -7.25, "kl": 0.013},
    ),
    "COCO's summary": (
        " Average Precision  (AP) @[ IoU=0.50:0.95 | area=   all | maxDets=100 ] = 0.287\n"
        " Average Precision  (AP) @[ IoU=0.50      | area=   all | maxDets=100 ] = 0.461\n"
        " Average Precision  (AP) @[ IoU=0.50:0.95 | area= small | maxDets=100 ] = 0.102\n"
        " Average Recall     (AR) @[ IoU=0.50:0.95 | area=   all | maxDets=  1 ] = 0.255",
        {"AP": 0.287, "AP@0.50": 0.461},
    ),
    "columns": (
        "  epoch    train_loss    valid_acc    valid_loss     dur\n"
        "-------  ------------  -----------  ------------  ------\n"
        "      1        0.6901       0.5550        0.6812  0.1203\n"
        "      2        0.6544       0.6400        0.6431  0.1187",
        {"train_loss": 0.6544, "valid_acc": 0.64, "valid_loss": 0.6431, "dur": 0.1187},
    ),
    "rows with a mark": (
        "  Step      Energy     Max F     Rms F\n@    7    -76.4021   0.0031    0.0012",
        {"energy": -76.4021, "max f": 0.0031, "rms f": 0.0012},
    ),
    "names and values in a box": (
        "┃     Test metric     ┃    DataLoader 0     ┃\n"
        "│      test_acc       │       0.9125        │\n"
        "│      test_loss      │       0.2874        │",
        {"test_acc": 0.9125, "test_loss": 0.2874},
    ),
    "a logger's tags and prose": (
        "2030-05-01 09:12:44,018 (engine:77) INFO: step 40 loss=0.91\n"
        "2030-05-01 09:12:45,530 [scaler.py:214] it overflowed, so the scale is now: 4096.0\n"
        "2030-05-01 09:12:46,101 (ckpt:31) INFO: keeping the newest of them up to: 5",
        {"loss": 0.91},
    ),
    "the mean over an evaluation": (
        "Eval: [ 0/31] loss: 0.2210 (0.2210) top1: 95.31 (95.31)\n"
        "Eval: [30/31] loss: 1.9020 (0.8433) top1: 50.00 (78.12)",
        {"eval loss": 0.8433, "eval top1": 78.12},
    ),
    "an evaluation's batch on two lines": (
        "Epoch: [3][90/91] Loss 0.51 (0.62)\nTop1 84.0 (81.5)\n"
        "Val: [11/12] Loss 1.40 (0.95)\nTop1 50.0 (70.2)\n * Top1 70.4",
        {"loss": 0.51, "top1": 84, "val loss": 0.95, "val top1": 70.4},
    ),
    "training after an evaluation's batch": (
        "Val: [11/12] Loss 1.40 (0.95)\nLoss 0.51 (0.62)",
        {"val loss": 0.95, "loss": 0.51},
    ),
    "names that end alike": (
        "it 300 | loss 1.25 | style loss 0.75 | content loss 0.5",
        {"loss": 1.25, "style loss": 0.75, "content loss": 0.5},
    ),
    "a batch's loss and the epoch's": (
        "Epoch 2 | batch loss: 0.9\nEpoch 2 | loss: 0.6\nEpoch 3 | batch loss: 0.4",
        {"batch loss": 0.4, "loss": 0.6},
    ),
    "a record": (
        "epoch 9 mIoU: 0.612\nHighest so far, mIoU: 0.655",
        {"mIoU": 0.612, "best mIoU": 0.655},
    ),
    "a checkpoint's old score": (
        "step 10 acc: 0.71\nRestored the weights from step 5 with acc: 0.64",
        {"acc": 0.71},
    ),
    "many settings first": (
        "".join(f"opt.layer{at}_gain: 0.{at + 1}\n" for at in range(70)) + "step 1 kappa: 0.44",
        {"kappa": 0.44},
    ),
    "a warning in an unfinished line": (
        "step 1 loss=3.0\nstep 2 loss=2.5/env/lib/optim.py:88: UserWarning: the rate is low",
        {"loss": 2.5},
    ),
    "thousands": (
        "step 8 | loss 4.1 | tokens/sec: 1,204,551.5 | ppl: 2,310",
        {"loss": 4.1, "tokens/sec": 1204551.5, "ppl": 2310},
    ),
    "XGBoost's sets": (
        "[9]\ttrain-logloss:0.21033\teval-logloss:0.34871",
        {"train-logloss": 0.21033, "eval-logloss": 0.34871},
    ),
    "CatBoost's sets": (
        "40:\tlearn: 0.4120\ttest: 0.5231\tbest: 0.5190 (38)",
        {"learn": 0.412, "test": 0.5231, "best": 0.519},
    ),
    "Keras's evaluate after its fit": (
        "Epoch 2/2\n80/80 - 3s - loss: 0.30 - accuracy: 0.90\n"
        "20/20 - 1s - loss: 0.45 - accuracy: 0.8",
        {"loss": 0.3, "accuracy": 0.9, "eval loss": 0.45, "eval accuracy": 0.8},
    ),
    "a second fit": (
        "Epoch 1/1\n80/80 - 3s - loss: 0.30\nEpoch 1/1\n20/20 - 1s - loss: 0.45",
        {"loss": 0.45},
    ),
    "prose": ("The test accuracy after 20 epochs was 0.874.", {"test accuracy": 0.874}),
    "an epoch after its phase": ("Train: 6 [ 20/200] loss: 1.5", {"loss": 1.5}),
    "angle brackets": ("Got the result <val/f1=0.62>", {"val/f1": 0.62}),
    "an old value": ("step 4 wer: 0.21\nImproved wer: 0.25 -> 0.21", {"wer": 0.21}),
    "a list": ("step 4 loss:0.5 norms:1.25,2.50,0.75", {"loss": 0.5}),
    "names, then their values": ("kl,recon_loss 0.25 1.75", {}),
    "a tensor's name": ("  name = aux_loss/kernel:0, shape = (4, 4)", {}),
    "a device's address": (
        "step 0 loss=2.0\n| 3  Tesla T4  On | 00000000:D8:00.0 Off |",
        {"loss": 2},
    ),
    "versions and times of day": (
        "CUDA driver: 12.40\n{'loss': 0.5, 'end_time': 1.9e9}",
        {"loss": 0.5},
    ),
    "a script's own source": (
        "def rate(at):\n    return 0.5\n\nprint(rate)\nrunning_loss = 0.0\nstep 1 loss 2.0",
        {"loss": 2},
    ),
    "a result of zero": ("***** eval metrics *****\n  eval_f1 = 0.0", {"eval_f1": 0}),
    "a solver's tolerance": ("Target accuracy: 1.0E-08", {}),
    "a solver's fields": (
        "".join(
            f"PCG:  Solving for {field}, Initial residual = {value}, Final residual = {value / 2}\n"
            for field, value in [("T", 0.9), ("nut", 0.8), ("T", 0.5), ("nut", 0.25)]
        ),
        {"t initial residual": 0.5, "t residual": 0.25}
        | {"nut initial residual": 0.25, "nut residual": 0.125},
    ),
    "one value in two units": ("Total Energy :  -1.5 Ha      -40.8 eV", {"total energy": -1.5}),
    "a buffer's size": ("workspace = 512 floats = 2.0 kB", {}),
    "memory beside a step": ("step 3 loss=0.5 mem=2.5 GB", {"loss": 0.5, "mem": 2.5}),
    "energies": (
        "TOTAL ENERGY   -76.0266\nThe free energy is -75.9",
        {"TOTAL ENERGY": -76.0266, "free energy": -75.9},
    ),
    "values scattered through a report": (
        SCATTERED + "Leaving\nwidth = 2.5\nLeaving\nbinding energy = -0.25",
        {"binding energy": -0.25},
    ),
    "as many values in one list": (
        "".join(f"{name} = 1.5\n" for name in FIELDS),
        dict.fromkeys(FIELDS, 1.5),
    ),
    "as many values in a training run": (
        "step 1 loss=2.0\n" + SCATTERED,
        {"loss": 2, **dict.fromkeys(FIELDS, 1.5)},
    ),
    "a training run after a wordy start": (
        SCATTERED + "step 1 loss=2.0\nkappa = 0.5",
        {"loss": 2, "kappa": 0.5},
    ),
    "Rich wraps a value": (
        f"{RICH}v_num: 0.000 train_loss:  \n{INDENT}0.412 val_loss:   \n{INDENT}0.538 kl: 0.02 ",
        {"train_loss": 0.412, "val_loss": 0.538, "kl": 0.02},
    ),
    "Rich wraps a name": (
        f"{RICH}v_num: 0.000\n{INDENT}train_loss_step:\n{INDENT}0.412\n{INDENT}0.9",
        {"train_loss_step": 0.412},
    ),
    "a number that is not wrapped": (f"{RICH}train_loss:\n12 files were written", {}),
}

PROGRESS = {
    "a date": ("[11/30 23:59:01 trainer]: loss: 0.52 lr: 0.01", None),
    "a date with slashes": ("[06/12/2030] [I] loss=0.52", None),
    "the first epoch's batches": ("Epoch: [0]  [180/200]  eta: 0:00:09  loss: 2.1 (2.4)", None),
    "steps among the settings": ("  Total optimization steps = 2,000\nstep 500: loss 1.2", 0.25),
    "a unit after the count": ("Finished 30 of 120 epochs, loss 0.4", 0.25),
    "an epoch in a table": (
        " Epoch  train_loss  val_loss\n  1/20      0.91      0.88\n  5/20      0.42      0.57",
        0.25,
    ),
    "a bar that validates": (
        "Epoch 5/20 done, loss 0.4\nValidation DataLoader 0: 100%|████| 8/8 [00:02<00:00, 3.9it/s]",
        0.25,
    ),
    "a bar that gets its title late": (
        "  0%|    | 0/8 [00:00<?, ?it/s]\n"
        "  3/10  1.2G  0.5:   0%|    | 0/8 [00:00<?, ?it/s]\n"
        "  3/10  1.2G  0.4:  50%|██  | 4/8 [00:02<00:02, 2it/s]",
        0.25,
    ),
    "testing a finished run's checkpoints": (
        "epochs: 10\nepoch 9 loss 0.5\nepoch 10 done, loss 0.4\nepoch 7 done, auc 0.8",
        None,
    ),
}


@cases(METRICS)
def test_metrics(text, expected):
    assert read(text + "\n").metrics == expected
    assert replay(text.encode() + b"\n")[-1].metrics == expected


@cases(PROGRESS)
def test_progress(text, expected):
    summary = read(text + "\n")
    assert summary.progress == expected
    assert not has_finished(summary, now=1e6)
