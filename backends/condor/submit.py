"""Handing jobs to HTCondor in at most three round trips, however many they are."""

import re
from collections.abc import Mapping, Sequence
from shlex import quote

from jobterm.backends.base import Control, Submission
from jobterm.backends.condor import ads, gate, ledger, parts, submitfile
from jobterm.backends.condor.calls import Call, command_call, script_call
from jobterm.backends.condor.control import control
from jobterm.backends.condor.layout import packaged
from jobterm.backends.condor.ledger import Ledger
from jobterm.backends.condor.pool import pool_questions, read_pool
from jobterm.backends.condor.refusals import refusals
from jobterm.backends.condor.remote import Sections, deliver
from jobterm.backends.scheduler.fates import SubmitResults, bystanders, with_fate
from jobterm.backends.scheduler.layout import batch_key, by_folder
from jobterm.backends.scheduler.scripts import remote_path
from jobterm.backends.transport.base import Transport
from jobterm.core.errors import BadInput
from jobterm.core.job import Job
from jobterm.core.observation import Observation
from jobterm.core.resolve import work_dir

_UNANSWERED = re.compile("Failed to connect|find address|timed out|CEDAR:")
_NO_GATE = "HTCondor refused the scheduler-universe job that keeps a batch in order"


def submit(transport: Transport, submission: Submission) -> SubmitResults:
    jobs, peers = submission.jobs, bystanders(submission)
    if not jobs:
        return {}
    groups = parts.divide(jobs)
    book = ledger.open_ledger(transport, jobs, _questions([group[0] for group in groups]))
    calls, failed = _calls(groups, submission, book)
    fates = book.fates | failed
    if calls:
        book = ledger.read_ledger(_send(transport, jobs, calls, book.turn), jobs)
        fates |= book.fates
    known = [
        with_fate(job, fates[job.id])
        if job.id in fates
        else job.with_attempt(submit_attempted=True)
        for job in jobs
    ]
    return fates | _start_gates(transport, known, peers, book.unwanted)


def _questions(leads: Sequence[Job]) -> str:
    """About the pool, and about the submit file of each part that has one."""
    surveys = (
        submitfile.survey_lines(job, str(number), quote(work_dir(job)), quote(remote_path(job)))
        for number, job in enumerate(leads)
        if job.spec.script
    )
    return pool_questions(leads) + "".join(surveys)


def _calls(
    groups: Sequence[Sequence[Job]], submission: Submission, book: Ledger
) -> tuple[dict[str, list[Call]], SubmitResults]:
    """The calls by folder, and failures for the jobs whose submit file cannot be used."""
    pool = read_pool(book.answers)
    calls: dict[str, list[Call]] = {}
    failed: SubmitResults = {}
    batches = by_folder({job.id: job for job in (*submission.peers, *submission.jobs)}.values())
    for number, group in enumerate(groups):
        new = [job for job in group if job.id not in book.fates]
        # A job may have been stored unchecked, and its value must not become a submit command.
        for job in new:
            if problem := refusals(job).get("condor"):
                failed[job.id] = Observation("failed", problem)
        for folder, jobs in by_folder(job for job in new if job.id not in failed).items():
            launching = submission.environments.get(jobs[0].batch_id, {})
            try:
                if jobs[0].spec.script:
                    text, count = _surveyed(book.answers, str(number), jobs[0], batches[folder])
                    call = script_call(jobs, text, count, launching, pool)
                else:
                    call = command_call(jobs, batches[folder], launching, pool)
                calls.setdefault(folder, []).append(call)
            except BadInput as error:
                failed |= {job.id: Observation("failed", str(error)) for job in jobs}
    return calls, failed


def _surveyed(answers: Sections, name: str, job: Job, batch: Sequence[Job]) -> tuple[str, int]:
    count = len(submitfile.read_survey(answers, name, job).tasks)
    launched = 1 + max(int(other.task or 0) for other in batch if other.step == job.step)
    if count < launched:
        raise BadInput(
            f"{job.spec.script} queues {count} jobs there, and {launched} were launched: "
            "check that git does not ignore the files that it lists, and launch it again"
        )
    return answers[f"text {name}"], count


def _send(
    transport: Transport, jobs: Sequence[Job], calls: Mapping[str, Sequence[Call]], turn: str
) -> Sections:
    """The calls travel in the archive, since a script's text may be shown in the command log."""
    files, lines = {}, {}
    for number, folder in enumerate(by_folder(jobs)):
        own = calls.get(folder, ())
        steps = "".join("\n".join(call.lines) + " || return\n" for call in own)
        files[folder] = {name: text for call in own for name, text in call.files.items()}
        files[folder][f"{turn}.calls"] = f"calls() {{\n{steps}:\n}}\n"
        lines[folder] = f"""{packaged("ledger.sh")}if [ "$(cat turn)" = {turn} ]; then
  install; . ./{turn}.calls; rm -f {turn}.calls
  calls >/dev/null 2>&1 </dev/null
fi
{ledger.report_line(number)}"""
    return deliver(transport, files, lines)


def _start_gates(
    transport: Transport,
    jobs: Sequence[Job],
    peers: Sequence[Job],
    unwanted: Mapping[str, list[str]],
) -> SubmitResults:
    """Jobs that would wait for ever behind a gate that the pool does not allow are withdrawn."""
    gated = {
        folder: members
        for folder, members in by_folder(jobs).items()
        if any(map(gate.is_gated, members))
    }
    if not gated:
        return {}
    files = {folder: gate.gate_files(folder, [*jobs, *peers]) for folder in gated}
    lines = {
        folder: f"{gate.removal_order(unwanted.get(folder, ()))}{gate.START}" for folder in gated
    }
    answers = deliver(transport, files, lines)
    fates: SubmitResults = {}
    for members in gated.values():
        said = answers[f"gate {batch_key(members[0])}"]
        if gate.NOT_STARTED in said and "ERROR" in said and not _UNANSWERED.search(said):
            why = ads.complaint(said.replace(gate.NOT_STARTED, ""))
            refusal = Observation("failed", f"{_NO_GATE}: {why}")
            stuck = [job for job in members if gate.is_gated(job) and job.attempt.scheduler_id]
            kept = control(transport, stuck, Control("cancel"))
            fates |= {job.id: refusal for job in stuck if job.ref not in kept}
    return fates
