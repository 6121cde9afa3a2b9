"""What a cancel, an edit or a move changes in a batch's folder."""

from collections.abc import Sequence

from jobterm.backends.base import Control
from jobterm.backends.condor import ads, editing, gate
from jobterm.backends.condor.jobfiles import job_script
from jobterm.backends.condor.layout import BATCH, OPEN, is_transferred
from jobterm.backends.condor.listing import CondorListing
from jobterm.backends.condor.remote import deliver
from jobterm.backends.condor.syntax import selections
from jobterm.backends.scheduler import format1
from jobterm.backends.scheduler.layout import by_folder
from jobterm.backends.scheduler.ledger import unconfirmed
from jobterm.backends.transport.base import Transport
from jobterm.core.job import Job


def announce_cancel(
    transport: Transport, jobs: Sequence[Job], snapshot: CondorListing, wanted: Control
) -> None:
    """Leaves the signal for jobs that run, and tells the gate of those not in the queue."""
    files, lines = {}, {}
    for folder, members in by_folder(job for job in jobs if job.id).items():
        files[folder] = {
            format1.cancel_path(job): f"{job.attempt.stop_signal or wanted.signal or 'TERM'}\n"
            for job in members
            if not job.spec.script and ads.host(snapshot.record(job) or {})
        }
        absent = [job for job in members if gate.is_gated(job) and not snapshot.record(job)]
        coming = [
            j.attempt.scheduler_id for j in absent if j.spec.script and j.attempt.scheduler_id
        ]
        if files[folder] or coming:
            lines[folder] = f"{gate.removal_order(coming)}install"
        if unconfirmed(absent):
            files[folder] |= gate.gate_files(folder, _everyone(jobs, wanted))
            lines[folder] = gate.removal_order(coming) + gate.START
    if lines:
        deliver(transport, files, lines)


def rewrite(
    transport: Transport, changed: Sequence[Job], jobs: Sequence[Job], wanted: Control
) -> None:
    """New run scripts for edited jobs, and a new plan for each batch that has a gate."""
    is_edit = wanted.verb == "edit"
    moved = [job for job in changed if job.id and (is_edit or job.ref in wanted.changed)]
    batches = by_folder(job for job in jobs if job.id)
    files, lines = {}, {}
    for folder, members in by_folder(moved).items():
        files[folder] = {
            format1.script_path(job): job_script(
                job, job.attempt.handle["part"], away=is_transferred(job)
            )
            for job in members
            if is_edit and not job.spec.script
        }
        lines[folder] = "install"
        moved_in_gate = not is_edit and any(map(gate.is_gated, members))
        if moved_in_gate or (is_edit and editing.changes_order(wanted.changed)):
            files[folder] |= gate.gate_files(folder, _everyone(jobs, wanted))
            lines[folder] = _closing(members if is_edit else batches[folder]) + gate.START
    if lines:
        deliver(transport, files, lines)


def _closing(jobs: Sequence[Job]) -> str:
    """What the old gate has opened must not start before the new one has seen its plan."""
    ids = (job.attempt.scheduler_id for job in jobs if job.attempt.scheduler_id)
    waiting = f'{BATCH} =?= \\"$batch\\" && (JobStatus == {ads.IDLE} || JobStatus == {ads.HELD})'
    return "".join(
        f'ask condor_qedit -constraint "{waiting} && {each}" {OPEN} false >/dev/null 2>&1\n'
        for each in selections(ids)
    )


def _everyone(jobs: Sequence[Job], wanted: Control) -> list[Job]:
    return list({job.id: job for job in (*wanted.peers, *jobs) if job.id}.values())
