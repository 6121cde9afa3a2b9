from jobterm.backends.scheduler.obstacles import cannot_edit
from jobterm.core.job import Job
from jobterm.core.spec import Spec


def test_a_memory_request_can_be_changed_but_not_taken_back():
    assert cannot_edit(Job(id=1, spec=Spec(memory=512)), ["memory"], set(), "Slurm") == ""
    assert "cannot change `memory`" in cannot_edit(Job(id=1), ["memory"], set(), "Slurm")
