"""`wait_for` on a cluster: a start time, or a small job that ends once a condition holds."""

from collections.abc import Sequence
from shlex import quote

from jobterm.backends.slurm.layout import shell_code
from jobterm.backends.slurm.options import Options
from jobterm.backends.slurm.records import Record
from jobterm.core.job import Job
from jobterm.core.resolve import filled, lasting_path
from jobterm.core.spec import Condition

PREFIX = "gate-"
_INHERITED = ("account", "partition", "qos", "reservation", "wckey")


def is_gate(record: Record) -> bool:
    return record.mark.startswith(PREFIX)


def needs_gate(conditions: Sequence[Condition]) -> bool:
    return any(each.file or each.log for each in conditions)


def begin_time(job: Job) -> float:
    """The batch's conditions and the job's own must both hold; any one of each is enough."""
    lists = (job.batch_wait_for, job.spec.wait_for)
    return max(
        (min(c.at for c in each) for each in lists if each and not needs_gate(each)), default=0
    )


def tests(job: Job) -> tuple[str, str]:
    """The batch's and the job's own. The batch's paths start from the queue file's folder."""
    from_the_top = job._replace(spec=job.spec._replace(cwd="")) if job.batch_wait_for else job
    return _any_of(from_the_top, job.batch_wait_for), _any_of(job, job.spec.wait_for)


def _any_of(job: Job, conditions: Sequence[Condition]) -> str:
    """A shell test that succeeds when any condition holds."""
    return " || ".join(_test(job, each) for each in conditions) if needs_gate(conditions) else ""


def _test(job: Job, condition: Condition) -> str:
    if condition.file:
        return f"[ -e {quote(lasting_path(job, condition.file))} ]"
    if not condition.log:
        return f'[ "$(date +%s)" -ge {condition.at:.0f} ]'
    log = quote(lasting_path(job, condition.log))
    found = f"matches {quote(filled(job, condition.matches))} {log}"
    return f"[ ! -e {log} ] || {found}" if condition.if_missing == "start" else found


def gate_script(test: str) -> str:
    """sbatch reads directives up to the first command, which comes before any user's text."""
    return f"#!/bin/sh\nset -u\nholds() {{ {test}; }}\n{shell_code('gate')}"


def gate_options(options: Options) -> Options:
    inherited = {name: options[name] for name in _INHERITED if name in options}
    return {"job-name": "jobterm-wait", "time": "30", "mem": "100M", "requeue": True, **inherited}


def describe(job: Job) -> str:
    conditions = [each for each in (*job.batch_wait_for, *job.spec.wait_for) if not each.at]
    return "waiting for " + " or ".join(
        filled(job, each.file or f"'{each.matches}' in {each.log}") for each in conditions
    )
