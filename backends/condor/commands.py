"""Job keys as submit commands, and those that HTCondor cannot take."""

import re
from collections.abc import Mapping

from jobterm.backends.condor import events
from jobterm.backends.condor.layout import BATCH, OPEN, PART, digest
from jobterm.backends.condor.syntax import can_carry, literal
from jobterm.backends.scheduler.conditions import refused_conditions
from jobterm.backends.scheduler.keys import KeySupport
from jobterm.backends.scheduler.layout import batch_folder, batch_key
from jobterm.core.job import Job
from jobterm.core.resolve import filled

Commands = dict[str, str]
LOCK_WEIGHT = "2308032"  # HTCondor's own CONCURRENCY_LIMIT_DEFAULT
KEYS = KeySupport(
    takes={
        *("gpus", "gpu_type", "gpu_memory", "cpus", "memory", "time", "warn", "nodes"),
        *("lock", "max_parallel", "wait_for", "pass_env", "script"),
    },
    updates={"name", "gpus", "cpus", "memory", "condor"},
    with_script={"command", "cwd", "env", "log", "retries", "resume_args", "resume_env"},
    advice={
        "gpu_ids": "HTCondor chooses the GPUs: use `gpus` for how many, and `gpu_type` for which "
        "kind",
        "hosts": "HTCondor chooses the machine: name it with `condor = { requirements = ... }`",
    },
    script_advice={
        "setup": "put those lines in its executable",
        "container": "set `container_image` in the file",
        "creates": "test for the file in its executable",
        "warn": "run the program as a `command`",
        "auto_resume": "use `checkpoint_exit_code` in the file, or run the program as a `command`",
        "checkpoint": "look for the checkpoint in its executable, or run it as a `command`",
    },
)
_NODES = (
    "`nodes` does not work on HTCondor. Such a job waits for ever in a pool with no dedicated "
    "scheduler: use one node, or launch your own parallel-universe submit file."
)
_RESERVED = {
    "queue": "use `sweep`",
    "hold": "use --hold",
    "My.Requirements": "use `requirements`",
    **dict.fromkeys(("dagman_log", "submit_event_user_notes"), "jobterm follows its jobs by it"),
}
_FOR_SCRIPTS_ONLY = {
    **dict.fromkeys(("executable", "arguments", "transfer_executable", "shell"), "use `command`"),
    **dict.fromkeys(("output", "error", "stream_output", "stream_error"), "use `log`"),
    **dict.fromkeys(("initialdir", "initial_dir", "iwd"), "use `cwd`"),
    **dict.fromkeys(("max_retries", "retry_until", "success_exit_code"), "use `retries`"),
    **dict.fromkeys(("max_materialize", "max_idle"), "use `max_parallel`"),
    **dict.fromkeys(("transfer_output_files", "transfer_output_remaps"), "use `outputs`"),
    **dict.fromkeys(("output_destination", "preserve_relative_paths"), "use `outputs`"),
    "on_exit_remove": "use `retries`",
    "input": "redirect it in `command`",
    "checkpoint_exit_code": "use `time` with `auto_resume`",
}
_FOR_NODES = {"command", "cpus", "memory", "gpus", "gpu_type", "gpu_memory", "env", "log"}
_FOR_NODES |= {"retries", "resume_args", "resume_env", "lock"}
_UNIVERSES = ("vanilla", "container", "docker", "local")


def is_dag(job: Job) -> bool:
    return job.spec.script.lower().endswith(".dag")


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


def refusals(job: Job) -> dict[str, str]:
    """Say, by key, which values HTCondor cannot take."""
    spec, found = job.spec, {}
    if (spec.nodes or 1) > 1:
        found["nodes"] = _NODES
    for key in _FOR_NODES.intersection(spec.given()) if is_dag(job) else ():
        what = "Arguments" if key == "command" else f"`{key}`"
        found[key] = f"{what} would not reach a DAG's nodes: use their submit files, or VARS."
    if conditions := refused_conditions(job, "HTCondor"):
        found["wait_for"] = " ".join(conditions)
    if spec.condor and (commands := _refused_commands(job)):
        found["condor"] = " ".join(commands)
    return found


def _refused_commands(job: Job) -> list[str]:
    given = passed_through(job)
    reserved = dict(_RESERVED) if job.spec.script else _RESERVED | _FOR_SCRIPTS_ONLY
    reserved |= dict.fromkeys(resources(job), "a job key sets it too, so remove one of them")
    found = [
        f"`{name}` cannot be set in `condor`: {reserved[name]}."
        for name in given
        if name in reserved
    ]
    found += [
        f"`{name}` in `condor` holds a line break or ends in a backslash: write it on one line."
        for name, value in given.items()
        if not can_carry(value) or value.rstrip().endswith("\\")
    ]
    if job.spec.script:
        return found
    if given.get("universe", "vanilla").lower() not in _UNIVERSES:
        found.append(f"A `command` runs in one of these universes: {', '.join(_UNIVERSES)}.")
    if given.get("when_to_transfer_output", "ON_EXIT").upper() != "ON_EXIT":
        found.append("`when_to_transfer_output` in `condor` can only be ON_EXIT for a `command`.")
    return found
