import pytest

from jobterm.backends.slurm.records import log_paths
from tests.backends.slurm.samples import queued


@pytest.mark.parametrize(
    ("key", "pattern", "path"),
    [
        ("7", "", "/work/slurm-9.out"),
        ("7_4", "", "/work/slurm-7_4.out"),
        ("7_4", "/work/slurm-9.out", "/work/slurm-7_4.out"),
        ("7_4", "l_%x_%3a.out", "/work/l_fit_004.out"),
        ("7_4", "/logs/%u/%N-%j-100%%", "/logs/me/n08-9-100%"),
        ("7", r"a\%j", "/work/a%j"),
    ],
)
def test_patterns(key, pattern, path):
    record = queued(key, "RUNNING", JobID="9", Name="fit", NodeList="n[08-09]", StdOut=pattern)
    assert log_paths(record, key, "me") == (path, "")


def test_a_name_that_depends_on_the_start_is_not_guessed():
    assert log_paths(queued("7_4", StdOut="%j.out", StdErr="%A.err"), "7_4", "me") == (
        "",
        "/work/7.err",
    )
