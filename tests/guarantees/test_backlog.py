"""Launches that piled up while a scheduler could not be reached."""

import pytest

from jobterm.backends.transport.base import Unreachable
from jobterm.core.job import Attempt, Job, Site
from jobterm.core.observation import Observation
from jobterm.core.store.table import Table
from jobterm.runner.sites.handover import hand_over

SITE = Site("", "slurm")


class BreaksOnItsSecondCall:
    def __init__(self):
        self.calls = []

    def submit(self, submission):
        self.calls.append([job.id for job in submission.jobs])
        if len(self.calls) == 2:
            raise Unreachable("cut")
        return {job.id: Observation("queued", scheduler_id=str(job.id)) for job in submission.jobs}


def test_what_got_through_is_kept_and_batches_that_need_each_other_go_together(context):
    for job_id in context.store.reserve(10):
        job = Job(job_id, backend="slurm", batch_id=job_id, attempts=(Attempt(token=str(job_id)),))
        context.store.add([job._replace(after_ids=(1,) if job_id == 10 else ())], {})
    scheduler = context._backends[SITE] = BreaksOnItsSecondCall()
    with pytest.raises(Unreachable):
        hand_over(context, SITE, Table(context.store))
    hand_over(context, SITE, Table(context.store))
    assert scheduler.calls == [[1, 2, 3, 4, 10], [5, 6, 7, 8], [5, 6, 7, 8], [9]]
