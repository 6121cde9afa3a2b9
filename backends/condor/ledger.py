"""Finding out which jobs HTCondor has already taken, so that none is submitted twice.

Each condor_submit call is a part. Its tokens are saved in order before the call, and its name is
on its jobs in the queue and in the event log. Opening the ledger also takes the turn: a submission
that an earlier, cut connection has not begun yet can then no longer begin.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from jobterm.backends.condor import ads, events
from jobterm.backends.condor.ads import Ad
from jobterm.backends.condor.layout import new_name, packaged
from jobterm.backends.condor.remote import Sections, ask, in_folder
from jobterm.backends.condor.syntax import id_parts
from jobterm.backends.scheduler.fates import SubmitResults
from jobterm.backends.scheduler.layout import by_folder
from jobterm.backends.transport.base import Transport
from jobterm.core.job import Job, State
from jobterm.core.observation import Observation

UNWANTED = "-"  # in a part: a process of a submit file that is not to run this time
_ATTRIBUTES = "ClusterId,ProcId,JobtermPart,Iwd,Out,Err"


class Ledger(NamedTuple):
    turn: str
    fates: SubmitResults  # for the jobs that were taken or refused
    unwanted: dict[str, list[str]]  # HTCondor's ids, by folder
    answers: Sections


def report_line(number: int) -> str:
    return f"report {number} {_ATTRIBUTES}"


def open_ledger(transport: Transport, jobs: Sequence[Job], questions: str = "") -> Ledger:
    """`questions` are more shell lines to run in the same round trip."""
    turn = new_name()
    script = packaged("ledger.sh") + "".join(
        in_folder(folder, f"echo {turn} >turn || exit 1\n{report_line(number)}")
        for number, folder in enumerate(by_folder(jobs))
    )
    sections = ask(transport, script + questions, "look for jobs in HTCondor", timeout=300)
    return read_ledger(sections, jobs, turn)


def read_ledger(sections: Sections, jobs: Sequence[Job], turn: str = "") -> Ledger:
    ledger = Ledger(turn, {}, {}, sections)
    for number, (folder, members) in enumerate(by_folder(jobs).items()):
        by_token = {job.attempt.token: job for job in members}
        queue = ads.by_id(sections[f"queue {number}"])
        schedd = sections[f"schedd {number}"].strip()
        for part, known in _parts(sections[f"submitted {number}"], queue).items():
            facts, *tokens = sections.get(f"{part}.part", "\n").splitlines()
            handle = {"schedd": schedd, "part": part}
            handle |= dict(fact.split("=") for fact in facts.split())
            ids = _ids(known, len(tokens))
            for token, key in zip(tokens, ids, strict=False):
                if job := by_token.get(token):
                    ledger.fates[job.id] = _taken(job, key, handle, queue.get(key, {}))
                elif token == UNWANTED:
                    ledger.unwanted.setdefault(folder, []).append(key)
        for job_id, refusal in _refused(sections, by_token).items():
            ledger.fates.setdefault(job_id, refusal)
    return ledger


def _parts(submitted: str, queue: Mapping[str, Ad]) -> dict[str, set[str]]:
    parts: dict[str, set[str]] = {}
    for event in events.parse_events(submitted, events.Clock()):
        if note := re.search(r"(?m)^ +(p[0-9a-f]{12})$", event.body):
            parts.setdefault(note[1], set()).add(event.job)
    for key, ad in queue.items():
        parts.setdefault(ads.text(ad, "jobtermpart"), set()).add(key)
    return parts


def _ids(known: set[str], count: int) -> list[str]:
    """One cluster numbers its processes from 0, also those that it has yet to materialize."""
    clusters = {id_parts(key)[0] for key in known}
    if len(clusters) == 1:
        return [f"{min(clusters)}.{process}" for process in range(count)]
    return sorted(known, key=id_parts)


def _taken(job: Job, key: str, handle: Mapping[str, str], ad: Ad) -> Observation:
    log, stderr = ads.log_paths(ad) if job.spec.script else ("", "")
    state: State = "held" if job.state == "held" else "queued"
    return Observation(
        state, holder=job.holder, scheduler_id=key, handle=handle, log=log, stderr=stderr
    )


def _refused(sections: Sections, by_token: Mapping[str, Job]) -> SubmitResults:
    found: SubmitResults = {}
    for title, said in sections.items():
        if title.endswith(".refused"):
            refusal = Observation("failed", f"HTCondor refused it: {ads.complaint(said)}")
            tokens = sections.get(title.replace(".refused", ".part"), "").split()
            found |= {by_token[token].id: refusal for token in tokens if token in by_token}
    return found
