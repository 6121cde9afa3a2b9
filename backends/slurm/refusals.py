"""What Slurm cannot do, said before anything is queued."""

import re

from jobterm.backends.scheduler.conditions import refused_conditions
from jobterm.backends.scheduler.keys import KeySupport
from jobterm.backends.slurm.options import LONGEST_WARNING, passed_through
from jobterm.core.graph import stops_without_waiting
from jobterm.core.job import Job

KEYS = KeySupport(
    takes={
        *("gpus", "gpu_type", "cpus", "memory", "time", "warn", "nodes"),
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
_OPTIONS = {
    **dict.fromkeys(("clusters", "cluster"), "use that cluster's login node as the remote"),
    **dict.fromkeys(("parsable", "quiet", "help", "usage", "version"), "remove it"),
    "wrap": "use `command`",
    "wait": "use --wait",
    "hold": "use --hold",
    "test-only": "use --dry-run",
    "kill-on-invalid-dep": "remove it",
}
_COMMAND_OPTIONS = {
    "array": "use `sweep`",
    "output": "use `log`",
    "error": "use `log`",
    "chdir": "use `cwd`",
}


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
    if spec.slurm and (options := _options(job)):
        found["slurm"] = " ".join(options)
    return found


def _options(job: Job) -> list[str]:
    spec, options = job.spec, passed_through(job)
    reserved = dict(_OPTIONS) if spec.script else _OPTIONS | _COMMAND_OPTIONS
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
