from hypothesis import given
from hypothesis import strategies as st

from jobterm.backends.slurm.records import END, parse_accounts, parse_queue
from tests.backends.slurm.samples import PART, account_row, queue_row

names = st.text(st.characters(exclude_characters="\x1e\x1f")) | st.text("|\n[]/ 1_", max_size=9)


@given(names)
def test_any_name_survives_the_queue(name):
    found = parse_queue(queue_row("1", Name=name) + queue_row("2", "RUNNING"))
    assert (found["1"].name, found["1"].mark, found["2"].state) == (name, PART, "RUNNING")


@given(names)
def test_any_name_survives_accounting(name):
    first, second = parse_accounts(
        account_row("1", "FAILED", JobName=name) + account_row("2", "COMPLETED")
    )
    assert (first.name, first.state, second.state) == (name, "FAILED", "COMPLETED")


def test_a_separator_in_a_name_cannot_change_the_state():
    assert parse_queue(queue_row("1", Name="a\x1fCOMPLETED\x1f"))["1"].state == "PENDING"


def test_an_id_alone_repeats_the_row_before():
    found = parse_queue(queue_row("4_0") + f"4_1{END}\n" + queue_row("4_2", Reason="JobHeldUser"))
    assert {key: each.reason for key, each in found.items()} == {
        "4_0": "",
        "4_1": "",
        "4_2": "JobHeldUser",
    }


def test_empty_answers():
    assert parse_queue("") == {}
    assert parse_accounts("") == []


def test_peak_memory_comes_from_the_steps():
    rows = account_row("3_1", "CANCELLED by 2101037")
    rows += account_row("3_1.batch", "CANCELLED", MaxRSS="2048K")
    rows += account_row("3_1.0", "CANCELLED", MaxRSS="1.5G")
    rows += account_row("3_1.extern", "COMPLETED", MaxRSS="0")
    [record] = parse_accounts(rows)
    assert (record.state, record.cancelled_by, record.peak_memory) == ("CANCELLED", "2101037", 1536)
