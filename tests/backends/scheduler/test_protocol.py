"""The exactly-once protocol in a real shell, against a scheduler that is one file."""

import os
import subprocess
from pathlib import Path

import pytest

from jobterm.backends.base import BackendContext, Submission
from jobterm.backends.scheduler import ledger
from jobterm.backends.scheduler.calls import Call, CallBuilder
from jobterm.backends.scheduler.dialect import Dialect
from jobterm.backends.scheduler.layout import batch_folder, script_path
from jobterm.backends.scheduler.submit import preview, submit
from jobterm.backends.transport.connect import open_transport
from jobterm.core.config import Config
from jobterm.core.errors import BadInput
from jobterm.core.job import Attempt, Job, Place, Site
from jobterm.core.spec import Spec

# Each line of `queue` is a part's name and size, and the line's number is its id. A test puts the
# shell that the next calls are to run in `fault`.
SHELL = """
take() { echo "${part##*/} $count" >>"$site/queue"; wc -l <"$site/queue"; }
submit_part() { echo >>"$site/calls"; . "$site/fault"; take; }
read_answer() {
  case $1 in 0) echo $answer ;; 2) echo refused ;; 3) echo later ;; 4) echo full ;; esac
}
find_part() {
  [ ! -e "$site/down" ] && awk -v name="${1##*/}" '$1 == name "" { print NR }' "$site/queue"
}
cancel_part() { echo "$1" >>"$site/cancelled"; }
"""


class Calls(CallBuilder):
    def likeness(self, job):
        if job.name == "bad":
            raise BadInput("it cannot be submitted")
        return job.spec.cpus

    def part_size(self, job):
        return 4

    def call(self, part):
        files = {script_path(job): f"{job.spec.env}" for job in part.jobs}
        return Call(f"divisible=1; offer '{part.lead.spec.env}'", files, {"fact": "kept"})


class Toy(Dialect):
    title, builder = "Toy", Calls

    def __init__(self, folder):
        self.folder, self.superseded, self.trips = folder, [], 0
        self.submit_shell = f"site='{folder}'\n{SHELL}"
        transport = open_transport("", "")
        super().__init__(BackendContext(Site("", "toy"), transport, Config(), str(folder)))
        for name in ("queue", "calls", "fault"):
            (folder / name).touch()

    def job_id(self, part_id, index):
        return f"{part_id}.{index}"

    def job(self, number, token="", spec=None, **fields):
        attempt = Attempt(token=token or f"t{number}", submit_attempted=True)
        place = Place(root=f"{self.folder}/odd $root")
        known = {"id": number, "batch_id": 1, "backend": "toy", "place": place, **fields}
        return Job(**known, spec=Spec(**spec or {}), attempts=(attempt,))

    def offer(self, jobs, fault=""):
        (self.folder / "fault").write_text(fault)
        return submit(self, Submission(jobs))

    def sizes(self):
        return [int(line.split()[1]) for line in (self.folder / "queue").read_text().splitlines()]

    def calls(self):
        return len((self.folder / "calls").read_text())

    def age_unanswered_calls(self):
        for note in self.folder.glob("*/batches/*/parts/*.unclear"):
            note.write_text(f"{int(note.read_text()) - 60}\n")


Toy.__abstractmethods__ = frozenset()  # it is never polled or controlled


@pytest.fixture
def toy(tmp_path, monkeypatch):
    def cancel_superseded(dialect, earlier):
        dialect.superseded += [job.attempt.scheduler_id for job in earlier]

    monkeypatch.setattr("jobterm.backends.scheduler.submit.cancel_superseded", cancel_superseded)
    return Toy(tmp_path)


def ids(results):
    return [results[key].scheduler_id for key in sorted(results)]


def test_alike_jobs_share_a_call_and_a_repeat_makes_none(toy):
    jobs = [toy.job(n) for n in range(1, 6)] + [toy.job(6, spec={"cpus": 2}), toy.job(7, step=1)]
    first = toy.offer(jobs)
    assert ids(first) == ["1.0", "1.1", "1.2", "1.3", "2.0", "3.0", "4.0"]
    assert (first[1].handle["fact"], first[1].handle["size"]) == ("kept", "4")
    assert (toy.offer(jobs), toy.calls()) == (first, 4)


def test_batches_under_different_roots_go_in_two_round_trips(toy, monkeypatch):
    trips, ask = [], toy.session.ask
    monkeypatch.setattr(toy.session, "ask", lambda *a, **k: trips.append(a) or ask(*a, **k))
    jobs = [toy.job(1), toy.job(2, batch_id=2, place=Place(root=f"{toy.folder}/other"))]
    assert (ids(toy.offer(jobs)), len(trips)) == (["1.0", "2.0"], 2)
    assert all(os.path.exists(script_path(job)) for job in jobs)


def test_a_refusal_fails_its_own_part_in_the_schedulers_words(toy):
    jobs = [toy.job(1), toy.job(2, name="bad"), toy.job(3, step=1)]
    results = toy.offer(jobs, ': >"$site/fault"; echo no such queue >&2; exit 2')
    assert [(results[n].state, results[n].reason) for n in (1, 2, 3)] == [
        ("failed", "Toy refused it: no such queue"),
        ("failed", "it cannot be submitted"),
        ("queued", ""),
    ]
    assert (toy.offer(jobs), toy.sizes()) == (results, [1])


def test_a_call_that_fails_after_queueing_is_found_by_its_mark(toy):
    jobs = [toy.job(1), toy.job(2, step=1)]
    results = toy.offer(jobs, "take; exit 1")
    assert ids(results) == ["1.0", ""] and "it follows jobs" in results[2].reason
    assert (ids(toy.offer(jobs)), toy.sizes()) == (["1.0", "2.0"], [1, 1])


def test_an_unanswered_call_is_repeated_only_once_it_cannot_arrive(toy):
    jobs = [toy.job(1)]
    assert "gave no answer" in toy.offer(jobs, "exit 1")[1].reason
    toy.age_unanswered_calls()
    (toy.folder / "down").touch()
    assert (ids(toy.offer(jobs)), toy.calls()) == ([""], 1)
    assert ledger.locate(toy, jobs) == ([], jobs)
    (toy.folder / "down").unlink()
    assert (ids(toy.offer(jobs)), toy.sizes()) == (["1.0"], [1])


def test_a_submitter_that_is_still_at_work_is_waited_for(toy):
    jobs = [toy.job(1)]
    toy.offer(jobs, "exit 1")
    [note] = toy.folder.glob("*/batches/*/parts/*.unclear")
    began = int(note.read_text()) - 60
    note.unlink()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as submitter:
        note.with_suffix(".sent").write_text(f"{began} {os.uname()[1]} {submitter.pid} 1\n")
        assert (ids(toy.offer(jobs)), toy.calls()) == ([""], 1)
    assert ids(toy.offer(jobs)) == ["1.0"]


def test_a_part_that_is_taken_after_it_was_voided_is_cancelled(toy):
    results = toy.offer([toy.job(1)], 'ln -s void "$part.fate"')
    assert "deferred" in results[1].handle
    assert (toy.folder / "cancelled").read_text() == "1\n"


def test_a_submitter_that_loses_the_turn_stops(toy):
    jobs = [toy.job(1), toy.job(2, step=1)]
    assert (ids(toy.offer(jobs, "echo another >turn")), toy.calls()) == (["1.0", ""], 1)
    assert ids(toy.offer(jobs)) == ["1.0", "2.0"]


def test_a_submitter_that_lost_the_turn_before_it_began_changes_no_file(toy, monkeypatch):
    job, call = toy.job(1), Calls.call

    def overtaken(self, part):
        Path(batch_folder(job), "turn").write_text("another\n")
        return call(self, part)

    monkeypatch.setattr(Calls, "call", overtaken)
    assert (ids(toy.offer([job])), toy.calls()) == ([""], 0)
    assert not os.path.exists(script_path(job))


def test_what_fits_under_a_limit_goes_now_and_the_rest_later(toy):
    jobs = [*(toy.job(n) for n in range(1, 5)), toy.job(5, step=1)]
    results = toy.offer(jobs, '[ "$count" -le 2 ] || exit 4')
    assert ids(results) == ["1.0", "1.1", "", "", ""]
    assert all(ledger.AT_THE_LIMIT in results[n].reason for n in (3, 4, 5))
    assert ids(toy.offer(jobs)) == ["1.0", "1.1", "2.0", "2.1", "3.0"]


def test_a_held_job_that_is_deferred_stays_held(toy):
    [result] = toy.offer(
        [toy.job(1, state="held", holder="user")], "echo busy >&2; exit 3"
    ).values()
    assert (result.state, result.holder) == ("held", "user")
    assert result.reason.startswith("not yet with Toy (busy)")


def test_a_resumed_job_first_ends_its_earlier_submission(toy):
    toy.offer([toy.job(1, "t")])
    assert (ids(toy.offer([toy.job(1, "tx1")])), toy.superseded) == (["2.0"], ["1.0"])


def test_a_cancelled_job_with_no_id_ends_unless_it_was_taken(toy):
    taken, unclear, unsent = (toy.job(n, step=n).with_attempt(stop="cancel") for n in (1, 2, 3))
    toy.offer([taken])
    toy.offer([unclear], "exit 1")
    seen = ledger.follow_unsent(toy, [taken, unclear, unsent])
    assert [seen[n].state for n in (1, 2, 3)] == ["queued", "queued", "cancelled"]
    assert ids(seen) == ["1.0", "", ""]
    [located], _ = ledger.locate(toy, [taken])
    assert located.attempt.scheduler_id == "1.0"


def test_a_dry_run_sends_nothing_and_shows_no_secret(toy):
    job = toy.job(1, name="train", spec={"env": {"API_TOKEN": "hunter2hunter2"}})
    shown = preview(toy, Submission([job]))
    assert shown.startswith("# train: 1 job\n") and "API_TOKEN" in shown and "hunter2" not in shown
    assert not os.path.exists(batch_folder(job))
