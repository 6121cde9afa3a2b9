"""What a poll makes of the queue, the event log and a job's own status, where they disagree."""

import json

import pytest

from jobterm.backends.condor import events
from jobterm.backends.condor.listing import CondorListing
from jobterm.backends.scheduler.layout import batch_folder
from jobterm.backends.scheduler.status import observations
from jobterm.core.reconcile import reconcile
from tests.backends.condor.samples import event, job, ran

KEY = "7.1"
TEN = 1893578400  # 2030-01-02 10:00:00 UTC
STARTED = event(0, KEY) + event(1, KEY, "SlotName: slot1@node7")
OWN = {"token": "t1", "started": str(TEN)}


def look(subject, log="", ad=None, statuses=(), now=TEN, schedd="login"):
    queue = [{"clusterid": 7, "procid": 1, "jobtermpart": "p1", **ad}] if ad else []
    sections = {"clock": f"{now} +0000", "schedd": schedd, f"queue {schedd}": json.dumps(queue)}
    listing = CondorListing(sections | {f"events {batch_folder(subject)}": log}, subject.site)
    noted = {"t1": dict(enumerate(statuses, 1))}
    return observations([subject], listing, noted, "HTCondor").get(subject.id)


def after(subject, *args, **kwargs):
    return reconcile(subject, look(subject, *args, **kwargs), TEN)


def test_exited_is_not_succeeded():
    ended = after(job(), ran(KEY, 3))
    assert (ended.state, ended.attempt.exit_code, ended.attempt.host) == ("failed", 3, "node7")
    assert after(job(), ad={"jobstatus": 4, "exitcode": 3}).state == "failed"
    assert after(job(), ad={"jobstatus": 4}).state == "lost"


def test_a_signal_is_named():
    killed = after(job(), STARTED + event(5, KEY, "(0) Abnormal termination (signal 9)"))
    assert (killed.state, killed.reason) == ("failed", "killed by SIGKILL")


def test_a_vanished_job_is_lost_only_after_a_wait():
    missing = after(job(state="running"), STARTED, statuses=[OWN])
    assert missing.state == "running"
    assert look(missing, STARTED, statuses=[OWN], now=TEN + 60) is None
    assert after(missing, STARTED, statuses=[OWN], now=TEN + 200).state == "lost"
    finished = [OWN | {"exit": "0"}]
    assert after(missing, STARTED, statuses=finished, now=TEN + 200).state == "done"


def test_nothing_is_said_of_a_job_whose_schedd_did_not_answer():
    assert look(job(), schedd="another") is None


def test_an_id_that_was_given_to_another_job_is_not_ours():
    stranger = {"jobstatus": 2, "jobtermpart": "other"}
    assert after(job(), ran(KEY, 0), stranger).state == "done"


def test_an_evicted_job_waits_for_its_next_attempt():
    evicted = after(
        job(), STARTED + event(4, KEY), {"jobstatus": 1}, [OWN | {"signal": "TERM", "exit": "143"}]
    )
    assert (evicted.state, evicted.attempt.number) == ("queued", 2)
    assert evicted.attempts[0].cause == "preempted"


def test_a_job_that_started_after_the_queue_was_read_is_not_taken_for_evicted():
    idle = {"jobstatus": 1, "numjobstarts": 0, "enteredcurrentstatus": TEN - 50}
    assert look(job(), STARTED, idle, [OWN]) is None


def test_a_removed_job_is_running_until_it_has_died():
    removed = {"jobstatus": 3, "enteredcurrentstatus": TEN}
    assert after(job(), STARTED, removed, [OWN]).state == "running"
    assert after(job(), STARTED, removed, [OWN], now=TEN + 3600).state == "cancelled"


def test_a_job_that_exits_0_when_removed_is_cancelled():
    log = STARTED + event(4, KEY) + event(9, KEY, "via condor_rm (by user u)")
    assert after(job(), log, statuses=[OWN | {"signal": "TERM", "exit": "0"}]).state == "cancelled"


def test_a_job_that_finished_before_it_was_removed_is_done():
    log = STARTED + event(9, KEY, "via condor_rm (by user u)")
    assert after(job(), log, statuses=[OWN | {"exit": "0"}]).state == "done"


def test_a_job_whose_results_did_not_come_home_is_not_done():
    away = job().with_attempt(handle={"part": "p1", "transfer": "yes"})
    log = STARTED + event(12, KEY, "disk full\nCode 12 Subcode 28") + event(9, KEY)
    assert after(away, log, statuses=[OWN | {"exit": "0"}]).state == "cancelled"


def test_a_state_that_is_not_known_yet_is_live_and_says_so():
    seen = look(job(), ad={"jobstatus": 42, "numjobstarts": 1})
    assert (seen.state, "42" in seen.reason) == ("running", True)


@pytest.mark.parametrize(
    ("code", "subcode", "said", "words"),
    [
        (34, 102, "Job has gone over cgroup memory limit of 2048 megabytes.", "over its memory"),
        (
            34,
            0,
            "Error from slot1@n: Job has encountered an out-of-memory event.",
            "over its memory",
        ),
        (26, 0, "Policy violation: MemoryUsage > RequestMemory", "over its memory"),
        (34, 104, "disk usage exceeded request_disk", "over its disk request"),
        (
            13,
            2,
            "Transfer failure. Details: no file x",
            "its input files could not be sent: no file",
        ),
        (1, 0, "via condor_hold (by user u)", "held by you"),
        (999, 0, "Something new", "Something new"),
    ],
)
def test_a_hold_is_put_in_plain_words(code, subcode, said, words):
    ad = {"jobstatus": 5, "holdreasoncode": code, "holdreasonsubcode": subcode, "holdreason": said}
    held = after(job(), ad=ad)
    assert held.state == "held"
    assert held.reason.startswith(words)


@pytest.mark.parametrize(
    ("written", "offset"),
    [("2030-01-02 12:00:00", 7200), ("01/02 05:00:00", -18000), ("2030-01-02T10:00:00.120Z", 3600)],
)
def test_event_times_are_read_in_each_format(written, offset):
    (seen,) = events.parse_events(event(1, KEY, at=written), events.Clock(TEN + 5, offset))
    assert seen.moment == TEN


def test_an_event_that_is_half_written_is_not_read():
    assert events.stories(ran(KEY, 0)[:-20], events.Clock())[KEY].last.code == events.STARTED
