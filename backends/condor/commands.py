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
    """Fill in the `condor` table. HTCondor ignores a command's case, and keeps an attribute's."""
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
    """Make a pattern by which `rtx-4090` finds "NVIDIA GeForce RTX 4090"."""
    return ".?".join(re.findall(r"[A-Za-z0-9]+", gpu_type))


def lock(job: Job, weight: str) -> str:
    """Spell a lock as a concurrency limit. An undefined one has `weight` units: take them all."""
    return f"jobterm_{digest(job.place.home, job.spec.lock)}:{weight}"


def marks(job: Job, part: str, *, closed: bool) -> Commands:
    """Mark a job as a part's. Its events go to DAGMan's kind of log, so it keeps its own `log`."""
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
    """Digest the commands that the queue cannot change, to tell later if an edit touches them."""
    fixed = sorted(f"{name}={value}" for name, value in commands.items() if not attribute_of(name))
    return digest(*fixed)


def attribute_of(command: str) -> str:
    """Name the attribute that a command sets, where it sets just one and to its own value."""
    simple = {"request_cpus": "RequestCpus", "request_memory": "RequestMemory"}
    simple |= {"request_gpus": "RequestGPUs", "request_disk": "RequestDisk", "priority": "JobPrio"}
    return command[3:] if command.startswith("My.") else simple.get(command, "")
