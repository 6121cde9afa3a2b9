"""Rows for tests that need no store."""

from jobterm.core.job import Job
from jobterm.core.rows import row_of
from jobterm.core.spec import Spec


def row(job_id, state="queued", name="train", **fields):
    job = Job(id=job_id, name=name, state=state, batch_id=job_id, spec=Spec(command="true"))
    return row_of(job)._replace(**fields)
