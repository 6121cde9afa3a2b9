"""Handing jobs to Slurm in a fixed number of round trips, however many they are."""

import os
from collections.abc import Sequence
from shlex import quote

from jobterm.backends.base import Submission
from jobterm.backends.scheduler.fates import SubmitResults, bystanders, with_fate
from jobterm.backends.scheduler.layout import by_folder
from jobterm.backends.slurm import ledger
from jobterm.backends.slurm.calls import Calls
from jobterm.backends.slurm.commands import run_commands, scancel
from jobterm.backends.slurm.judge import judge, on_cluster, queued_record
from jobterm.backends.slurm.layout import shell_code
from jobterm.backends.slurm.parts import divide
from jobterm.backends.slurm.plan import make_plan, with_slurm
from jobterm.backends.slurm.records import END
from jobterm.backends.slurm.scripts import remote_directives
from jobterm.backends.slurm.snapshot import look
from jobterm.backends.slurm.states import is_over
from jobterm.backends.transport.base import Transport
from jobterm.backends.transport.files import checked, pack
from jobterm.core.job import Job
from jobterm.core.observation import Observation


def submit(transport: Transport, submission: Submission) -> SubmitResults:
    jobs = submission.jobs
    if not jobs:
        return {}
    book = ledger.open_ledger(transport, jobs)
    scripts, failed = remote_directives([j for j in jobs if j.id not in book.fates], transport)
    fates = {**book.fates, **failed}
    if new := [job for job in jobs if job.id not in fates]:
        settled = [with_fate(job, fates[job.id]) for job in jobs if job.id in fates]
        peers = _refreshed(transport, bystanders(submission) + settled)
        plan = make_plan(divide(new, scripts, book.array_size), peers)
        calls = Calls(plan.calls, book.cluster, submission.environments)
        fates |= plan.kept | calls.refused
        if due := [job for job in new if job.id not in fates]:
            _cancel_superseded(transport, book.superseded)
            answer = _send(transport, calls, list(by_folder(new)), book.turn)
            capped = answer.partition(END)[0].split()
            untried = (job for c in plan.calls if c.part.name in capped for job in c.part.jobs)
            fates |= {job.id: ledger.deferred(ledger.AT_THE_CAP) for job in untried}
            fates |= ledger.read_fates(answer, due)
    waiting = ledger.deferred("it follows jobs that Slurm has not taken")
    return {job.id: _still_held(job, fates.get(job.id, waiting)) for job in jobs}


def _cancel_superseded(transport: Transport, earlier: Sequence[Job]) -> None:
    """End the earlier submissions that Slurm still has, or a resumed job would run twice."""
    if earlier:
        snapshot = look(transport, earlier, history=False)
        rows = ((job, queued_record(job, snapshot)) for job in earlier if on_cluster(job, snapshot))
        run_commands(transport, scancel([job for job, row in rows if row and not is_over(row)]))


def _still_held(job: Job, fate: Observation) -> Observation:
    """A held job that Slurm has not taken must be offered again as a held one."""
    unsent = fate.state == "queued" and not fate.scheduler_id
    if unsent and job.state == "held":
        return fate._replace(state="held", holder=job.holder)
    return fate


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
echo "$capped"
{ledger.reports(folders)}"""
    answer = checked(transport, script, "submit to Slurm", data=archive, timeout=300)
    return answer.decode(errors="replace")
