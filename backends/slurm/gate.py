"""`wait_for` on a cluster: a start time, or a small job that ends once a condition holds."""

from collections.abc import Sequence

from jobterm.backends.scheduler import conditions
from jobterm.backends.slurm.layout import shell_code
from jobterm.backends.slurm.options import Options
from jobterm.backends.slurm.records import Record
from jobterm.core.job import Job
from jobterm.core.spec import Condition

PREFIX = "gate-"
_BILLING = ("account", "wckey")
_PLACE = ("partition", "qos", "reservation", "constraint")


def is_gate(record: Record) -> bool:
    return record.mark.startswith(PREFIX)


def needs_gate(wait_for: Sequence[Condition]) -> bool:
    return any(each.file or each.log for each in wait_for)


def begin_time(job: Job) -> float:
    """The batch's conditions and the job's own must both hold; any one of each is enough."""
    lists = (job.batch_wait_for, job.spec.wait_for)
    return max(
        (min(c.at for c in each) for each in lists if each and not needs_gate(each)), default=0
    )


def tests(job: Job) -> tuple[str, str]:
    """The batch's and the job's own; empty where a start time is enough."""
    of_the_batch, own = conditions.tests(job)
    return (
        of_the_batch if needs_gate(job.batch_wait_for) else "",
        own if needs_gate(job.spec.wait_for) else "",
    )


def gate_script(test: str) -> str:
    """sbatch reads directives up to the first command, which comes before any user's text."""
    return f"#!/bin/sh\nset -u\nholds() {{ {test}; }}\n{conditions.MATCHES}{shell_code('gate')}"


def gate_options(options: Options) -> Options:
    billing = {name: options[name] for name in _BILLING if name in options}
    return {"job-name": "jobterm-wait", "time": "30", "mem": "100M", "requeue": True, **billing}


def gate_place(options: Options) -> Options:
    """Beside the job that waits, where a site takes a job with no GPU there."""
    return {name: options[name] for name in _PLACE if name in options}
