"""The starter with no scheduler: its default hooks, or the fewest that allow a requeue."""

import signal
import subprocess
from pathlib import Path

import pytest

from jobterm.backends.scheduler import format1, layout
from jobterm.backends.scheduler.starter import forwarded, job_script, starter_text
from jobterm.backends.script.status import parse_status
from jobterm.core.job import Attempt, Job, Place
from jobterm.core.spec import Spec
from tests.harness import blocked_on, until

PART = "0123456789ab"
REQUEUES = "may_requeue() { :; }\nrequeue() { echo requeued; }\n"


class Queued:
    """A job whose files are in its batch's folder."""

    def __init__(self, top, command, hooks="", **spec):
        self.job = Job(
            id=1,
            name="job",
            backend="toy",
            run_dir=f"{top}/run",
            spec=Spec(command=command, **spec),
            place=Place(base=str(top), source_dir=str(top), root=str(top), home=str(top)),
            attempts=(Attempt(token=f"t{abs(hash(top))}", submit_attempted=True),),
        )
        self.folder = Path(layout.batch_folder(self.job))
        for name in ("jobs", "parts", "started"):
            (self.folder / name).mkdir(parents=True)
        (self.folder / "starter").write_text(starter_text(hooks))
        Path(layout.env_path(self.job, PART)).write_text(":\n")
        Path(layout.script_path(self.job)).write_text(job_script(self.job, PART))

    def start(self, **options):
        argv = ["sh", self.folder / "starter", self.folder, self.job.attempt.token]
        return subprocess.Popen(argv, stdout=subprocess.PIPE, text=True, **options)

    def run(self):
        process = self.start()
        return process.communicate()[0].split(), process.returncode

    def cancel(self, name):
        Path(layout.cancel_path(self.job)).write_text(f"{name}\n")

    def notes(self, key):
        files = sorted(Path(self.job.run_dir).glob("attempt-*/status"))
        return [parse_status(each.read_text()).get(key) for each in files]


def test_a_success_is_never_run_again(tmp_path):
    queued = Queued(tmp_path, "echo once >>ran")
    assert [queued.run(), queued.run()] == [([], 0), ([], 0)]
    assert ((tmp_path / "ran").read_text(), queued.notes("verdict")) == ("once\n", ["0"])
    assert (queued.folder / "started" / queued.job.attempt.token).resolve() == tmp_path / "run"


def test_without_hooks_a_failure_is_final(tmp_path):
    queued = Queued(tmp_path, "exit 3", retries=2)
    assert (queued.run(), queued.notes("verdict"), queued.notes("next")) == (([], 3), ["3"], [None])


def test_retries_are_counted_across_starts(tmp_path):
    queued = Queued(tmp_path, "exit 3", REQUEUES, retries=2, auto_resume=5)
    assert [queued.run()[0] for _ in range(3)] == [["requeued"], ["requeued"], []]
    assert queued.notes("next") == ["retry", "retry", None]
    assert not (tmp_path / "run/run").exists()


def test_a_timeout_uses_an_auto_resume_and_no_retry(tmp_path):
    timing_out = 'echo stop=timeout >>"run/attempt-$JOBTERM_ATTEMPT/status"'
    queued = Queued(tmp_path, timing_out, REQUEUES, retries=3, auto_resume=1)
    assert [queued.run()[0] for _ in range(2)] == [["requeued"], []]
    assert queued.notes("next") == ["resume", None]


def test_a_job_that_was_cancelled_in_the_queue_does_not_run(tmp_path):
    queued = Queued(tmp_path, "touch ran")
    queued.cancel("TERM")
    assert (queued.run(), (tmp_path / "ran").exists()) == (([], 1), False)


def test_a_cancel_sends_its_own_signal_and_is_not_retried(tmp_path):
    command = f"trap 'touch saved; exit 1' INT; touch up; {blocked_on('leave')}"
    queued = Queued(tmp_path, command, REQUEUES, retries=1)
    # As a daemon would start it: deaf to INT.
    process = queued.start(preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN))
    try:
        until((tmp_path / "up").exists)
        queued.cancel("INT")
        process.terminate()
        until((tmp_path / "saved").exists)
    finally:
        (tmp_path / "leave").touch()
    assert (process.communicate()[0], queued.notes("stop")) == ("", ["cancel"])


def test_the_schedulers_own_variables_are_not_forwarded():
    launching = dict.fromkeys(("TOY_ID", "TMP", "TMP_OF_MINE", "HOSTNAME"), "1")
    assert forwarded(Job(), launching, "TOY_", "TMP") == {"TMP_OF_MINE": "1"}


@pytest.mark.parametrize(
    ("part", "script", "cancel", "run"),
    [("p0123456789ab", "/t.sh", "/t.stop", "/r"), (PART, "/jobs/t.sh", "/jobs/t.cancel", "")],
)
def test_an_edited_job_suits_the_starter_that_it_was_queued_with(part, script, cancel, run):
    job = Job(id=1, run_dir="/r", attempts=(Attempt(token="t", handle={"part": part}),))
    folder = layout.batch_folder(job)
    assert (format1.script_path(job), format1.cancel_path(job)) == (
        folder + script,
        folder + cancel,
    )
    reading = f'settings_only=1\nread_it() {{\n{job_script(job, part)}}}\nread_it; printf %s "$run"'
    assert subprocess.check_output(["sh", "-c", reading], text=True) == run
