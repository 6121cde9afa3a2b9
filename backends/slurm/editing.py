"""Changing a job that waits in Slurm's queue."""

import math
import zlib
from collections.abc import Sequence
from shlex import join

from jobterm.backends.scheduler.commands import Command
from jobterm.backends.slurm import fields, options
from jobterm.backends.slurm.layout import is_wrapped
from jobterm.backends.slurm.records import Record
from jobterm.core.job import Job
from jobterm.core.text import short_line

# sbatch options that scontrol can change, by its name for them.
_UPDATABLE = {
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


def option_facts(job: Job) -> dict[str, str]:
    """What a handle keeps of the options, to tell later whether an edit can be carried out."""
    given = options.passed_through(job)
    fixed = sorted((name, value) for name, value in given.items() if name not in _UPDATABLE)
    facts = {
        "fixed": f"{zlib.crc32(ascii(fixed).encode()):x}" if fixed else "",
        "updatable": " ".join(sorted(given.keys() & _UPDATABLE)),
        "warner": "script" if job.spec.warn and options.keeps_own_time(job.spec) else "",
    }
    return {name: value for name, value in facts.items() if value}


def fixed_keys(job: Job, record: Record) -> set[str]:
    """List the keys that scontrol can usually change, but not for this job."""
    had, has, fixed = job.attempt.handle, option_facts(job), set()
    if not is_wrapped(job):  # a user's script has its task count in its environment
        fixed.add("nodes")
    elif had.get("warner") != has.get("warner"):  # scontrol cannot add or remove `--signal`
        fixed.add("time")
    if record.gres_per_job:  # scontrol sets only GPUs for each node, which would come on top
        fixed |= {"gpus", "gpu_type"}
    kept = set(had.get("updatable", "").split()) <= set(has.get("updatable", "").split())
    return fixed if kept and had.get("fixed") == has.get("fixed") else fixed | {"slurm"}


def edit_command(job: Job, record: Record, changed: Sequence[str]) -> Command:
    key, steps = job.attempt.scheduler_id, []
    if settings := _settings(job, record, set(changed)):
        steps.append(join(["update", f"JobId={key}", *settings]))
    if "max_parallel" in changed and "_" in key and not job.spec.lock:
        throttle = f"ArrayTaskThrottle={job.spec.max_parallel or 0}"
        steps.append(
            f"{{ scontrol update JobId={fields.base_of(key)} {throttle} >/dev/null 2>&1 || :; }}"
        )
    return Command(" && ".join(steps) or ":", [job])


def _settings(job: Job, record: Record, changed: set[str]) -> list[str]:
    spec, settings = job.spec, []
    if "name" in changed and not spec.lock:
        settings.append(f"JobName={short_line(job.name)}")
    if "time" in changed:
        settings.append(f"TimeLimit={options.minutes(spec) if spec.time else 'UNLIMITED'}")
    if changed & {"nodes", "cpus"}:
        settings += _layout(job, record, changed)
    if "memory" in changed and spec.memory:
        settings.append(f"MinMemoryNode={spec.memory}")
    if changed & {"gpus", "gpu_type"}:
        settings.append(f"Gres={_gres(job, record)}")
    if changed & {"retries", "auto_resume"}:
        settings.append("Requeue=1")
    if "slurm" in changed:
        given = options.passed_through(job)
        settings += [f"{_UPDATABLE[name]}={given[name]}" for name in given if name in _UPDATABLE]
    return settings


def _layout(job: Job, record: Record, changed: set[str]) -> list[str]:
    """Give the settings that spread the job's CPUs over its nodes and tasks."""
    had = fields.tres(record.tres)
    old_nodes = fields.whole(had.get("node", "")) or 1
    nodes = job.spec.node_count if "nodes" in changed else old_nodes
    tasks = max(1, record.task_count // old_nodes)
    cpus = job.spec.cpus if "cpus" in changed else fields.whole(had.get("cpu", "")) // old_nodes
    each = math.ceil((cpus or 1) / tasks)
    settings = [f"NumNodes={nodes}-{nodes}", f"NumTasks={tasks * nodes}"] * (nodes != old_nodes)
    on_a_node = each * tasks
    return [
        *settings,
        f"CPUsPerTask={each}",
        f"MinCPUsNode={on_a_node}",
        f"NumCPUs={on_a_node * nodes}",
    ]


def _gres(job: Job, record: Record) -> str:
    had = record.gres_per_node.replace("gres/", "").replace("gres:", "")
    if is_wrapped(job):  # its spec is the whole request, so the old type goes
        had = ",".join(item for item in had.split(",") if not item.startswith("gpu"))
        job = job._replace(spec=job.spec._replace(gpus=job.spec.gpu_count))
    gres = options.with_gpus(had, job)
    return "gpu:0" if gres == "none" else gres
