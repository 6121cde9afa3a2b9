from jobterm.core.logs.series import SeriesCollector
from tests.core.logs.reading import read_series, sample


def test_each_report_is_a_point_and_nan_leaves_a_hole():
    series = read_series(b"loss=3 acc=0.1\nloss=nan\nloss=1")
    assert series == {"loss": [(1, 3), (3, 1)], "acc": [(1, 0.1)]}


def test_a_bars_redraws_add_no_points():
    assert len(read_series(sample("lightning"))["val_loss"]) == 3


def test_a_long_run_is_thinned_evenly_and_keeps_its_ends():
    collector = SeriesCollector(max_points=64)
    collector.feed("".join(f"loss={n}\n" for n in range(1, 5001)).encode())
    points = collector.series()["loss"]
    assert 32 <= len(points) <= 64
    assert (points[0], points[1], points[-1]) == ((1, 1), (129, 129), (5000, 5000))


def test_gaps_and_truncation():
    collector = SeriesCollector()
    collector.feed(b"loss=1\nloss=2", 0)
    collector.feed(b"loss=3\nloss=4\n", 100)
    assert collector.series() == {"loss": [(1, 1), (2, 4)]}
    collector.feed(b"acc=5\n", 0)
    assert (collector.series(), collector.offset) == ({"acc": [(1, 5)]}, 6)
