from jobterm.core.logs.summary import LogSummary
from jobterm.core.logs.warnings import warnings
from tests.core.logs.reading import more, read


def epochs_every(seconds):
    summary = LogSummary()
    for epoch in (1, 2, 3):
        summary = more(summary, f"Epoch {epoch}/100 loss 0.5\n", now=epoch * seconds, started=0)
    return summary


def warned(summary, now=0, time_limit=None, **options):
    return warnings(summary, now=now, started=0, time_limit=time_limit, **options)


def test_a_loss_that_is_nan_until_it_recovers():
    summary = read("train_loss=nan best_loss=inf\n")
    assert warned(summary) == ("train_loss is NaN",)
    assert warned(more(summary, "train_loss=0.4\n")) == ()


def test_silence_is_judged_by_the_logs_own_rhythm():
    assert warned(epochs_every(10), now=300) == ()
    assert warned(epochs_every(10), now=930) == ("log silent for 15m, far longer than usual",)
    assert warned(epochs_every(3600), now=5 * 3600) == ()
    assert warned(read("starting\n"), now=9999) == ()


def test_a_time_limit_that_comes_before_the_end():
    assert warned(epochs_every(60), now=180, time_limit=7200) == ()
    assert warned(epochs_every(60), now=170, time_limit=3600) == (
        "will hit its time limit in 57m, but needs about 1h 37m",
    )


def test_an_idle_gpu():
    assert warned(LogSummary(), gpu_idle_for=60) == ()
    assert warned(LogSummary(), gpu_idle_for=900) == ("its GPU has been idle for 15m",)
