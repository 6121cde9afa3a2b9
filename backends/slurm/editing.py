"""Changing a job that waits in Slurm's queue."""

import math
import os
import zlib
from collections.abc import Mapping, Sequence
from shlex import join, quote

from jobterm.backends.scheduler.obstacles import KEPT_BY_JOBTERM, cannot_edit
from jobterm.backends.slurm import fields, options
from jobterm.backends.slurm.commands import Command, run_commands
from jobterm.backends.slurm.jobfiles import job_script
from jobterm.backends.slurm.layout import is_wrapped, script_path
from jobterm.backends.slurm.records import Record
from jobterm.backends.transport.base import Transport
from jobterm.backends.transport.files import pack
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
_IN_SLURM = {"name", "gpus", "gpu_type", "cpus", "memory", "time", "max_parallel", "slurm"}
_FIXED = {"lock", "wait_for", "warn", "after", "pass_env", "script"}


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


def obstacle(job: Job, record: Record, changed: Sequence[str]) -> str:
    unchangeable = {key for key in changed if key in _FIXED}
    if not is_wrapped(job):
        unchangeable = set(changed) - _IN_SLURM - (KEPT_BY_JOBTERM if job.id else set())
    elif "time" in changed and job.attempt.handle.get("warner") != option_facts(job).get("warner"):
        unchangeable.add("time")  # scontrol cannot add or remove `--signal`
    if record.gres_per_job:  # scontrol sets only GPUs for each node, which would come on top
        unchangeable |= {"gpus", "gpu_type"} & set(changed)
    if "slurm" in changed and _loses_options(job):
        unchangeable.add("slurm")
    return cannot_edit(job, changed, unchangeable, "Slurm")


def _loses_options(job: Job) -> bool:
    had, has = job.attempt.handle, option_facts(job)
    kept = set(had.get("updatable", "").split()) <= set(has.get("updatable", "").split())
    return not kept or had.get("fixed") != has.get("fixed")


def edit(
    transport: Transport, jobs: Sequence[Job], records: Mapping[str, Record], changed: Sequence[str]
) -> dict[str, str]:
    """Each new run script is sent beside the old one, and replaces it if Slurm agrees."""
    commands = [_edit_command(job, records[job.ref], changed) for job in jobs]
    scripts = {
        _staged(job): os.fsencode(job_script(job, job.attempt.handle["part"]))
        for job in jobs
        if is_wrapped(job)
    }
    if not scripts:
        return run_commands(transport, commands)
    top = os.path.commonpath([os.path.dirname(path) for path in scripts])
    unpack = Command(f"tar -xzf - -C {quote(top)}", jobs, vital=True)
    archive = pack({os.path.relpath(path, top): text for path, text in scripts.items()})
    return run_commands(transport, [unpack, *commands], archive)


def _staged(job: Job) -> str:
    return f"{script_path(job)}.new"


def _edit_command(job: Job, record: Record, changed: Sequence[str]) -> Command:
    key = job.attempt.scheduler_id
    steps = []
    if settings := _settings(job, record, set(changed)):
        steps.append(join(["update", f"JobId={key}", *settings]))
    if "max_parallel" in changed and "_" in key and not job.spec.lock:
        throttle = f"ArrayTaskThrottle={job.spec.max_parallel or 0}"
        steps.append(
            f"{{ scontrol update JobId={fields.base_of(key)} {throttle} >/dev/null 2>&1 || :; }}"
        )
    if is_wrapped(job):
        steps.append(f"mv -f {quote(_staged(job))} {quote(script_path(job))}")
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
    """Only our own script can take more nodes: a user's has its task count in its environment."""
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
