"""Endings that are hard to stage on a real host."""

import pytest

from jobterm.backends.hosts.calls import Report, parts_of
from jobterm.backends.hosts.status import combine_reports
from jobterm.core.job import Attempt, Job
from jobterm.core.spec import Spec, Warn


def verdict(*statuses, boot="now", leads=(0, 0), started=100.0, **keys):
    """A status with no `exit` is of a rank that still runs; None, of a silent host."""
    hosts = ("a", "b") if len(statuses) > 1 else ()
    attempt = Attempt(token="t", started=started)
    job = Job(id=1, remote="a", spec=Spec("x", hosts=hosts, **keys), attempts=(attempt,))
    reports = {
        part.token: Report(int("exit" not in status), 0, True, base | status, "now", lead)
        for part, status, lead in zip(parts_of(job), statuses, leads, strict=False)
        if status is not None
        for base in [{"boot": boot, "rank": str(part.rank), "node": part.job.remote, "ready": "1"}]
    }
    return combine_reports(job, reports)


def test_an_orderly_reboot_loses_a_running_job_and_no_finished_one():
    assert verdict({"signal": "TERM", "exit": "143"}, boot="before").seen.state == "lost"
    assert verdict({"signal": "TERM", "exit": "143"}).seen.state == "failed"
    assert verdict({"exit": "0"}, boot="before").seen.state == "done"


def test_the_hosts_clock_gives_only_the_duration():
    assert verdict({"started": "5000", "ended": "5060", "exit": "0"}).seen.ended == 160


def test_no_second_of_the_duration_is_lost_to_rounding():
    status = {"started": "1800000000", "ended": "1800000002", "exit": "0"}
    for started in (1_800_000_000 + step / 100 for step in range(100)):
        assert verdict(status, started=started).seen.ended - started == 2


def test_the_first_failure_is_found_across_clocks_that_differ():
    first, second = {"exit": "1", "at": "10.5"}, {"exit": "2", "at": "40.1"}
    assert verdict(first, second).seen.reason.startswith("rank 0 on a")
    assert verdict(first, second, leads=(0, 30)).seen.reason.startswith("rank 1 on b")


def test_a_job_does_not_end_while_a_rank_may_still_run():
    seen = verdict({"exit": "1"}, None).seen
    assert (seen.state, seen.reason) == ("running", "rank 0 has ended; b cannot be reached")
    assert verdict({}, None).go == ()
    assert verdict({"exit": "0"}, {}).stop == ()


@pytest.mark.parametrize(
    ("keys", "more", "cause"),
    [
        ({}, {}, ""),
        ({"auto_resume": 1}, {}, "timeout"),
        ({"creates": "x"}, {}, "timeout"),
        ({"creates": "x", "auto_resume": 1}, {"created": "1"}, ""),
    ],
)
def test_leaving_after_the_warning_is_not_always_finishing(keys, more, cause):
    left = {"exit": "0", "warned": "1"}
    seen = verdict(left, left | more, time=60, warn=Warn(), **keys).seen
    assert (seen.state, seen.cause) == ("failed" if cause else "done", cause)
