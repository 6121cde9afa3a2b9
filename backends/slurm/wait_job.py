"""`wait_for` on Slurm: a start time, or a wait job, which ends once a condition holds."""

from collections.abc import Sequence

from jobterm.backends.scheduler import conditions
from jobterm.backends.script.sh_files import whole_file
from jobterm.backends.slurm.options import Options
from jobterm.backends.slurm.records import Record
from jobterm.core.job import Job
from jobterm.core.spec import Condition

PREFIX = "gate-"  # of its mark, as in every release
_BILLING = ("account", "wckey")
_PLACE = ("partition", "qos", "reservation", "constraint")


def is_wait_job(record: Record) -> bool:
    return record.mark.startswith(PREFIX)


def needs_wait_job(wait_for: Sequence[Condition]) -> bool:
    return any(each.file or each.log for each in wait_for)


def begin_time(job: Job) -> float:
    """Find when both the batch's conditions and its own hold. Any one of each is enough."""
    lists = (job.batch_wait_for, job.spec.wait_for)
    return max(
        (min(c.at for c in each) for each in lists if each and not needs_wait_job(each)), default=0
    )


def tests(job: Job) -> tuple[str, str]:
    """Build the batch's test and the job's own; empty where a start time is enough."""
    of_the_batch, own = conditions.tests(job)
    return (
        of_the_batch if needs_wait_job(job.batch_wait_for) else "",
        own if needs_wait_job(job.spec.wait_for) else "",
    )


def script(test: str) -> str:
    """Build a wait job. Its first command ends sbatch's directives before any user's text."""
    loop = whole_file("wait_job.sh", __file__)
    return f"#!/bin/sh\nset -u\nholds() {{ {test}; }}\n{conditions.MATCHES}{loop}"


def options(stated: Options) -> Options:
    billing = {name: stated[name] for name in _BILLING if name in stated}
    return {"job-name": "jobterm-wait", "time": "30", "mem": "100M", "requeue": True, **billing}


def place(stated: Options) -> Options:
    """Put it beside the job that waits, where a site takes a job with no GPU there."""
    return {name: stated[name] for name in _PLACE if name in stated}
