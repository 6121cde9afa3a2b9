"""Finding out which attempts Slurm already has, so that none is submitted twice or lost."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from shlex import quote
from typing import NamedTuple

from jobterm.backends.scheduler.fates import SubmitResults, with_fate
from jobterm.backends.scheduler.layout import by_folder
from jobterm.backends.scheduler.text import one_line
from jobterm.backends.scheduler.verdicts import DROPPED
from jobterm.backends.slurm import fields
from jobterm.backends.slurm.layout import shell_code
from jobterm.backends.slurm.records import END, FIELD
from jobterm.backends.slurm.snapshot import parse_settings
from jobterm.backends.transport.base import Transport
from jobterm.backends.transport.files import checked
from jobterm.core.job import Job
from jobterm.core.observation import Observation
from jobterm.core.transitions import earlier_tokens

UNCLEAR = Observation("queued", "sbatch gave no answer; jobterm is finding out if Slurm has it")
AT_THE_CAP = "the site's limit on queued jobs is reached"
_UNKNOWN = Observation(
    "lost", "sbatch gave no answer, and without accounting nothing says if it ran: resume it if not"
)


class Ledger(NamedTuple):
    turn: str  # a submitter goes on only while the folder holds this
    cluster: str
    array_size: int
    fates: Mapping[int, Observation]  # by job id; a job left out was never taken
    superseded: Sequence[Job]  # as they were in earlier submissions, which may not have ended


def open_ledger(transport: Transport, jobs: Sequence[Job]) -> Ledger:
    """After this, no earlier submitter can hand over a job that the ledger leaves out."""
    turn = os.urandom(8).hex()
    folders = list(by_folder(jobs))
    script = f"{shell_code('common', 'ledger')}turn={turn}\nsettings\n"
    script += "".join(f"take_turn {quote(folder)}\n" for folder in folders) + reports(folders)
    answer = checked(transport, script, "reach Slurm", timeout=120).decode(errors="replace")
    settings = parse_settings(answer.partition(END)[0])
    size = fields.whole(settings.get("MaxArraySize", "1001"))
    if tasks := re.search(r"max_array_tasks=([0-9]+)", settings.get("SchedulerParameters", "")):
        size = min(size, int(tasks[1]))
    fates = {key: fate for key, fate in read_fates(answer, jobs).items() if not _is_deferred(fate)}
    cluster = settings.get("ClusterName", "")
    return Ledger(turn, cluster, max(size, 1), fates, _superseded(answer, jobs))


def _superseded(answer: str, jobs: Sequence[Job]) -> list[Job]:
    """Earlier submissions that were not seen to run and end. Their ids here are only keys."""
    earlier: list[Job] = []
    for job in jobs:
        over = {each.token for each in job.attempts if each.outcome not in (None, "lost")}
        for token in earlier_tokens(job.attempt.token):
            if token not in over:
                earlier.append(job._replace(id=len(earlier) + 1).with_attempt(token=token))
    fates = read_fates(answer, earlier) if earlier else {}
    return [with_fate(earlier[key - 1], fate) for key, fate in fates.items() if fate.scheduler_id]


def reports(folders: Iterable[str]) -> str:
    return "".join(f"report {quote(folder)}\n" for folder in folders)


def _is_deferred(fate: Observation) -> bool:
    return fate.state == "queued" and not fate.scheduler_id and fate is not UNCLEAR


def manifest(jobs: Sequence[Job], indices: Sequence[str], facts: Mapping[str, str]) -> str:
    """The file that lists a part's jobs. `facts` go into each one's handle."""
    lines = (f"{index} {job.attempt.token}" for job, index in zip(jobs, indices, strict=True))
    return "\n".join([json.dumps(facts), *lines]) + "\n"


def read_fates(answer: str, jobs: Sequence[Job]) -> SubmitResults:
    by_token = {job.attempt.token: job for job in jobs}
    fates: SubmitResults = {}
    for block in answer.split(END)[1:]:
        name, fate, sent, listing, said = block.split(FIELD, 4)
        heading, *lines = listing.splitlines()
        when, _, _, count, *needs = sent.split() or ("0", "", "", str(len(lines)))
        handle = json.loads(heading) | {"part": name, "sent": when, "size": count}
        if needs:
            handle["needs"] = " ".join(dict.fromkeys(needs))
        for position, line in enumerate(lines):
            index, token = line.split()
            if job := by_token.get(token):
                one = _fate(job, fate if position < int(count) else "full", index, handle, said)
                if job.id not in fates or not _is_deferred(one):
                    fates[job.id] = one
    return fates


def _fate(job: Job, fate: str, index: str, handle: Mapping[str, str], said: str) -> Observation:
    if fate.isdigit():
        held = "held" in handle
        return Observation(
            "held" if held else "queued",
            "held by you" if held else "",
            holder="user" if held else "",
            scheduler_id=fate if index == "-" else f"{fate}_{index}",
            handle={**handle, "first": str(job.attempt.number)},
        )
    if fate == "refused":
        return Observation("failed", f"sbatch refused it: {_words(said)}")
    if fate in ("void", "full"):
        why = AT_THE_CAP if fate == "full" else _words(said)
        return deferred(why or "an earlier try was cut short")
    return {"dropped": DROPPED, "unknown": _UNKNOWN}.get(fate, UNCLEAR)


def deferred(why: str) -> Observation:
    reason = f"not yet with Slurm ({why}); jobterm offers it again at each poll"
    return Observation("queued", reason, handle={"deferred": reason})


def _words(said: str) -> str:
    lines = (re.sub(r"^sbatch: (error: |fatal: )?", "", line) for line in said.splitlines())
    return one_line("; ".join(line.strip() for line in lines if line.strip()))
