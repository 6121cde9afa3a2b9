"""What plain sbatch was given: a job's script, and how to submit it again."""

import os
import re
from collections.abc import Sequence
from shlex import quote
from typing import NamedTuple

from jobterm.backends.base import UNQUOTED, Repeat
from jobterm.backends.scheduler.session import Session
from jobterm.backends.slurm import fields
from jobterm.backends.slurm.directives import read_options, submitted_with
from jobterm.backends.transport.files import read_spans
from jobterm.core.errors import BadInput
from jobterm.core.job import Job
from jobterm.core.spans import Span
from jobterm.core.text import short_line, spelled_ids
from jobterm.core.units import spell_duration

# These were about the first submission alone.
_NOT_REPEATED = ("array", "dependency", "hold", "wait", "parsable", "begin", "chdir", "wrap")
# Hardly any other program has these, so after a --wrap they are taken for sbatch's.
_ONLY_SBATCHS = re.compile(
    r"--(account|array|constraint|cpus-per-\w+|dependency|exclusive|gpus-per-\w+|gres|job-name"
    r"|mail-\w+|mem(-per-\w+)?|nodelist|ntasks[\w-]*|parsable|partition|qos|(no-)?requeue)(=.*)?"
)


class _Submitted(NamedTuple):
    options: dict[str, str]
    words: Sequence[str]  # the script and its arguments; nothing for a --wrap
    script: str  # as Slurm has kept it, if it has


def script_of(session: Session, job: Job) -> str:
    """Ask the controller, then accounting, and then read the file as it is now."""
    return _text(session, job, _submitted(session, job))


def _text(session: Session, job: Job, submitted: _Submitted) -> str:
    if submitted.script:
        return submitted.script
    if "wrap" in submitted.options:
        return f"#!/bin/sh\n{submitted.options['wrap']}\n"
    path = os.path.join(job.spec.cwd, submitted.words[0])
    if chunk := read_spans(session.transport, [Span(path, 0, 1 << 22)])[0]:
        return os.fsdecode(chunk.data)
    raise BadInput(f"Slurm has not kept the script of {job.ref}, and {path} is gone")


def how_to_repeat(session: Session, jobs: Sequence[Job]) -> Repeat:
    first = jobs[0]
    options, words, _ = submitted = _submitted(session, first)
    text = _text(session, first, submitted)
    notes = ["Slurm keeps no variables of the shell that submitted it: give any again with --env"]
    kept = {name: value or True for name, value in options.items() if name not in _NOT_REPEATED}
    keys: dict[str, object] = {"name": first.name, "remote_dir": first.spec.cwd, "slurm": kept}
    kept.pop("job-name", None)
    if memory := fields.memory(str(kept.pop("mem", ""))):  # as keys, they give way to flags
        keys["memory"] = f"{memory:.0f}M"
    if kept.pop("time", None) and first.spec.time:
        keys["time"] = spell_duration(first.spec.time)
    if kept.pop("cpus-per-task", None):
        keys["cpus"] = first.spec.cpus
    if fields.gpus(str(kept.get("gres", ""))) and "," not in str(kept["gres"]):
        del kept["gres"]
        keys |= {"gpus": first.spec.gpus, "gpu_type": first.spec.gpu_type}
    if "_" in first.attempt.scheduler_id:
        throttle = "".join(options.get("array", "").partition("%")[1:])
        kept["array"] = spelled_ids(int(job.task) for job in jobs) + throttle
        if counted := re.search(r"SLURM_ARRAY_TASK_(COUNT|MIN|MAX|STEP)", text):
            notes.append(f"it reads ${counted[0]}, which will describe only these tasks")
    if not words:
        if not submitted.script:
            notes.append(f"Slurm kept no quotes, so its --wrap is read as: {short_line(text[10:])}")
        return Repeat(keys, notes, text)
    notes.append(f"it runs {words[0]} as that is now, in {first.spec.cwd}")
    if words[1:]:
        keys["command"] = list(words[1:])
        listed = ", ".join(map(repr, words[1:]))
        notes.append(f"{UNQUOTED} {short_line(listed)}: give any others after --")
    return Repeat(keys | {"script": words[0]}, notes)


def _submitted(session: Session, job: Job) -> _Submitted:
    """Find sbatch's options, and the script with its arguments. Only accounting has them all."""
    key = job.attempt.scheduler_id
    base = quote(fields.base_of(key))
    script = f"""section live; ask scontrol write batch_script {base} - 2>/dev/null
section kept; ask sacct --jobs={base} --batch-script 2>/dev/null | sed 1,2d
section line; ask sacct -X -n -P --jobs={quote(key)} --format=SubmitLine 2>/dev/null || :"""
    answer = session.ask(script, "ask Slurm")
    kept = (each for each in (answer["live"], answer["kept"]) if each.startswith("#!"))
    text = next((each.rstrip("\n") + "\n" for each in kept), "")
    line = answer["line"].strip()
    options, words = submitted_with(line)
    if "wrap" in options:
        return _Submitted(wrapped(line, text, job), (), text)
    if os.path.basename(line.partition(" ")[0]) in ("srun", "salloc"):
        raise BadInput(f"{job.ref} has no script: it was `{short_line(line)}`")
    options, words = submitted_with(line.partition("\n")[0])
    if not line:  # without accounting, the controller's word is all
        words = str(job.spec.command or "").split()
    if not (words or text):
        raise BadInput(f"Slurm has forgotten how {job.ref} began: `jobterm launch` its script")
    return _Submitted(dict(options), words, text)


def wrapped(line: str, script: str, job: Job) -> dict[str, str]:
    """Read the options of a line with --wrap, where nothing marks the end of the command."""
    before, *after = re.split(r" --wr(?:ap?)?[= ]", line, maxsplit=1)
    options, rest = dict(submitted_with(before)[0]), "".join(after)
    command = script.split("\n", 3)[-1].rstrip("\n")  # below sbatch's heading
    if command and rest.startswith(command):
        return options | read_options(rest[len(command) :].split())[0] | {"wrap": command}
    for dash in re.finditer(r" (?=-)", rest):
        words = rest[dash.end() :].split()
        more, left = read_options(words)
        if (
            more
            and not left
            and _is_sbatchs(words[0], *next(iter(read_options(words[:2])[0].items())), job)
        ):
            return options | more | {"wrap": rest[: dash.start()]}
    return options | {"wrap": rest}


def _is_sbatchs(word: str, name: str, value: str, job: Job) -> bool:
    """Tell sbatch's option from the command's: by its name, or as the job bears it out."""
    spec, stem = job.spec, os.path.basename(value).partition("%")[0]
    borne_out = {
        "partition": spec.slurm.get("partition") in value.split(","),
        "job-name": value == job.name,
        "time": fields.duration(value if ":" in value else f"{value}:00") == spec.time,
        "cpus-per-task": value == str(spec.cpus),
        "nodes": value == str(spec.node_count),
        "array": bool(job.task) and value[:1].isdecimal(),
        "output": bool(stem) and os.path.basename(job.attempt.log).startswith(stem),
        "error": bool(stem) and os.path.basename(job.attempt.stderr).startswith(stem),
    }
    return bool(_ONLY_SBATCHS.fullmatch(word)) or borne_out.get(name, False)
