"""The one table of job keys, behind the parser, the flags, the JSON Schema and the docs."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from jobterm.core.errors import BadInput
from jobterm.core.files import kinds
from jobterm.core.files.document import check_known
from jobterm.core.placeholders import names_in

Keys = Mapping[str, Any]  # job keys with their values as written


# Who acts on a job key. From this follows what a scheduler must take, and what can be edited.
Role = Literal[
    "launch",  # it decided where the job's files are, or how many jobs there are: never edited
    "resource",  # what the job holds while it runs
    "backend",  # anything else that its backend must enforce
    "script",  # the run script
    "options",  # the scheduler of that name, which is passed them as they are
    "shorthand",  # nobody: `merged` turns it into an entry of a table of options
    "jobterm",  # jobterm alone, on this machine
]


class Key(NamedTuple):
    kind: kinds.Kind
    flag: str  # what its flag takes; empty for a key that has no flag
    meaning: str
    role: Role = "launch"


class BadValue(BadInput):
    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key}: {problem}")
        self.key, self.problem = key, problem


# fmt: off
JOB_KEYS: Mapping[str, Key] = {
    "name": Key(kinds.WORD, "NAME", role="jobterm",
        meaning="What to call it. Default: from the command."),
    "tags": Key(kinds.TAGS, "TAG", role="jobterm",
        meaning="Words to find it by. `clean` keeps what is tagged keep."),
    "command": Key(kinds.COMMAND, "", role="script",
        meaning="A list is argv. A string runs in bash, or sh without it."),
    "script": Key(kinds.WORD, "", role="launch",
        meaning="An sbatch script or HTCondor submit file, run unchanged."),
    "cwd": Key(kinds.TEXT, "DIR", role="script",
        meaning="Its folder. Default: the queue file's, or the current one."),
    "setup": Key(kinds.LINES, "LINE", role="script",
        meaning="Shell lines to run first. If one fails, so does the job."),
    "env": Key(kinds.VARIABLES, "NAME=VALUE", role="script",
        meaning="Environment variables."),
    "pass_env": Key(kinds.WORDS, "GLOB", role="backend",
        meaning="Variables of this shell to forward to a remote."),
    "log": Key(kinds.TEXT, "FILE", role="script",
        meaning="Where its output goes. Default: the run folder."),
    "watch": Key(kinds.TEXTS, "FILE", role="jobterm",
        meaning="Other logs that the job writes itself."),
    "gpus": Key(kinds.COUNT, "N", role="resource",
        meaning="GPUs on each node. With none asked for, it sees none."),
    "gpu_ids": Key(kinds.GPU_IDS, "IDS", role="resource",
        meaning="Which GPUs, as nvidia-smi numbers them."),
    "gpu_type": Key(kinds.WORD, "TYPE", role="resource",
        meaning="The GPU model, or a part of its name."),
    "gpu_memory": Key(kinds.SIZE, "SIZE", role="resource",
        meaning="Share a GPU: it needs only this much of one."),
    "cpus": Key(kinds.POSITIVE, "N", role="resource",
        meaning="CPUs on each node."),
    "memory": Key(kinds.SIZE, "SIZE", role="resource",
        meaning="Memory on each node, such as 120G."),
    "time": Key(kinds.DURATION, "TIME", role="backend",
        meaning="The limit for each attempt: 90m, 2d or 24:00:00."),
    "warn": Key(kinds.WARN, "SIG@TIME", role="backend",
        meaning="A signal to send some time before the limit."),
    "nodes": Key(kinds.POSITIVE, "N", role="backend",
        meaning="One copy of the command on each of N scheduler nodes."),
    "tasks": Key(kinds.POSITIVE, "N", role="backend",
        meaning="Tasks on each node, started by one srun, MPI style."),
    "hosts": Key(kinds.HOSTS, "A,B", role="launch",
        meaning="One copy of the command on each of these SSH hosts."),
    "sweep": Key(kinds.SWEEP, "NAME=VALUES", role="launch",
        meaning="One job for each point: seed=1..5 or lr=1e-3,3e-4."),
    "sweep_from": Key(kinds.TEXT, "FILE", role="launch",
        meaning="Points from a CSV or TSV file, or a pattern: data/{sample}.fq."),
    "samples": Key(kinds.POSITIVE, "N", role="launch",
        meaning="Draw N points. An axis may be loguniform(1e-5, 1e-2)."),
    "search": Key(kinds.choice("random", "tpe"), "HOW", role="launch",
        meaning="random, or tpe: draw each point from the results so far."),
    "prune": Key(kinds.SWITCH, "BOOL", role="jobterm",
        meaning="Stop the points that fall behind on `goal`."),
    "pack": Key(kinds.PACK, "WORKERS", role="launch",
        meaning="Run the points inside at most this many scheduler jobs."),
    "max_failures": Key(kinds.POSITIVE, "N", role="jobterm",
        meaning="Hold the waiting points once this many have failed."),
    "max_parallel": Key(kinds.POSITIVE, "N", role="backend",
        meaning="How many points of a sweep may run at once."),
    "after": Key(kinds.AFTER, "JOBS", role="backend",
        meaning="Step names or job ids that must be done or skipped first."),
    "after_each": Key(kinds.WORDS, "STEPS", role="launch",
        meaning="Steps to follow point by point, matched on shared axes."),
    "after_ended": Key(kinds.WORDS, "STEPS", role="launch",
        meaning="Steps that must have ended first, no matter how."),
    "wait_for": Key(kinds.CONDITIONS, "KEY=VALUE", role="backend",
        meaning="Conditions; it starts once any one holds."),
    "creates": Key(kinds.TEXT, "PATH", role="script",
        meaning="Its result: skipped if there, failed if never made."),
    "lock": Key(kinds.WORD, "NAME", role="resource",
        meaning="Jobs with one lock never run at once on a machine or cluster."),
    "retries": Key(kinds.COUNT, "N", role="script",
        meaning="Attempts to add after a failure."),
    "auto_resume": Key(kinds.COUNT, "N", role="script",
        meaning="Attempts to add after a timeout, preemption or node failure."),
    "checkpoint": Key(kinds.TEXT, "GLOB", role="script",
        meaning="Its checkpoints. {checkpoint} is the newest match."),
    "resume_args": Key(kinds.TEXTS, "ARG", role="script",
        meaning="Arguments added on later attempts."),
    "resume_env": Key(kinds.VARIABLES, "NAME=VALUE", role="script",
        meaning="Variables added on later attempts."),
    "snapshot": Key(kinds.SWITCH, "BOOL", role="launch",
        meaning="Run in a copy of the project, frozen at launch."),
    "inputs": Key(kinds.WORDS, "PATH", role="launch",
        meaning="Data that is linked into the frozen copy."),
    "outputs": Key(kinds.WORDS, "PATH", role="launch",
        meaning="Folders, files or globs that outlive the frozen copy."),
    "runs_dir": Key(kinds.WORD, "DIR", role="launch",
        meaning="Where run folders go. Default: jobterm's own folder."),
    "remote": Key(kinds.MACHINES, "NAME", role="launch",
        meaning="Where: an SSH host, a [remote.NAME] or [pool.NAME], or a list."),
    "backend": Key(kinds.BACKEND, "NAME", role="launch",
        meaning="How: direct, slurm or condor."),
    "remote_dir": Key(kinds.WORD, "DIR", role="launch",
        meaning="Run in this folder on the remote, and sync nothing."),
    "python_env": Key(kinds.LOCK_FILE, "FILE", role="launch",
        meaning="Build its Python environment from this lock file; true finds it."),
    "container": Key(kinds.CONTAINERS, "IMAGE", role="script",
        meaning="An image to run in, or several by preference."),
    "discard_under": Key(kinds.DURATION, "TIME", role="backend",
        meaning="Drop the run folder if the first attempt is shorter."),
    "notify": Key(kinds.TEXT, "HOOK", role="jobterm",
        meaning="A command or webhook URL, for a failure and the batch's end."),
    "progress": Key(kinds.PROGRESS, "REGEX", role="jobterm",
        meaning="How to read progress from its log."),
    "metrics": Key(kinds.METRICS, "REGEX", role="jobterm",
        meaning="How to read metrics from its log."),
    "metrics_from": Key(kinds.TEXTS, "GLOB", role="jobterm",
        meaning="TensorBoard, CSV or JSON Lines files. Default: those it writes."),
    "goal": Key(kinds.GOAL, "GOAL", role="jobterm",
        meaning="What makes a run best, such as 'min val_loss'. Default: a guess."),
    "fail_if": Key(kinds.FAIL_IF, "FILTER", role="jobterm",
        meaning="Stop it as failed once this holds: loss=nan or val_loss>5."),
    "partition": Key(kinds.TEXT, "NAME", role="shorthand",
        meaning="Slurm's partition."),
    "account": Key(kinds.TEXT, "NAME", role="shorthand",
        meaning="The Slurm account to charge."),
    "qos": Key(kinds.TEXT, "NAME", role="shorthand",
        meaning="Slurm's quality of service."),
    "slurm": Key(kinds.OPTIONS, "OPTION=VALUE", role="options",
        meaning="Options passed to sbatch."),
    "condor": Key(kinds.OPTIONS, "KEY=VALUE", role="options",
        meaning="HTCondor submit commands."),
}
# fmt: on
_MERGED_TABLES = {
    name for name, key in JOB_KEYS.items() if key.kind in (kinds.VARIABLES, kinds.OPTIONS)
}
_RIVALS = {"command": "script", "script": "command", "nodes": "hosts", "hosts": "nodes"}
_OTHER_NAMES = {
    "max_workers": "max_parallel",
    "gpu": "gpus",
    "cmd": "command",
    "run": "command",
    "mem": "memory",
    "timeout": "time",
    "walltime": "time",
    "depends_on": "after",
    "workdir": "cwd",
    "image": "container",
    "ntasks": "tasks",
}
# Keys that stand for the entry of their name in a table of options.
SHORTHANDS = dict.fromkeys(("partition", "account", "qos"), "slurm")
SHORT_FLAGS = {"partition": "-p", "account": "-A"}


def keys_with_role(*roles: Role) -> set[str]:
    return {name for name, key in JOB_KEYS.items() if key.role in roles}


def flag_of(key: str) -> str:
    return "--" + key.replace("_", "-")


def parse_key(key: str, value: Any) -> Any:
    try:
        return JOB_KEYS[key].kind.parse(value)
    except BadInput as error:
        names_cards = key == "gpus" and (isinstance(value, list) or "," in str(value))
        hint = ". It is a count: gpu_ids (--gpu-ids) says which" if names_cards else ""
        raise BadValue(key, f"{error}{hint}") from None


def placeholders_in(value: Any) -> set[str]:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return {name for item in value for name in placeholders_in(item)}
    return names_in(value) if isinstance(value, str) and "{" in value else set()


def check_key(key: str, value: Any) -> None:
    """Refuse an unknown key or a bad value. One with placeholders waits until they are filled."""
    if key in _OTHER_NAMES:
        raise BadInput(f"unknown key '{key}'. Did you mean '{_OTHER_NAMES[key]}'?")
    check_known(key, JOB_KEYS)
    if JOB_KEYS[key].kind.text or key == "sweep" or not placeholders_in(value):
        parse_key(key, value)


def keys_from_flags(flags: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    """Job keys from what was typed for each, on the command line or in the form."""
    keys = {}
    for key, words in flags.items():
        try:
            keys[key] = JOB_KEYS[key].kind.from_flag(words)
            check_key(key, keys[key])
        except BadInput as error:
            problem = error.problem if isinstance(error, BadValue) else error
            raise BadInput(f"{flag_of(key)}: {problem}") from None
    return keys


def merged(*layers: Keys) -> dict[str, Any]:
    """Merge layers of keys, and tables such as `env`. Later ones displace what they contradict."""
    result: dict[str, Any] = {}
    for layer in map(_written_out, layers):
        for displaced in _displaced(result, layer):
            result.pop(displaced, None)
        for key, value in layer.items():
            result[key] = {**result.get(key, {}), **value} if key in _MERGED_TABLES else value
    return result


def _written_out(layer: Keys) -> Keys:
    """Move shorthands into their tables. An empty one turns its option off."""
    keys = {key: value for key, value in layer.items() if key not in SHORTHANDS}
    for key, table in SHORTHANDS.items():
        if key in layer:
            keys[table] = {**keys.get(table, {}), key: parse_key(key, layer[key]) or False}
    return keys


def _displaced(lower: Keys, upper: Keys) -> list[str]:
    displaced = [rival for key, rival in _RIVALS.items() if key in upper]
    if "gpu_ids" in upper:
        displaced.append("gpus")
    if "gpus" in upper:
        ids = lower.get("gpu_ids", ())
        count = len(ids) if isinstance(ids, list | tuple) else 1
        displaced += ["gpu_ids"] if str(count) != str(upper["gpus"]) else []
        displaced += ["gpu_memory", "gpu_type"] if str(upper["gpus"]) == "0" else []
    return displaced
