"""Running condor_rm, condor_qedit and their like on many jobs at once."""

from collections.abc import Mapping, Sequence
from shlex import join, quote

from jobterm.backends.base import Control
from jobterm.backends.condor import ads, editing
from jobterm.backends.condor.layout import OPEN, schedd_of
from jobterm.backends.condor.listing import CondorListing
from jobterm.backends.condor.remote import ask
from jobterm.backends.condor.syntax import selections
from jobterm.backends.transport.base import Transport
from jobterm.core.job import Job

_TOOLS = {
    "cancel": "condor_rm",
    "hold": "condor_hold",
    "release": "condor_release",
    "pause": "condor_suspend",
    "unpause": "condor_continue",
}
Command = tuple[str, ...]  # the tool, and the words that follow the constraint


def commands_for(
    jobs: Sequence[Job], snapshot: CondorListing, wanted: Control
) -> dict[Command, list[Job]]:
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
        if command := _command(job, ads.status(snapshot.record(job) or {}), wanted):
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


def run_commands(transport: Transport, commands: Mapping[Command, Sequence[Job]]) -> dict[str, str]:
    """Why it failed, by `Job.ref`."""
    lines = []
    subjects: list[list[Job]] = []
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
