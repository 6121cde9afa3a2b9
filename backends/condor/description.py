"""The submit description that runs jobterm's own script for some jobs of one step."""

import os
from collections.abc import Sequence

from jobterm.backends.condor import commands, transfer
from jobterm.backends.condor.cargo import Cargo
from jobterm.backends.condor.commands import Commands
from jobterm.backends.condor.layout import START, start_scripts
from jobterm.backends.condor.syntax import label, literal
from jobterm.core.job import Job
from jobterm.core.resolve import work_dir

AGAIN = 85  # what `sh/start.sh` exits with to be queued again
_GRACE = "30"  # seconds from the signal that stops a job to SIGKILL


def job_commands(job: Job, part: str, cargo: Cargo | None, lock_weight: str) -> Commands:
    given = commands.passed_through(job)
    found = {
        "executable": "/bin/sh",
        "transfer_executable": "false",
        "arguments": f"{start_scripts().name(START)} $(token)",
        "My.JobBatchName": label(job.batch or job.name),
        "My.JobDescription": label(job.label),
        "should_transfer_files": "NO",
        "output": "out/$(token)",
        "error": "out/$(token)",
        "on_exit_remove": f"ExitBySignal =?= true || ExitCode =!= {AGAIN}",
        "job_max_vacate_time": _GRACE,
        **given,
        **commands.resources(job),
        "requirements": commands.guarded(given.get("requirements", "")),
    }
    if "log" in given:
        found["log"] = os.path.join(literal(work_dir(job, persistent=True)), given["log"])
    if job.spec.lock:
        limits = (given.get("concurrency_limits"), commands.lock(job, lock_weight))
        found["concurrency_limits"] = ",".join(filter(None, limits))
    return found | transfer.transfer_commands(job, part, cargo) if cargo else found


def description(tokens: Sequence[str], each: Sequence[Commands]) -> str:
    """One `queue` statement. A value that differs between the jobs is looked up by token."""
    lines = []
    for number, (name, value) in enumerate(each[0].items()):
        if any(other[name] != value for other in each):
            lines += [
                f"value{number}_{token} = {other[name]}"
                for token, other in zip(tokens, each, strict=True)
            ]
            value = f"$(value{number}_$(token))"
        lines.append(f"{name} = {value}")
    return "\n".join([*lines, "queue token from (", *tokens, ")", ""])
