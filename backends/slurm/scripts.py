"""A user's own sbatch script: finding it, what it will queue, and the options that override it."""

import math
import os
import re
from collections.abc import Sequence
from functools import lru_cache
from shlex import quote

from jobterm.backends.base import ScriptFacts
from jobterm.backends.scheduler.scripts import local_path, remote_path
from jobterm.backends.scheduler.session import Sections, Session
from jobterm.backends.script.sh_files import shell_file
from jobterm.backends.slurm import fields
from jobterm.backends.slurm.directives import (
    LONGEST_SCRIPT,
    Directives,
    array_indices,
    directives_of,
)
from jobterm.backends.slurm.options import Options, minutes, passed_through, with_gpus
from jobterm.backends.transport.files import read_spans
from jobterm.core.errors import BadInput
from jobterm.core.job import Job
from jobterm.core.resolve import filled, persistent_path
from jobterm.core.spans import Span, read_span

_UNTRACKABLE = {
    "wait": "use `jobterm launch --wait` in its place",
    "test-only": "use `jobterm launch --dry-run` in its place",
}


def local_directives(job: Job, session: Session) -> Directives:
    """Read this machine's copy. With `remote_dir`, the only copy may be the cluster's."""
    name = filled(job, job.spec.script)
    chunk = None
    if job.spec.remote_dir:
        there = os.path.join(job.spec.remote_dir, filled(job, job.spec.cwd), name)
        chunk = read_spans(session.transport, [Span(filled(job, there), 0, LONGEST_SCRIPT)])[0]
    chunk = chunk or read_span(Span(local_path(job), 0, LONGEST_SCRIPT))
    if chunk is None:
        raise _unreadable(name)
    return directives_of(chunk.data, name, _sbatch_on(session, chunk.data))


@lru_cache(maxsize=16)  # the points of a sweep share their script
def _sbatch_on(session: Session, data: bytes) -> str:
    script = f"{shell_file('read_script', __file__)}section read; read_script; cat >/dev/null"
    return session.ask(script, "have sbatch read the script", data=data)["read"]


def survey(jobs: Sequence[Job]) -> str:
    """Write the shell that prints the scripts which these jobs will submit, and sbatch's view."""
    paths = {remote_path(job) for job in jobs if job.spec.script}
    return (shell_file("read_script", __file__) if paths else "") + "".join(
        f"if [ -f {quote(path)} ] && [ -r {quote(path)} ]; then\n"
        f"  section {_title(path)}; head -c {LONGEST_SCRIPT} {quote(path)}\n"
        f"  section {_title(path)} read; read_script <{quote(path)}\nfi\n"
        for path in paths
    )


def surveyed_text(job: Job, answer: Sections) -> str:
    path = remote_path(job)
    if _title(path) not in answer:
        raise _unreadable(path)
    return answer[_title(path)]


def surveyed_directives(job: Job, answer: Sections) -> Directives:
    """Read the directives of the copy that will be submitted, and refuse one that is unusable."""
    path, data = remote_path(job), os.fsencode(surveyed_text(job, answer))
    directives = directives_of(data, path, answer[f"{_title(path)} read"])
    script_facts(job, directives, directives.get("clusters", ""))
    return directives


def _title(path: str) -> str:
    return f"script {os.fsencode(path).hex()}"


def _unreadable(path: str) -> BadInput:
    return BadInput(
        f"Cannot read the script {path}: check its name, and that git does not ignore it."
    )


def script_facts(job: Job, directives: Directives, cluster: str) -> ScriptFacts:
    """Find what a script will queue, or refuse it. `cluster` is that of the site's settings."""
    if (named := directives.get("clusters", cluster)) != cluster:
        raise BadInput(
            f"{job.spec.script} has `#SBATCH --clusters={named}`, and a remote is one cluster: "
            f'set `cluster = "{named.partition(",")[0]}"` in its table of the config.'
        )
    for name, fix in _UNTRACKABLE.items():
        if name in directives:
            raise BadInput(f"{job.spec.script} has `#SBATCH --{name}`: {fix}.")
    script_options(job, directives)  # refuses overrides that its directives rule out
    indices = array_indices(str(passed_through(job).get("array", directives.get("array", ""))))
    return ScriptFacts(directives.get("job-name", ""), [str(each) for each in indices] or [""])


def whole_array(array: str) -> dict[str, str]:
    """List the variables by which a task learns of the others, as they are when all run."""
    indices, step = array_indices(array), re.search(":([0-9]+)", array)
    values = {"COUNT": len(indices), "MIN": indices[0], "MAX": indices[-1]}
    values["STEP"] = int(step[1]) if step else 1
    return {f"SLURM_ARRAY_TASK_{name}": str(value) for name, value in values.items()}


def script_options(job: Job, directives: Directives) -> Options:
    """Override a user's own script with the keys that were set, in the script's own spelling.

    sbatch refuses `--mem` beside `--mem-per-cpu`, and adds `--gres` to `--gpus`.
    """
    spec, extra = job.spec, passed_through(job)
    options: Options = {"nodes": str(spec.nodes)} if spec.nodes else {}
    if spec.tasks:
        options["ntasks-per-node"] = str(spec.tasks)
        if "ntasks" in directives:
            options["ntasks"] = str(spec.tasks * (spec.nodes or _nodes(directives)))

    def in_force() -> Directives:
        return {name: str(value) for name, value in {**directives, **options, **extra}.items()}

    if spec.gpus is not None or spec.gpu_type:
        options |= _gpus(job, in_force())
    if spec.cpus:
        options |= _cpus(job, spec.cpus, in_force())
    if spec.memory:
        options |= _memory(spec.memory, in_force())
    if spec.time:
        options["time"] = str(minutes(spec))
    if spec.warn:
        options["signal"] = f"B:{spec.warn.signal}@{math.ceil(spec.warn.before)}"
    if spec.log:
        path = persistent_path(job, spec.log).replace("%", "%%")
        options |= {"output": path, "error": path}
    return options | extra


def _count(text: str) -> int:
    """Read the count of `4`, `a100:4` or the range `2-4`."""
    return fields.whole(text.rpartition(":")[2].partition("-")[0])


def _nodes(given: Directives) -> int:
    return _count(given.get("nodes", "")) or 1


def _tasks_per_node(given: Directives) -> int:
    """Count a node's tasks. Beside `--ntasks`, `--ntasks-per-node` is only a maximum."""
    most = _count(given.get("ntasks-per-node", ""))
    if in_all := _count(given.get("ntasks", "")):
        return min(most or in_all, math.ceil(in_all / _nodes(given)))
    if per_gpu := _count(given.get("ntasks-per-gpu", "")):
        return per_gpu * _gpus_per_node({**given, "ntasks-per-gpu": ""})
    sockets = _count(given.get("sockets-per-node", ""))
    return most or sockets * _count(given.get("ntasks-per-socket", "")) or 1


def _gpus_per_node(given: Directives) -> int:
    return (
        _count(given.get("gpus-per-node", ""))
        or _count(given.get("gpus", "")) // _nodes(given)
        or _count(given.get("gpus-per-task", "")) * _tasks_per_node(given)
        or sum(fields.gpus(given.get("gres", "")).values())
        or 1
    )


def _share(job: Job, key: str, total: int, among: int, option: str) -> int:
    if total % among:
        raise BadInput(
            f"{job.spec.script} shares its {key} among {among} on each node, and {total} does not "
            f"divide so. Give a multiple of {among}, or use --slurm {option}=N."
        )
    return total // among


def _gpus(job: Job, given: Directives) -> Options:
    count = _gpus_per_node(given) if job.spec.gpus is None else job.spec.gpus
    options: Options = {}
    for name in given.keys() & {"gpus", "gpus-per-node", "gpus-per-task"}:
        amount = count * _nodes(given) if name == "gpus" else count
        if name == "gpus-per-task":
            amount = _share(job, "gpus", count, _tasks_per_node(given), name)
        kind = filled(job, job.spec.gpu_type) or given[name].rpartition(":")[0]
        options[name] = f"{kind}:{amount}" if kind else str(amount)
    if not options or fields.gpus(given.get("gres", "")):
        options["gres"] = with_gpus(given.get("gres", ""), job)
    return options


def _cpus(job: Job, cpus: int, given: Directives) -> Options:
    name = "cpus-per-gpu" if "cpus-per-gpu" in given else "cpus-per-task"
    among = _gpus_per_node(given) if name == "cpus-per-gpu" else _tasks_per_node(given)
    options: Options = {name: str(_share(job, "cpus", cpus, among, name))}
    if "cpu" in given.get("tres-per-task", ""):  # sbatch wants the two to agree
        each = f"cpu={options[name]}"
        options["tres-per-task"] = re.sub("cpu[=:][0-9]+", each, given["tres-per-task"])
    return options


def _memory(mib: int, given: Directives) -> Options:
    if "mem-per-gpu" in given:
        return {"mem-per-gpu": f"{math.ceil(mib / _gpus_per_node(given))}M"}
    if "mem-per-cpu" not in given:
        return {"mem": f"{mib}M"}
    for_gpus = _count(given.get("cpus-per-gpu", "")) * _gpus_per_node(given)
    per_task = given.get("cpus-per-task") or fields.tres(given.get("tres-per-task", "")).get("cpu")
    cpus = for_gpus or (_count(per_task or "") or 1) * _tasks_per_node(given)
    return {"mem-per-cpu": f"{math.ceil(mib / cpus)}M"}


def export_option(stated: str, names: list[str]) -> str:
    """Let variables through a script's `--export`, by name: their values stay out of argv."""
    kept = [item for item in stated.split(",") if item.partition("=")[0] not in names]
    if not stated or "ALL" in map(str.upper, kept):
        return ",".join(kept) if stated else "ALL"
    return ",".join([item for item in kept if item.upper() not in ("NONE", "NIL")] + names)
