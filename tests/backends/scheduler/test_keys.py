"""What a key's role and a dialect's table make of it."""

import pytest

from jobterm.backends.scheduler.keys import KeySupport, cannot_edit, editable_keys, refused_keys
from jobterm.core.files.keys import JOB_KEYS, keys_with_role
from jobterm.core.job import Job
from jobterm.core.spec import Spec

SUPPORT = KeySupport(takes={"memory", "script"}, updates={"memory"}, with_script={"env"})


def test_a_memory_request_can_be_changed_but_not_taken_back():
    assert "memory" in editable_keys(Job(id=1, spec=Spec(memory=512)), SUPPORT)
    assert "memory" not in editable_keys(Job(id=1), SUPPORT)
    assert "cannot change `memory`" in cannot_edit(Job(id=1), {"memory"}, "Slurm")


@pytest.mark.parametrize("key", sorted(keys_with_role("resource", "backend") - {"memory", "after"}))
def test_a_key_that_a_dialect_does_not_list_is_refused_and_never_edited(key):
    job = Job(id=1, spec=Spec(command="true", **{key: 1}))
    assert f"`{key}` does not work on Toy" in refused_keys(job, SUPPORT, "Toy")[key]
    assert key not in editable_keys(job, SUPPORT)


def test_a_users_script_refuses_what_only_the_run_script_does():
    job = Job(id=1, spec=Spec(script="job.sh", setup="x", env={"A": "b"}, notify="x"))
    assert list(refused_keys(job, SUPPORT, "Toy")) == ["setup"]
    assert editable_keys(job, SUPPORT) == keys_with_role("jobterm")


def test_every_field_of_a_spec_has_a_row():
    assert set(Spec._fields) <= JOB_KEYS.keys()
