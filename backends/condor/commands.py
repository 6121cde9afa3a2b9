"""From job keys to submit commands."""

import re
from collections.abc import Mapping

from jobterm.backends.condor import events
from jobterm.backends.condor.layout import BATCH, OPEN, PART, digest
from jobterm.backends.condor.syntax import literal
from jobterm.backends.scheduler.layout import batch_folder, batch_key
from jobterm.core.job import Job
from jobterm.core.resolve import filled

Commands = dict[str, str]
LOCK_WEIGHT = "2308032"  # HTCondor's own CONCURRENCY_LIMIT_DEFAULT


def passed_through(job: Job) -> Commands:
    """The `condor` table. HTCondor ignores the case of a command, and keeps an attribute's."""
    return {
        _name(name): str(value).lower() if isinstance(value, bool) else filled(job, value)
        for name, value in job.spec.condor.items()
    }


def _name(written: str) -> str:
    attribute = re.fullmatch(r"(?i)(?:\+|my\.)(.*)", written)
    return f"My.{attribute[1]}" if attribute else written.lower()


def resources(job: Job) -> Commands:
    spec, commands = job.spec, {}
    if spec.cpus:
        commands["request_cpus"] = str(spec.cpus)
    if spec.memory:
        commands["request_memory"] = f"{spec.memory}M"
    if spec.gpu_count or (spec.script and spec.gpus == 0):
        commands["request_gpus"] = str(spec.gpu_count)
    wanted = [f'regexp("{_pattern(spec.gpu_type)}", DeviceName, "i")'] if spec.gpu_type else []
    wanted += [f"GlobalMemoryMb >= {spec.gpu_memory}"] if spec.gpu_memory else []
    return commands | {"require_gpus": " && ".join(wanted)} if wanted else commands


def _pattern(gpu_type: str) -> str:
    """`rtx-4090` finds "NVIDIA GeForce RTX 4090"."""
    return ".?".join(re.findall(r"[A-Za-z0-9]+", gpu_type))


def lock(job: Job, weight: str) -> str:
    """A limit that nobody has defined holds `weight` units, and the job takes them all."""
    return f"jobterm_{digest(job.place.home, job.spec.lock)}:{weight}"


def marks(job: Job, part: str, *, closed: bool) -> Commands:
    """The second event log is the one that DAGMan would use, so a job keeps its own `log`."""
    return {
        "dagman_log": literal(f"{batch_folder(job)}/events"),
        "My.DAGManNodesMask": f'"{events.MASK}"',
        "submit_event_user_notes": part,  # newer schedds drop `submit_event_notes`
        f"My.{BATCH}": f'"{batch_key(job)}"',
        f"My.{PART}": f'"{part}"',
        f"My.{OPEN}": "false" if closed else "true",
    }


def guarded(requirements: str) -> str:
    gate = f"(MY.{OPEN} =?= true)"
    return f"({requirements}) && {gate}" if requirements else gate


def fixed_part(commands: Mapping[str, str]) -> str:
    """Tells later whether an edit of the `condor` table is one that the queue can take."""
    fixed = sorted(f"{name}={value}" for name, value in commands.items() if not attribute_of(name))
    return digest(*fixed)


def attribute_of(command: str) -> str:
    """The attribute that a command sets, where it sets just one and to its own value."""
    simple = {"request_cpus": "RequestCpus", "request_memory": "RequestMemory"}
    simple |= {"request_gpus": "RequestGPUs", "request_disk": "RequestDisk", "priority": "JobPrio"}
    return command[3:] if command.startswith("My.") else simple.get(command, "")
