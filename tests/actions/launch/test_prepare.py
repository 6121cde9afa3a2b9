"""Which jobs a launch would make, and in what state."""

import pytest

STEP = "[[job]]\ncommand = 'true'\n"
THREE = "".join(f"{STEP}name = '{name}'\n" for name in ("fetch", "train", "plot"))


def test_jobs_follow_the_last_id_with_folders_of_their_own_and_nothing_is_stored(
    prepared, stored, context
):
    stored(STEP)
    jobs = prepared(THREE).jobs
    assert [(job.id, job.batch_id, job.state) for job in jobs] == [
        (n, 2, "queued") for n in (2, 3, 4)
    ]
    assert len({job.run_dir for job in jobs}) == len({job.attempt.token for job in jobs}) == 3
    assert context.store.next_id() == 2


@pytest.mark.parametrize(
    ("options", "states"),
    [
        ({"start_from": "train"}, "skipped queued queued"),
        ({"only": ["0", "plot"]}, "queued skipped queued"),
        ({"start_from": "1", "only": ["fetch", "train"], "hold": True}, "skipped held skipped"),
    ],
)
def test_steps_are_chosen_by_name_or_number(prepared, options, states):
    assert [job.state for job in prepared(THREE, **options).jobs] == states.split()


def test_a_choice_of_no_step_is_refused(refusal):
    assert "Did you mean 'train'?" in refusal(THREE, start_from="trian")
    assert "leave no step to run" in refusal(THREE, start_from="plot", only=["fetch"])


def test_a_result_that_is_there_skips_its_job_unless_it_is_rerun(prepared, jobterm):
    text = f"{STEP}sweep.n = [1, 2]\ncreates = 'out-{{n}}'"
    jobterm.write("out-1", "made")
    usual, again = prepared(text), prepared(text, rerun=True)
    assert [(job.state, job.reason) for job in usual.jobs] == [
        ("skipped", "out-1 exists"),
        ("queued", ""),
    ]
    assert (usual.already_done, again.already_done) == (1, 0)
    assert "--rerun will overwrite out-1" in again.notes


def test_skip_wait_drops_the_conditions_of_the_batch_and_of_each_job(prepared):
    text = f"wait_for = [{{ file = 'a' }}]\n{STEP}wait_for = [{{ file = 'b' }}]"
    [usual], [job] = prepared(text).jobs, prepared(text, skip_wait=True).jobs
    assert (usual.batch_wait_for[0].file, usual.spec.wait_for[0].file) == ("a", "b")
    assert job.batch_wait_for == job.spec.wait_for == ()
