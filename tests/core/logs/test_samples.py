"""Logs of the real libraries, recorded by samples/record.py."""

import pytest

from tests.core.logs.reading import read, replay, sample


@pytest.mark.parametrize(
    ("name", "total"),
    [
        ("tqdm", 20),
        ("tqdm-nested", 3),
        ("tqdm-nested-kept", 3),
        ("tqdm-nested-same-size", 3),
        ("tqdm-each-epoch", 3),
        ("keras", 3),
        ("keras-quiet", 3),
        ("transformers", 12),
    ],
)
def test_progress_follows_the_outer_loop_and_never_goes_back(name, total):
    known = [summary for summary in replay(sample(name)) if summary.progress is not None]
    fractions = [summary.progress for summary in known]
    assert fractions == sorted(fractions)
    assert {summary.position.split("/")[1] for summary in known} == {str(total)}
    assert len(set(fractions)) >= 3
    assert {summary.position for summary in known if summary.finished} == {f"{total}/{total}"}
    assert read(sample(name)).finished


def test_keras_has_not_finished_when_its_last_epoch_begins():
    log = sample("keras")
    summary = read(log[: log.index(b"Epoch 3/3\n") + 10])
    assert summary.progress == pytest.approx(2 / 3)


def test_lightning_gives_no_total_until_it_ends():
    summaries = replay(sample("lightning"))
    assert {summary.progress for summary in summaries} == {None, 1}
    assert {summary.position for summary in summaries} == {
        "",
        "epoch 0",
        "epoch 1",
        "epoch 2",
        "3/3",
    }
    assert summaries[-1].finished
    assert read(sample("lightning-rich")).finished


def test_lightning_has_progress_once_the_job_prints_its_settings():
    summaries = replay(b"Namespace(lr=0.1, max_epochs=3)\n" + sample("lightning"))
    fractions = [summary.progress for summary in summaries if summary.progress is not None]
    assert summaries[-1].finished
    assert sorted(set(fractions)) == pytest.approx([step / 12 for step in range(13)])


@pytest.mark.parametrize(
    ("name", "metrics"),
    [
        ("tqdm", {"loss"}),
        ("tqdm-nested", set()),
        ("tqdm-each-epoch", {"val loss", "val acc"}),
        ("lightning", {"train_loss", "val_loss"}),
        ("lightning-rich", {"train_loss", "val_loss"}),
        ("keras", {"accuracy", "loss", "val_accuracy", "val_loss"}),
        ("keras-quiet", {"accuracy", "loss", "val_accuracy", "val_loss"}),
        ("crash", set()),
    ],
)
def test_metrics_are_found_and_nothing_else(name, metrics):
    assert set(read(sample(name)).metrics) == metrics


def test_transformers_quoted_numbers_are_metrics():
    metrics = read(sample("transformers")).metrics
    assert {"loss", "eval_loss", "grad_norm", "learning_rate"} <= set(metrics)
    assert 2 < metrics["eval_loss"] < 4
    assert "epoch" not in metrics
