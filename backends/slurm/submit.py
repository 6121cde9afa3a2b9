"""Handing jobs to Slurm in a fixed number of round trips, however many they are."""

import os
from collections.abc import Mapping, Sequence
from shlex import quote

from jobterm.backends.base import Submission
from jobterm.backends.scheduling.scripts import (
    remote_path,
)
from jobterm.backends.slurm import ledger
from jobterm.backends.slurm.calls import Calls
from jobterm.backends.slurm.directives import Directives
from jobterm.backends.slurm.judge import judge
from jobterm.backends.slurm.layout import shell_code
from jobterm.backends.slurm.order import with_slurm
from jobterm.backends.slurm.parts import divide
from jobterm.backends.slurm.plan import Plan, make_plan
from jobterm.backends.slurm.scripts import remote_directives, script_facts
from jobterm.backends.slurm.snapshot import look
from jobterm.backends.transport.base import Transport
from jobterm.backends.transport.files import checked, pack
from jobterm.core.errors import BadInput
from jobterm.core.job import Job
from jobterm.core.observation import Observation

_EITHER = Observation(
    "failed",
    "its own --dependency uses `?` (any of), which Slurm cannot join with the order, `after`, "
    "`lock` or `wait_for` of its batch: launch it alone",
)


def submit(transport: Transport, submission: Submission) -> dict[int, Observation]:
    if not submission.jobs:
        return {}
    book = ledger.open_ledger(transport, submission.jobs)
    seen = dict(book.fates)
    scripts = _scripts(transport, [job for job in submission.jobs if job.id not in seen], seen)
    new = [job for job in submission.jobs if job.id not in seen]
    if not new:
        return seen
    offered = {job.id for job in submission.jobs}
    peers = [job for job in submission.peers if job.id not in offered]
    peers += [ledger.with_fate(job, seen[job.id]) for job in submission.jobs if job.id in seen]
    plan = make_plan(divide(new, scripts, book.array_size), _refreshed(transport, peers))
    seen |= plan.kept
    calls = _calls(plan, Calls(book.cluster, submission.environments), seen)
    if calls.lines:
        answer = _send(transport, calls, ledger.folders_of(new), book.turn)
        seen |= ledger.read_fates(answer, [job for job in new if job.id not in seen])
    waiting = ledger.deferred("it follows jobs that Slurm has not taken")
    return {job.id: _still_held(job, seen.get(job.id, waiting)) for job in submission.jobs}


def _still_held(job: Job, fate: Observation) -> Observation:
    """A held job that Slurm has not taken must be offered again as a held one."""
    unsent = fate.state == "queued" and not fate.scheduler_id
    return (
        fate._replace(state="held", holder=job.holder) if unsent and job.state == "held" else fate
    )


def _scripts(
    transport: Transport, jobs: Sequence[Job], seen: dict[int, Observation]
) -> Mapping[str, Directives]:
    """The directives of the scripts that can be submitted. The others' jobs fail, in `seen`."""
    found = remote_directives(jobs, transport)
    problems: dict[tuple[int, int, str], str] = {}
    for job in (job for job in jobs if job.spec.script):
        key = (job.batch_id, job.step, remote_path(job))
        if key not in problems:
            problems[key] = _problem(job, found[key[2]])
        if problems[key]:
            seen[job.id] = Observation("failed", problems[key])
    return {path: each for path, each in found.items() if not isinstance(each, BadInput)}


def _problem(job: Job, directives: Directives | BadInput) -> str:
    if isinstance(directives, BadInput):
        return str(directives)
    try:
        script_facts(job, directives)
    except BadInput as problem:
        return str(problem)
    return ""


def _refreshed(transport: Transport, peers: Sequence[Job]) -> list[Job]:
    """Slurm 22.05 runs a job whose `afterok` names a failed job that it has forgotten."""
    live = [job for job in peers if with_slurm(job)]
    if not live:
        return list(peers)
    snapshot = look(transport, live)
    seen = judge(live, snapshot)
    current = {}
    for job in live:
        if job.id in seen and "missing" not in seen[job.id].handle:
            current[job.id] = job._replace(state=seen[job.id].state, holder=seen[job.id].holder)
        else:  # nothing is known of it, so nothing may be made to depend on it yet
            current[job.id] = job.with_attempt(scheduler_id="")
    return [current.get(job.id, job) for job in peers]


def _calls(plan: Plan, calls: Calls, seen: dict[int, Observation]) -> Calls:
    for call in plan.calls:
        job = call.part.lead
        joined = call.afterok or call.afterany or job.spec.lock or job.spec.wait_for
        if "?" in call.part.stated("dependency") and (joined or job.batch_wait_for):
            seen |= dict.fromkeys((each.id for each in call.part.jobs), _EITHER)
            calls.lines.append(f"id_{call.part.name}=none")
        else:
            calls.add(call)
    return calls


def _send(transport: Transport, calls: Calls, folders: Sequence[str], turn: str) -> str:
    """The calls travel in the archive, since a script's text may be shown in the command log."""
    top = os.path.commonpath(folders)
    steps = f"{folders[0]}/parts/{turn}.calls"
    files = calls.files | {steps: "calls() {\n" + "\n".join(calls.lines) + "\n}\n"}
    archive = pack(
        {path[len(top) :].lstrip("/"): os.fsencode(text) for path, text in files.items()}
    )
    checks = "".join(f"has_turn {quote(folder)} || exit 0\n" for folder in folders)
    script = f"""{shell_code("common", "ledger", "submit")}turn={turn}
{checks}tar -xzf - -C {quote(top)} || exit 1
. {quote(steps)}
rm -f {quote(steps)}
calls >/dev/null 2>&1 </dev/null
{ledger.reports(folders)}"""
    answer = checked(transport, script, "submit to Slurm", data=archive, timeout=300)
    return answer.decode(errors="replace")
