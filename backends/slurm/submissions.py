"""What plain sbatch was given: a job's script, and how to submit it again."""

import os
from collections.abc import Sequence
from shlex import quote

from jobterm.backends.scheduler.session import Session
from jobterm.backends.slurm import fields
from jobterm.backends.slurm.directives import submitted_with
from jobterm.backends.transport.files import read_spans
from jobterm.core.errors import BadInput
from jobterm.core.job import Job
from jobterm.core.spans import Span
from jobterm.core.text import spelled_ids

# These were about the first submission alone.
_NOT_REPEATED = ("array", "dependency", "hold", "wait", "parsable", "begin", "chdir")


def script_of(session: Session, job: Job) -> str:
    """Ask the controller, then accounting, and then read the file as it is now."""
    base = quote(fields.base_of(job.attempt.scheduler_id))
    script = f"""section live; ask scontrol write batch_script {base} - 2>/dev/null
section kept; ask sacct --jobs={base} --batch-script 2>/dev/null | sed 1,2d"""
    answer = session.ask(script, "ask Slurm")
    if text := next((each for each in answer.values() if each.startswith("#!")), ""):
        return text.rstrip("\n") + "\n"
    options, words = _submitted(session, job)
    if "wrap" in options:
        raise BadInput(f"Slurm has not kept the script of {job.ref}, which was a --wrap")
    path = os.path.join(job.spec.cwd, words[0])
    if chunk := read_spans(session.transport, [Span(path, 0, 1 << 22)])[0]:
        return os.fsdecode(chunk.data)
    raise BadInput(f"Slurm has not kept the script of {job.ref}, and {path} is gone")


def keys_to_repeat(session: Session, jobs: Sequence[Job]) -> dict[str, object]:
    first = jobs[0]
    options, words = _submitted(session, first)
    if "wrap" in options:
        raise BadInput("it was a --wrap, whose quotes Slurm has lost: `jobterm run` its command")
    kept = {name: value or True for name, value in options.items() if name not in _NOT_REPEATED}
    keys: dict[str, object] = {"name": first.name, "remote_dir": first.spec.cwd, "slurm": kept}
    kept.pop("job-name", None)
    if memory := fields.memory(str(kept.pop("mem", ""))):  # as keys, they give way to flags
        keys["memory"] = f"{memory:.0f}M"
    if kept.pop("time", None) and first.spec.time:
        keys["time"] = f"{first.spec.time:.0f}s"
    if kept.pop("cpus-per-task", None):
        keys["cpus"] = first.spec.cpus
    if fields.gpus(str(kept.get("gres", ""))) and "," not in str(kept["gres"]):
        del kept["gres"]
        keys |= {"gpus": first.spec.gpus, "gpu_type": first.spec.gpu_type}
    if "_" in first.attempt.scheduler_id:
        kept["array"] = spelled_ids(int(job.task) for job in jobs)
    return keys | {"script": words[0]} | {"command": words[1:]}


def _submitted(session: Session, job: Job) -> tuple[dict[str, str], list[str]]:
    """Find sbatch's options, and the script with its arguments. Only accounting has them all."""
    key = quote(job.attempt.scheduler_id)
    script = f"section line; ask sacct -X -n -P --jobs={key} --format=SubmitLine 2>/dev/null || :"
    line = session.ask(script, "ask Slurm")["line"].strip().partition("\n")[0]
    options, words = submitted_with(line)
    words = words or str(job.spec.command or "").split()
    if not (words or "wrap" in options):
        raise BadInput(f"Slurm has forgotten how {job.ref} began: `jobterm launch` its script")
    return dict(options), list(words)
