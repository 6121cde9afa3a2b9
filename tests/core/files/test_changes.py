"""Editing a stored job by its keys."""

import pytest

from jobterm.core.errors import BadInput
from jobterm.core.files.changes import differing_keys, with_flags, with_keys, written_keys


@pytest.fixture
def job(drafts):
    [job] = drafts("""
        [[job]]
        command = ["train", "{n}"]
        sweep.n = [3]
        gpus = 1
        time = "90m"
        warn = { signal = "USR2", before = "5m" }
        env.A = "1"
        after = [4]
    """).jobs
    return job._replace(id=7, backend="direct")


def test_a_jobs_own_keys_give_the_same_job(job):
    assert with_keys(job, written_keys(job)) == job


def test_flags_change_only_what_they_name_or_contradict(job):
    changed = with_flags(job, {"env": {"B": "2"}, "gpu_ids": [0, 1], "cpus": "{n}"})
    spec = job.spec._replace(env={"A": "1", "B": "2"}, gpus=None, gpu_ids=(0, 1), cpus=3)
    assert changed.spec == spec
    assert differing_keys(job, changed) == ["cpus", "env", "gpu_ids", "gpus"]


def test_a_key_that_is_left_out_is_unset_and_after_is_replaced(job):
    keys = {key: value for key, value in written_keys(job).items() if key != "env"}
    changed = with_keys(job, keys | {"after": [5]})
    assert (changed.spec.env, changed.after_ids) == ({}, (5,))


@pytest.mark.parametrize(
    ("flags", "fix"),
    [
        ({"remote": "lab"}, "jobterm send"),
        ({"snapshot": True}, "launch it again"),
        ({"sweep": {"n": [1]}}, "with --sweep"),
    ],
)
def test_what_decided_its_place_cannot_be_changed(job, flags, fix):
    with pytest.raises(BadInput, match=f"cannot be changed once a job is queued: .*{fix}"):
        with_flags(job, flags)
