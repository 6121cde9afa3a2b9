import pytest

from jobterm.core.errors import BadInput
from jobterm.core.logs.patterns import check_pattern
from jobterm.core.spec import Patterns
from tests.core.logs.reading import read

LOG = "Epoch 1/2 loss=9\nchunk 30 of 120, 25.0% there; score is 0.75\n"


@pytest.mark.parametrize(
    "regex",
    [
        r"chunk (\d+) of (\d+)",
        r"(chunk) (?P<done>\d+) of (?P<total>\d+)",
        r"([\d.]+)% there",
        r"(?P<percent>\d+(\.\d+)?)% (there)",
    ],
)
def test_a_progress_pattern_replaces_the_built_in_reading(regex):
    check_pattern("progress", regex)
    summary = read(LOG, patterns=Patterns(progress=regex))
    assert (summary.progress, summary.metrics["loss"]) == (0.25, 9)


@pytest.mark.parametrize(
    "regex",
    [r"score is (?P<score>\S+)", r"(\w+) is (\S+)", r"(?P<name>\w+) (is) (?P<value>\S+)"],
)
def test_a_metrics_pattern_replaces_the_built_in_reading(regex):
    check_pattern("metrics", regex)
    summary = read(LOG, patterns=Patterns(metrics=(regex,)))
    assert (summary.metrics, summary.progress) == ({"score": 0.75}, 0.5)


def test_matches_that_are_not_numbers_are_passed_over():
    summary = read("a/b x=y\n9/3\n", patterns=Patterns(r"(\w)/(\w)", (r"(\w)=(\w)",)))
    assert (summary.progress, summary.metrics) == (None, {})


@pytest.mark.parametrize(
    ("kind", "regex", "message"),
    [
        ("progress", r"(\d+", "not a regular expression"),
        ("progress", r"\d+/\d+", "needs two groups"),
        ("metrics", r"loss (\S+)", "needs a named group"),
    ],
)
def test_a_bad_pattern_is_refused_with_an_example(kind, regex, message):
    with pytest.raises(BadInput, match=f"{message}.*Example"):
        check_pattern(kind, regex)


@pytest.mark.parametrize(
    ("patterns", "line"),
    [
        (Patterns(progress=r"(?:(a)|aa)*(?<!a)\B(\d)"), "a" * 80 + " 1"),
        (Patterns(metrics=(r"(?P<x>(a|aa)+)$",)), "a" * 80 + "b"),
    ],
)
def test_a_pattern_that_would_take_hours_is_dropped(patterns, line):
    summary = read(f"{line}\n" * 50, patterns=patterns)
    assert summary.dropped == (patterns.progress or patterns.metrics[0],)


def test_an_ordinary_pattern_lasts_through_a_long_log():
    log = "".join(f"{'step ' * 30} score is {n}\n" for n in range(1500))
    summary = read(log, patterns=Patterns(metrics=(r".*score is (?P<score>\S+)",)))
    assert (summary.metrics, summary.dropped) == ({"score": 1499}, ())
