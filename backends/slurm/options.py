"""Job keys as sbatch options. They go on its command line: no value becomes an #SBATCH line."""

import math
from collections.abc import Mapping

from jobterm.backends.slurm import fields
from jobterm.backends.slurm.directives import long_name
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
    if not any(name.startswith("ntasks") for name in extra):
        options["ntasks-per-node"] = "1"
    if spec.cpus and "cpus-per-gpu" not in extra:
        options["cpus-per-task"] = str(spec.cpus)
    if spec.memory and not extra.keys() & MEMORY_OPTIONS:
        options["mem"] = f"{spec.memory}M"
    if spec.time:
        options["time"] = str(minutes(spec))
    if spec.warn and not keeps_own_time(spec):
        before = math.ceil(spec.warn.before) + (REQUEUE_MARGIN if spec.auto_resume else 0)
        options["signal"] = f"B:{spec.warn.signal}@{before}"
    if spec.retries or spec.auto_resume:
        options["requeue"] = True
    if spec.gpu_count and not asks_for_gpus(extra):
        extra["gres"] = with_gpus(str(extra.get("gres", "")), job)
    return options | extra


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


def as_arguments(options: Mapping[str, str | bool]) -> list[str]:
    return [
        f"--{name}" if value is True else f"--{name}={value}" for name, value in options.items()
    ]
