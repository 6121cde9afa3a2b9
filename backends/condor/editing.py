"""Changing a job that waits in HTCondor's queue."""

from collections.abc import Mapping, Sequence

from jobterm.backends.base import Control
from jobterm.backends.condor import ads, commands
from jobterm.backends.condor.ads import Ad
from jobterm.backends.condor.layout import TIME, is_transferred
from jobterm.backends.condor.syntax import id_parts, label
from jobterm.backends.scheduler.obstacles import KEPT_BY_JOBTERM, cannot_edit
from jobterm.core.errors import BadInput
from jobterm.core.job import Job
from jobterm.core.units import parse_size

_IN_THE_AD = {"name", "cpus", "memory", "gpus", "condor"}
_IN_THE_GATE = {"after", "wait_for", "max_parallel"}
_FIXED = {"lock", "pass_env", "script", "gpu_type", "gpu_memory"}
_IN_THE_TRANSFER = {"cwd", "inputs", "outputs", "creates", "log"}
_UNITS = {"request_memory": 1, "request_disk": 1024}  # the attribute's, in one MiB


def changes_order(changed: Sequence[str]) -> bool:
    return not _IN_THE_GATE.isdisjoint(changed)


def obstacle(job: Job, ad: Ad, wanted: Control) -> str:
    keys = set(wanted.changed)
    if job.id and not job.spec.script:
        unchangeable = keys & (_FIXED | (_IN_THE_TRANSFER if is_transferred(job) else set()))
    else:
        unchangeable = keys - _IN_THE_AD - (_IN_THE_GATE | KEPT_BY_JOBTERM if job.id else set())
        unchangeable -= {"time"} if TIME.lower() in ad and job.spec.time else set()
    fixed = job.attempt.handle.get("fixed", commands.fixed_part({}))
    if "condor" in keys and fixed != commands.fixed_part(commands.passed_through(job)):
        unchangeable.add("condor")
    with_condor = {peer.id for peer in wanted.peers if peer.attempt.scheduler_id}
    if "after" in keys and not with_condor.issuperset(job.after_ids):
        unchangeable.add("after")  # the gate can wait only for jobs that HTCondor has
    return cannot_edit(job, keys, unchangeable, "HTCondor")


def attributes(job: Job, changed: Sequence[str]) -> dict[str, str]:
    spec, found = job.spec, {}
    if "condor" in changed:
        for command, value in commands.passed_through(job).items():
            if name := commands.attribute_of(command):
                found[name] = _in_units(command, value)
    if "name" in changed:
        found["JobDescription"] = label(job.label)
    if "cpus" in changed:
        found["RequestCpus"] = str(spec.cpus or 1)
    if "memory" in changed and spec.memory:
        found["RequestMemory"] = str(spec.memory)
    if "gpus" in changed:
        found["RequestGPUs"] = str(spec.gpu_count)
    if "time" in changed and spec.script and spec.time:
        found[TIME] = f"{spec.time:.0f}"
    return found


def _in_units(command: str, value: str) -> str:
    """A plain number or an expression stays as it is."""
    try:
        return str(parse_size(value) * _UNITS[command]) if command in _UNITS else value
    except BadInput:
        return value


def priorities(ordered: Sequence[str], queue: Mapping[str, Ad]) -> dict[str, int]:
    """The fewest raises that give this order. A higher priority goes first, then a lower id."""
    raised: dict[str, int] = {}
    behind: tuple[int, tuple[int, int]] | None = None
    for key in reversed(ordered):
        priority = ads.number(queue[key], "jobprio")
        if behind:
            needed = behind[0] + (id_parts(key) > behind[1])
            if priority < needed:
                priority = raised[key] = needed
        behind = priority, id_parts(key)
    return raised
