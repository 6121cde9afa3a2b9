"""Acting on jobs. The queue is read first, so that an id never reaches a job that is not meant."""

from collections.abc import Mapping, Sequence
from shlex import join, quote

from jobterm.backends.base import Control
from jobterm.backends.condor import ads, editing, gate, ledger, states
from jobterm.backends.condor.attempts import is_transferred
from jobterm.backends.condor.jobfiles import job_script
from jobterm.backends.condor.layout import OPEN, by_folder, schedd_of
from jobterm.backends.condor.remote import ask, deliver
from jobterm.backends.condor.snapshot import Snapshot, look
from jobterm.backends.condor.syntax import selections
from jobterm.backends.transport.base import Transport
from jobterm.core.job import ACTIVE, WAITING, Job

_TOOLS = {
    "cancel": "condor_rm",
    "hold": "condor_hold",
    "release": "condor_release",
    "pause": "condor_suspend",
    "unpause": "condor_continue",
}
Command = tuple[str, ...]  # the tool, and the words that follow the constraint


def control(transport: Transport, jobs: Sequence[Job], wanted: Control) -> dict[str, str]:
    if wanted.verb == "signal":
        return {job.ref: "HTCondor cannot send a running job a signal" for job in jobs}
    jobs = _located(transport, jobs)
    if wanted.verb == "reorder":
        jobs = [job._replace(rank=place) for place, job in enumerate(jobs)]
    sent = [job for job in jobs if job.attempt.scheduler_id and job.holder != "dependency"]
    snapshot = look(transport, sent)
    failures = {job.ref: why for job in sent if (why := _problem(job, snapshot, wanted))}
    targets = [job for job in sent if job.ref not in failures and snapshot.ad_of(job)]
    if wanted.verb == "cancel":
        _prepare_cancel(transport, jobs, snapshot, wanted)
    failures |= _run(transport, _commands(targets, snapshot, wanted))
    if wanted.verb in ("edit", "reorder"):
        _rewrite(transport, [job for job in targets if job.ref not in failures], jobs, wanted)
    return failures


def _located(transport: Transport, jobs: Sequence[Job]) -> list[Job]:
    unsure = [job for job in jobs if job.attempt.offered and not job.attempt.scheduler_id]
    fates = ledger.open_ledger(transport, unsure).fates if unsure else {}
    return [ledger.with_fate(job, fates[job.id]) if job.id in fates else job for job in jobs]


def _problem(job: Job, snapshot: Snapshot, wanted: Control) -> str:
    verb, ad = wanted.verb, snapshot.ad_of(job)
    if verb == "reorder" and job.ref not in wanted.changed:
        return ""
    if snapshot.queue_of(job) is None:
        return f"its schedd {schedd_of(job)} does not answer"
    if ad is None or ads.status(ad) in (ads.COMPLETED, ads.REMOVED):
        if not job.id:
            return "it is not among your live HTCondor jobs"
        return "" if verb == "cancel" else "it is not in HTCondor's queue"
    state = states.sighting(ad, job.ref).state
    if verb in ("hold", "release", "edit", "reorder") and state not in WAITING:
        return "it has already started"
    if verb in ("pause", "unpause") and state not in ACTIVE:
        return "it is not running yet"
    return editing.obstacle(job, ad, wanted) if verb == "edit" else ""


def _prepare_cancel(
    transport: Transport, jobs: Sequence[Job], snapshot: Snapshot, wanted: Control
) -> None:
    """Leaves the signal for jobs that run, and tells the gate of those not in the queue."""
    files, lines = {}, {}
    for folder, members in by_folder(job for job in jobs if job.id).items():
        files[folder] = {
            f"{job.attempt.token}.stop": f"{job.attempt.stop_signal or wanted.signal or 'TERM'}\n"
            for job in members
            if not job.spec.script and ads.host(snapshot.ad_of(job) or {})
        }
        absent = [job for job in members if gate.is_gated(job) and not snapshot.ad_of(job)]
        coming = [
            j.attempt.scheduler_id for j in absent if j.spec.script and j.attempt.scheduler_id
        ]
        if files[folder] or coming:
            lines[folder] = f"{gate.unwanting(coming)}install"
        if any(job.attempt.offered and not job.attempt.scheduler_id for job in absent):
            files[folder] |= gate.gate_files(folder, _everyone(jobs, wanted))
            lines[folder] = gate.unwanting(coming) + gate.START
    if lines:
        deliver(transport, files, lines)


def _everyone(jobs: Sequence[Job], wanted: Control) -> list[Job]:
    return list({job.id: job for job in (*wanted.peers, *jobs) if job.id}.values())


def _commands(jobs: Sequence[Job], snapshot: Snapshot, wanted: Control) -> dict[Command, list[Job]]:
    found: dict[Command, list[Job]] = {}
    if wanted.verb == "reorder":
        for schedd, queue in snapshot.queues.items():
            there = {
                j.attempt.scheduler_id: j
                for j in jobs
                if (schedd_of(j) or snapshot.schedd) == schedd
            }
            for key, priority in editing.priorities(list(there), queue).items():
                found.setdefault(("condor_qedit", "JobPrio", str(priority)), []).append(there[key])
        return found
    for job in jobs:
        if command := _command(job, ads.status(snapshot.ad_of(job) or {}), wanted):
            found.setdefault(command, []).append(job)
    return found


def _command(job: Job, status: int, wanted: Control) -> Command | None:
    if wanted.verb == "edit":
        values = editing.attributes(job, wanted.changed)
        if editing.changes_order(wanted.changed):
            values[OPEN] = "false"  # until a gate has seen the new plan
        words = tuple(word for pair in values.items() for word in pair)
        return ("condor_qedit", *words) if words else None
    already = {
        "cancel": status in (ads.REMOVED, ads.COMPLETED),
        "hold": status == ads.HELD,
        "release": status != ads.HELD,
        "pause": status == ads.SUSPENDED,
        "unpause": status != ads.SUSPENDED,
    }
    return None if already[wanted.verb] else (_TOOLS[wanted.verb],)


def _run(transport: Transport, commands: Mapping[Command, Sequence[Job]]) -> dict[str, str]:
    """Why it failed, by `Job.ref`."""
    lines, subjects = [], list[list[Job]]()
    for (tool, *after), jobs in commands.items():
        for schedd in {schedd_of(job) for job in jobs}:
            there = [job for job in jobs if schedd_of(job) == schedd]
            for selection in selections(job.attempt.scheduler_id for job in there):
                words = join([tool, "-constraint", selection, *after])
                lines.append(
                    f"section {len(subjects)}; schedd={quote(schedd)}\n"
                    f'said=$(ask {words} 2>&1) || echo "Failed: $said"'
                )
                subjects.append(there)
    if not lines:
        return {}
    script = "\n".join(["trap '' HUP PIPE", *lines, "ask condor_reschedule >/dev/null 2>&1"])
    answers = ask(transport, script, "reach HTCondor")
    return {
        job.ref: f"HTCondor says: {ads.complaint(said.removeprefix('Failed: '))}"
        for number, jobs in enumerate(subjects)
        if (said := answers[str(number)].strip())
        for job in jobs
    }


def _rewrite(
    transport: Transport, changed: Sequence[Job], jobs: Sequence[Job], wanted: Control
) -> None:
    """New run scripts for edited jobs, and a new plan for each batch that has a gate."""
    is_edit = wanted.verb == "edit"
    moved = [job for job in changed if job.id and (is_edit or job.ref in wanted.changed)]
    files, lines = {}, {}
    for folder, members in by_folder(moved).items():
        files[folder] = {
            f"{job.attempt.token}.sh": job_script(
                job, job.attempt.handle["part"], away=is_transferred(job)
            )
            for job in members
            if is_edit and not job.spec.script
        }
        lines[folder] = "install"
        if editing.changes_order(wanted.changed) if is_edit else any(map(gate.is_gated, members)):
            files[folder] |= gate.gate_files(folder, _everyone(jobs, wanted))
            lines[folder] = gate.START
    if lines:
        deliver(transport, files, lines)
