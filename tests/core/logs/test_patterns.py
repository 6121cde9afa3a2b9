import pytest

from jobterm.core.errors import BadInput
from jobterm.core.logs.digest import Patterns
from jobterm.core.logs.patterns import check_pattern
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
    digest = read(LOG, patterns=Patterns(progress=regex))
    assert (digest.progress, digest.metrics["loss"]) == (0.25, 9)


@pytest.mark.parametrize(
    "regex",
    [r"score is (?P<score>\S+)", r"(\w+) is (\S+)", r"(?P<name>\w+) (is) (?P<value>\S+)"],
)
def test_a_metrics_pattern_replaces_the_built_in_reading(regex):
    check_pattern("metrics", regex)
    digest = read(LOG, patterns=Patterns(metrics=(regex,)))
    assert (digest.metrics, digest.progress) == ({"score": 0.75}, 0.5)


def test_matches_that_are_not_numbers_are_passed_over():
    digest = read("a/b x=y\n9/3\n", patterns=Patterns(r"(\w)/(\w)", (r"(\w)=(\w)",)))
    assert (digest.progress, digest.metrics) == (None, {})


@pytest.mark.parametrize(
    ("kind", "regex", "message"),
    [
        ("progress", r"(\d+", "not a regular expression"),
        ("progress", r"\d+/\d+", "needs two groups"),
        ("metrics", r"loss (\S+)", "needs a named group"),
        ("progress", r"(\d+)+x", "repeats a repetition"),
        ("progress", r"(?:a|aa)*(\d)", "repeats a repetition"),
        ("metrics", r".*a.*b.*c.*(?P<x>\d)", "more than"),
    ],
)
def test_a_bad_pattern_is_refused_with_an_example(kind, regex, message):
    with pytest.raises(BadInput, match=f"{message}.*Example"):
        check_pattern(kind, regex)
