"""What a launch refuses, and what it only remarks on."""

import pytest

STEP = "[[job]]\ncommand = 'true'\n"


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ("cpus = 5", "can never start"),
        ("wait_for = [{ gpu_free = [99] }]", "wait_for names GPU 99"),
        ("nodes = 2", "nodes"),
        ("cwd = 'absent'", "does not exist: make it, or mend cwd"),
        ("after = [9]", "there is no job 9"),
        ("creates = 'out'\nsweep.seed = [1, 2]", "share the creates path out: put {seed} in it"),
        ("log = '{sede}.log'\nsweep.seed = [1, 2]", "{sede} is no parameter"),
    ],
)
def test_what_cannot_work_is_refused_at_its_line(refusal, lines, said):
    message = refusal(STEP + lines)
    assert message.startswith("q.toml:3: ") and said in message


def test_every_point_is_checked_and_no_step_that_is_left_out(prepared, refusal):
    text = f"{STEP}{STEP}cpus = '{{n}}'\nsweep.n = [1, 5, 2]"
    assert refusal(text).startswith("q.toml:5: true can never start")
    assert [job.state for job in prepared(text, only=["0"]).jobs] == ["queued", *["skipped"] * 3]


def test_a_later_steps_folder_may_be_made_by_an_earlier_one(prepared):
    notes = prepared(f"{STEP}{STEP}cwd = 'build'").notes
    assert any(note.startswith("q.toml:5: ") and "is not there yet" in note for note in notes)
