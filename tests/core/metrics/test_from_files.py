"""The samples were written by the libraries that they are named after: see `samples/record.py`."""

from functools import partial
from pathlib import Path

import pytest

from jobterm.core.metrics import from_events, from_tables
from jobterm.core.metrics.history import History
from tests.core.metrics.reading import read_log, read_on, series

SAMPLES = Path(__file__).parent / "samples"


def events(data, history=None, folder="run", **options):
    decoder = partial(from_events.decode, folder)
    return read_on(history or History(), "events", decoder, data, **options)


def table(data, history=None, trusted=False, **options):
    decoder = partial(from_tables.decode, trusted)
    overlap = from_tables.OVERLAP
    return read_on(history or History(), "m.csv", decoder, data, overlap=overlap, **options)


def steps(history, name):
    return [step for step, _ in series(history)[name]]


def test_lightnings_two_loggers_agree():
    from_csv = table((SAMPLES / "lightning.csv").read_bytes())
    from_tensorboard = events((SAMPLES / "lightning.tfevents").read_bytes())
    assert set(series(from_csv)) == set(series(from_tensorboard)) == {"train_loss", "val_loss"}
    assert steps(from_csv, "val_loss") == steps(from_tensorboard, "val_loss") == [3, 7, 11]
    best = [each.best("")["best_metrics"]["val_loss"] for each in (from_csv, from_tensorboard)]
    assert best[0] == pytest.approx(best[1])


def test_keras():
    from_csv = table((SAMPLES / "keras.csv").read_bytes())
    assert steps(from_csv, "val_loss") == [0, 1, 2]
    found = events((SAMPLES / "keras-validation.tfevents").read_bytes(), folder="validation")
    assert str(found.goal("")) == "min validation/epoch_loss"
    assert [value for _, value in series(found)["validation/epoch_loss"]] == pytest.approx(
        [value for _, value in series(from_csv)["val_loss"]]
    )


def test_transformers():
    found = events((SAMPLES / "transformers.tfevents").read_bytes())
    assert str(found.goal("")) == "min eval/loss"
    assert steps(found, "train/loss") == [2, 4, 6, 8]


@pytest.mark.parametrize(
    ("read", "name"), [(events, "lightning.tfevents"), (table, "lightning.csv")]
)
def test_a_file_read_as_it_grows_gives_the_same(read, name):
    data, history = (SAMPLES / name).read_bytes(), History()
    for end in range(0, len(data), 17):
        history = read(data[:end], history, final=False)
    history = read(data, history)
    assert series(history) == series(read(data))
    assert history.summary("")["warnings"] == []


def test_a_torn_or_corrupt_event_file_gives_what_it_has_and_one_warning():
    data = (SAMPLES / "lightning.tfevents").read_bytes()
    middle = len(data) * 2 // 3
    for damaged in data[: middle + 1], data[:middle] + b"\xff" * 60 + data[middle + 60 :]:
        history = events(damaged)
        assert steps(history, "val_loss")[0] == 3
        assert len(history.summary("")["warnings"]) == 1


@pytest.mark.parametrize(
    "data",
    [
        b"step,loss\n1,0.5\n2,0.25\n",
        b"\xef\xbb\xbfstep; loss\r\n1;0,5\r\n;\r\n2;0,25\r\n",
        b"Step\tloss\n1\t0.5\n2\t0.25\n",
        b"step,name,value\n1,loss,0.5\n2,loss,0.25\n",
        b'{"lr0": 1}\n{"step": 1, "loss": 0.5, "note": "x"}\n{"step": 2, "loss": 0.25}',
    ],
)
def test_tables_as_people_write_them(data):
    assert series(table(data)) == {"loss": [(1, 0.5), (2, 0.25)]}


def test_a_table_with_no_step_is_data_unless_it_was_named():
    assert series(table(b"x,y\n1,2\n3,4\n")) == {}
    assert series(table(b"x,y\n1,2\n3,4\n", trusted=True))["y"] == [(1, 2), (2, 4)]


def test_a_table_that_is_rewritten_with_a_new_column_is_read_anew():
    history = table(b"step,loss\n1,0.5\n", final=False)
    rewritten = b"step,acc,loss\n1,,0.5\n2,0.9,0.25\n"
    history = table(rewritten, table(rewritten, history))
    assert series(history) == {"loss": [(1, 0.5), (2, 0.25)], "acc": [(2, 0.9)]}


def test_a_file_goes_before_the_log():
    history = read_log("val loss: 0.12\n", table(b"step,val_loss\n7,0.1234\n"))
    assert series(history) == {"val_loss": [(7, 0.1234)]}
