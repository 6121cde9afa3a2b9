"""How the engine judges a job, from reports that no particular scheduler made."""

import subprocess

import pytest

from jobterm.backends.scheduler import polling
from jobterm.backends.scheduler.listing import DROPPED, LAG, Listing, Report
from jobterm.backends.scheduler.status import observations
from jobterm.backends.script.sh_files import shell_file
from jobterm.core.job import Attempt, Job
from jobterm.core.observation import Observation
from jobterm.core.reconcile import reconcile

QUEUED, RUNNING = Observation("queued"), Observation("running")
EXITED, EVICTED = Observation("failed", exit_code=1), Observation("failed", "gone", cause="node")
BEGUN = {"token": "t1", "started": "100", "host": "n1"}
SUCCESS = BEGUN | {"exit": "0", "verdict": "0"}
FAILURE = BEGUN | {"exit": "3", "verdict": "3"}


class Given(Listing):
    def __init__(self, *reports, now=1000):
        self.reports, self.now = reports, now

    def report(self, job, begun):
        return self.reports[job.id - 1]

    def foreign_jobs(self, own):
        return []


def job(number=1, state="running", **attempt):
    own = Attempt(token=f"t{number}", scheduler_id=f"{number}", **attempt)
    return Job(id=number, state=state, remote="cluster", backend="slurm", attempts=(own,))


def after(before, report, *notes, now=1000):
    listing = Given(report, now=now)
    seen = observations([before], listing, {"t1": dict(enumerate(notes, 1))}, "Toy")
    return reconcile(before, seen[1], now) if seen else before


@pytest.mark.parametrize(
    ("report", "notes", "state", "reason"),
    [
        (Report(EXITED), FAILURE, "failed", "exit code 3"),
        (Report(EXITED), BEGUN, "failed", "exit code 1"),
        (Report(EVICTED), FAILURE, "failed", "gone"),
        (Report(EVICTED), SUCCESS, "done", ""),
        (Report(EVICTED), BEGUN | {"exit": "0"}, "failed", "gone"),
        (Report(EVICTED), BEGUN | {"stop": "timeout"}, "failed", "timeout"),
        (Report(EVICTED, must_agree=True), SUCCESS, "failed", "gone"),
        (Report(RUNNING), SUCCESS, "running", ""),
        (Report(RUNNING, clearing_up=True), SUCCESS, "done", ""),
        (Report(None), SUCCESS, "done", ""),
        (Report(None, lag=None), FAILURE, "failed", "exit code 3"),
        (Report(None, lag=0), BEGUN, "lost", "Toy has forgotten it"),
        (Report(None, lag=0, must_agree=True), SUCCESS, "lost", "Toy has forgotten it"),
    ],
)
def test_whose_word_stands(report, notes, state, reason):
    judged = after(job(), report, notes)
    assert (judged.state, judged.reason[: len(reason) or None]) == (state, reason)
    assert (judged.attempt.number, judged.attempt.host) == (1, "n1")


def test_a_job_that_started_after_the_queue_was_read_is_running():
    judged = after(job(state="queued"), Report(QUEUED), BEGUN)
    assert (judged.state, judged.attempt.number) == ("running", 1)


def test_runs_are_paired_with_attempts_by_time():
    """The second run found its lock taken, and made no attempt."""
    runs = [
        EXITED._replace(started=99),
        EXITED._replace(started=150),
        EVICTED._replace(started=199),
    ]
    second = BEGUN | {"started": "200", "restart": "2"}
    judged = after(job(), Report(QUEUED, runs, 3), FAILURE | {"restart": "0"}, second)
    assert [each.reason for each in judged.attempts] == ["exit code 3", "gone", ""]


def test_a_counted_run_is_an_attempt_even_without_notes():
    judged = after(job(), Report(RUNNING, [EVICTED, RUNNING], counted=True))
    assert (judged.state, [each.cause for each in judged.attempts]) == ("running", ["node", ""])


def test_what_an_earlier_submission_left_is_not_taken_for_this_ones():
    stale = SUCCESS | {"token": "other"}
    assert after(job(state="queued"), Report(QUEUED), stale).state == "queued"
    assert after(job(), Report(EXITED), stale).state == "failed"


def test_a_vanished_job_is_waited_for_and_then_lost():
    missing = after(job(), Report(None), BEGUN)
    assert after(missing, Report(None), BEGUN, now=999 + LAG).state == "running"
    assert after(missing, Report(None, lag=None), BEGUN, now=9000).state == "running"
    assert after(missing, Report(None), BEGUN, now=1000 + LAG).state == "lost"


def test_a_cancelled_job_that_vanishes_is_not_waited_for():
    assert after(job(stop="cancel"), Report(None, lag=None)).state == "cancelled"


def test_a_job_that_vanishes_behind_a_failure_was_dropped():
    jobs = [job(2, "queued", handle={"needs": "1"}), job(1)]
    assert observations(jobs, Given(Report(EXITED), Report(None)), {}, "Toy")[2][:2] == DROPPED[:2]


def test_only_the_notes_of_linked_jobs_are_read_and_half_an_answer_fails(tmp_path):
    for token in ("a", "b"):
        for number in (1, 2):
            (tmp_path / f"{token}/attempt-{number}").mkdir(parents=True)
            (tmp_path / f"{token}/attempt-{number}/status").write_text(f"at={token}{number}\n")
    (tmp_path / "my batch/started").mkdir(parents=True)
    (tmp_path / "my batch/started/a").symlink_to(tmp_path / "a")

    def read(ending):
        asking = f'{{ linked_jobs "$PWD/my batch"; {ending}; }} | print_statuses'
        argv = ["sh", "-c", f"mark=M\n{shell_file('poll', polling.__file__)}{asking}"]
        done = subprocess.run(argv, input=b"a 2\nb 1\n", cwd=tmp_path, capture_output=True)
        return done.returncode, done.stdout

    assert read("echo M.") == (0, b"\nM status a 2\nat=a2\n")
    assert read(":")[0] == 1
