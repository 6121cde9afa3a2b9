"""Job keys as sbatch options, and those that Slurm cannot take.

Options go on the command line: no value becomes an #SBATCH line.
"""

import math
import os
import re
import zlib
from collections.abc import Mapping

from jobterm.backends.scheduler.conditions import refused_conditions
from jobterm.backends.scheduler.keys import KeySupport
from jobterm.backends.slurm import fields
from jobterm.backends.slurm.directives import long_name
from jobterm.core.files.keys import placeholders_in
from jobterm.core.graph import stops_without_waiting
from jobterm.core.job import Job
from jobterm.core.resolve import filled
from jobterm.core.spec import Spec
from jobterm.core.text import short_line

Options = dict[str, str | bool]
# With `auto_resume`, a job requeues itself this many seconds before Slurm would end it.
REQUEUE_MARGIN = 20
LONGEST_WARNING = 65535 - REQUEUE_MARGIN
# Slurm warns up to a minute early, and only once. A warning that is due sooner than this after the
# start could come before there is a command to hear it.
_TIME_TO_START = 120 + REQUEUE_MARGIN
MEMORY_OPTIONS = ("mem", "mem-per-cpu", "mem-per-gpu")
GPU_OPTIONS = ("gpus", "gpus-per-node", "gpus-per-task", "gpus-per-socket", "tres-per-task")
_LAUNCHERS = ("srun", "mpirun", "mpiexec", "ibrun")
_LAUNCHER_IN_CODE = (
    r"(?m)(?:^|[;&|({]|\b(?:do|then|else)\s)\s*(?:(?:exec|env|time|\w+=\S*)\s+)*"
    rf"(?:[\w./-]*/)?({'|'.join(_LAUNCHERS)})\s"
)
# sbatch options that scontrol can change, by its name for them.
UPDATABLE = {
    "partition": "Partition",
    "qos": "QOS",
    "account": "Account",
    "constraint": "Features",
    "nodelist": "ReqNodeList",
    "exclude": "ExcNodeList",
    "reservation": "ReservationName",
    "nice": "Nice",
    "begin": "StartTime",
    "deadline": "Deadline",
    "licenses": "Licenses",
    "mail-type": "MailType",
    "mail-user": "MailUser",
    "time-min": "TimeMin",
}
KEYS = KeySupport(
    takes={
        *("gpus", "gpu_type", "cpus", "memory", "time", "warn", "nodes", "tasks"),
        *("lock", "max_parallel", "wait_for", "pass_env", "script"),
    },
    updates={
        "name",
        "gpus",
        "gpu_type",
        "cpus",
        "memory",
        "time",
        "nodes",
        "max_parallel",
        "slurm",
    },
    with_script={"command", "cwd", "env", "log", "resume_args", "resume_env"},
    advice={
        "gpu_ids": "Slurm chooses the GPUs: use `gpus` for how many, and `gpu_type` for which kind",
        "gpu_memory": "Slurm hands out whole GPUs: use `gpus = 1`, or "
        '`slurm = { gres = "shard:1" }` where the site shares them',
        "hosts": "Slurm chooses the nodes: use `nodes`, and `slurm = { nodelist = ... }` to name "
        "them",
    },
    script_advice={
        "setup": "put those lines in the script",
        "container": "start the container in the script",
        "creates": "test for the file in the script",
        "retries": "requeue from the script, or run it as a `command`",
        "auto_resume": "requeue from the script, or run it as a `command`",
        "checkpoint": "look for the checkpoint in the script, or run it as a `command`",
    },
)
_RESERVED = {
    **dict.fromkeys(("clusters", "cluster"), "set `cluster` for the remote, in the config"),
    **dict.fromkeys(("parsable", "quiet", "help", "usage", "version"), "remove it"),
    "wrap": "use `command`",
    "wait": "use --wait",
    "hold": "use --hold",
    "test-only": "use --dry-run",
    "kill-on-invalid-dep": "remove it",
}
_FOR_SCRIPTS_ONLY = {
    "array": "use `sweep`",
    "output": "use `log`",
    "error": "use `log`",
    "chdir": "use `cwd`",
}


def passed_through(job: Job) -> Options:
    return {
        long_name(name): filled(job, value) if isinstance(value, str) else value
        for name, value in job.spec.slurm.items()
        if value is not False
    }


def command_options(job: Job) -> Options:
    """List the options of a job that runs jobterm's own script. What `slurm` sets wins."""
    spec, extra = job.spec, passed_through(job)
    options: Options = {"nodes": str(spec.node_count), "export": "ALL", "open-mode": "append"}
    if not _task_options(extra):
        options["ntasks-per-node"] = str(spec.tasks or 1)
    if spec.cpus and "cpus-per-gpu" not in extra:
        options["cpus-per-task"] = str(spec.cpus // (spec.tasks or 1))
    if spec.memory and not extra.keys() & MEMORY_OPTIONS:
        options["mem"] = f"{spec.memory}M"
    if spec.time:
        options["time"] = str(minutes(spec))
        if minutes(spec) > math.ceil(spec.time / 60) and "time" not in extra:
            options["time-min"] = str(math.ceil(spec.time / 60))  # all that a partition may allow
    if spec.warn and not keeps_own_time(spec):
        before = math.ceil(spec.warn.before) + (REQUEUE_MARGIN if spec.auto_resume else 0)
        options["signal"] = f"B:{spec.warn.signal}@{before}"
    if spec.retries or spec.auto_resume:
        options["requeue"] = True
    if spec.gpu_count and not asks_for_gpus(extra):
        extra["gres"] = with_gpus(str(extra.get("gres", "")), job)
    return options | extra


def _task_options(options: Options) -> list[str]:
    return [name for name in options if name.startswith("ntasks")]


def counts_tasks(job: Job) -> bool:
    """Tell whether the user asked for a number of tasks, rather than jobterm for one on a node."""
    return bool(job.spec.tasks or _task_options(passed_through(job)))


def own_launcher(spec: Spec) -> str:
    """Name the program with which a command starts its own tasks, if it has one."""
    if isinstance(spec.command, str):
        found = re.search(_LAUNCHER_IN_CODE, re.sub(r"(?m)(^|\s)#.*", "", spec.command))
        return found[1] if found else ""
    words = (word for word in spec.command if "=" not in word and word not in ("env", "time"))
    program = os.path.basename(next(words, ""))
    return program if program in _LAUNCHERS else ""


def keeps_own_time(spec: Spec) -> bool:
    """Tell whether the run script enforces `time` and `warn`, as Slurm is too coarse for them."""
    if not spec.time or spec.script:
        return False
    warns_early = spec.warn is not None and spec.time - spec.warn.before < _TIME_TO_START
    return warns_early or spec.time % 60 != 0


def minutes(spec: Spec) -> int:
    slack = 2 * REQUEUE_MARGIN if keeps_own_time(spec) else 0
    return math.ceil(((spec.time or 0) + slack) / 60)


def asks_for_gpus(options: Mapping[str, str | bool]) -> bool:
    return bool(options.keys() & GPU_OPTIONS or fields.gpus(str(options.get("gres", ""))))


def with_gpus(gres: str, job: Job) -> str:
    """Replace the GPUs of a GRES list by the job's. A type or count that is not set stays."""
    had = fields.gpus(gres)
    kind = filled(job, job.spec.gpu_type) or next(iter(had), "")
    count = job.spec.gpu_count if job.spec.gpus is not None else sum(had.values()) or 1
    items = [item for item in gres.split(",") if item and item.partition(":")[0] != "gpu"]
    gpus = [":".join(filter(None, ("gpu", kind, str(count))))] if count else []
    return ",".join(gpus + items) or "none"


def lock_name(job: Job) -> str:
    """Name a job after its lock: Slurm runs one `singleton` job of a name at a time."""
    return short_line(f"lock:{filled(job, job.spec.lock)}")


def option_facts(job: Job) -> dict[str, str]:
    """What a handle keeps of the options, to tell later whether an edit can be carried out."""
    given = passed_through(job)
    fixed = sorted((name, value) for name, value in given.items() if name not in UPDATABLE)
    facts = {
        "fixed": f"{zlib.crc32(ascii(fixed).encode()):x}" if fixed else "",
        "updatable": " ".join(sorted(given.keys() & UPDATABLE)),
        "warner": "script" if job.spec.warn and keeps_own_time(job.spec) else "",
    }
    return {name: value for name, value in facts.items() if value}


def as_arguments(options: Mapping[str, str | bool]) -> list[str]:
    return [
        f"--{name}" if value is True else f"--{name}={value}" for name, value in options.items()
    ]


def refusals(job: Job) -> dict[str, str]:
    """Say, by key, which values Slurm cannot take."""
    spec, found = job.spec, {}
    if spec.warn and spec.warn.before > LONGEST_WARNING:
        found["warn"] = "Slurm warns at most 18 hours ahead: shorten `before` in `warn`."
    if stops_without_waiting(job):
        found["on_failure"] = (
            'Slurm cannot stop steps that run side by side, so `on_failure = "stop"` needs '
            '`order = "sequence"`. With "any", name what each step needs in `after`.'
        )
    if conditions := refused_conditions(job, "Slurm"):
        found["wait_for"] = " ".join(conditions)
    if spec.slurm and (options := _refused_options(job)):
        found["slurm"] = " ".join(options)
    return found if spec.script else _refused_tasks(job) | found


def _refused_tasks(job: Job) -> dict[str, str]:
    """Refuse what would hang, or leave allocated tasks unused."""
    spec, extra = job.spec, passed_through(job)
    stated, nodes = _task_options(extra), spec.nodes or 1
    if spec.tasks:
        why = ""
        if stated:
            why = f"`tasks` and `{stated[0]}` in `slurm` both count tasks: keep one."
        elif (spec.cpus or 0) % spec.tasks:
            why = f"`tasks` share the `cpus` of a node: give a multiple of {spec.tasks}."
        elif spec.container:
            why = "`tasks` cannot start a `container`: begin the command with apptainer exec IMAGE."
        elif nodes > 1 and "node_rank" in placeholders_in([spec.command, spec.env]):
            why = "`tasks` start together, with no {node_rank}: use $SLURM_NODEID or $SLURM_PROCID."
        return {"tasks": why} if why else {}
    # A command that looks at its rank, or overlaps, knows that it is one of several copies.
    if nodes == 1 or re.search(r"(?i)node_rank|--overlap", repr(spec.command)):
        return {}
    each = fields.whole(str(extra.get("ntasks-per-node", "")))
    each = each or math.ceil(fields.whole(str(extra.get("ntasks", ""))) / nodes)
    if launcher := own_launcher(spec):
        problem = (
            f"`nodes` starts a copy of the command on each node, and each would run {launcher}"
        )
    elif each > 1:
        problem = f"`{stated[0]}` in `slurm` allocates {each} tasks on a node, and one would start"
    else:
        return {}
    instead = f" in place of `{stated[0]}`" if stated else ""
    return {"nodes": f"{problem}: give --tasks {each or 1} (tasks on each node){instead}."}


def _refused_options(job: Job) -> list[str]:
    spec, options = job.spec, passed_through(job)
    reserved = dict(_RESERVED) if spec.script else _RESERVED | _FOR_SCRIPTS_ONLY
    if spec.lock:
        reserved["job-name"] = "`lock` uses the job's name, so remove one of them"
    if spec.retries or spec.auto_resume:
        reserved["no-requeue"] = "`retries` and `auto_resume` requeue, so remove one of them"
    found = []
    for name, value in options.items():
        if not re.fullmatch(r"[a-z][a-z0-9-]+", name):
            found.append(f"{name!r} in `slurm` is not the name of an sbatch option.")
        elif name in reserved:
            found.append(f"`{name}` cannot be set in `slurm`: {reserved[name]}.")
        elif "\0" in str(value):
            found.append(f"`{name}` in `slurm` holds a NUL character: remove it.")
    return found
