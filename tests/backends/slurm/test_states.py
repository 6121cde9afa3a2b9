import pytest

from jobterm.backends.slurm.records import parse_accounts
from jobterm.backends.slurm.states import plain_reason, sighting
from tests.backends.slurm.samples import NOW, account_row, queued


@pytest.mark.parametrize(
    ("word", "state", "cause"),
    [
        ("PENDING", "queued", ""),
        ("RUNNING", "running", ""),
        ("COMPLETED", "done", ""),
        ("FAILED", "failed", ""),
        ("TIMEOUT", "failed", "timeout"),
        ("CANCELLED", "cancelled", ""),
        ("CANCELLED by 2101037", "cancelled", ""),
        ("OUT_OF_MEMORY", "failed", ""),
        ("PREEMPTED", "failed", "preempted"),
        ("NODE_FAIL", "failed", "node"),
        ("REQUEUED", "queued", ""),
        ("NOT_YET_INVENTED", "failed", ""),
    ],
)
def test_states_in_accounting(word, state, cause):
    seen = sighting(parse_accounts(account_row("1", word, ExitCode="0:0"))[0], NOW)
    assert (seen.state, seen.cause) == (state, cause)


def test_an_unknown_state_in_the_queue_is_live():
    assert sighting(queued(state="NEW"), NOW).state == "queued"
    assert sighting(queued(state="NEW", NodeList="n1"), NOW).state == "running"


@pytest.mark.parametrize(
    ("reason", "state", "words"),
    [
        ("None", "queued", "waiting for the scheduler"),
        ("JobArrayTaskLimit", "queued", "its array already runs as many tasks as it may"),
        ("DependencyNeverSatisfied", "held", "a job that it depends on did not succeed"),
        ("JobHeldAdmin", "held", "held by an administrator"),
        ("launch failed requeued held", "held", "launch failed requeued held"),
        ("SomethingNew", "queued", "Slurm says SomethingNew"),
    ],
)
def test_why_a_job_waits(reason, state, words):
    assert sighting(queued(Reason=reason), NOW)[:2] == (state, words)


@pytest.mark.parametrize(
    ("reason", "words"),
    [
        ("QOSMaxGRESPerUser", "you are at the limit on GPUs"),
        ("AssocGrpCPUMinutesLimit", "your group is at the limit on compute time"),
        ("MaxCpuRunMinsPerUser", "you are at the limit on compute time"),
        ("QOSMaxJobsPerUserLimit", "you are at the limit on jobs"),
        ("QOSMaxWallDurationPerJobLimit", "more than one job's limit on time"),
        ("ReqNodeNotAvail, Reserved for maintenance", "a shorter --time may start it"),
    ],
)
def test_limits_in_plain_words(reason, words):
    assert words in plain_reason(reason)


def test_the_expected_start_is_given_unless_slurm_has_no_idea():
    assert "expected to start" in sighting(queued(StartTime=NOW + 3600), NOW).reason
    assert "expected" not in sighting(queued(StartTime=NOW + 365 * 86400), NOW).reason


def test_usage_is_set_against_the_request():
    asked = {"Elapsed": "10:00", "Timelimit": "1:00:00", "AllocTRES": "mem=16G,node=2"}
    rows = account_row("1", "COMPLETED", **asked) + account_row("1.0", "COMPLETED", MaxRSS="3G")
    usage = sighting(parse_accounts(rows)[0], NOW).usage
    assert usage == {"time": "10m of 1h00m", "memory": "3G of 8G"}
