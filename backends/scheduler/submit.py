"""Handing jobs to a scheduler exactly once, in a fixed number of round trips.

1. Take each batch's turn, settle the calls that left no answer, and read the ledger.
2. Send the files, make a call for each part that is still due, and read the ledger again.
"""

import json
from collections.abc import Hashable, Sequence
from shlex import join, quote

from jobterm.backends.base import Submission
from jobterm.backends.scheduler import ledger, polling
from jobterm.backends.scheduler.calls import (
    Call,
    CallBuilder,
    Part,
    SubmitResults,
    deferred,
    new_name,
)
from jobterm.backends.scheduler.control import cancel_superseded
from jobterm.backends.scheduler.dialect import Dialect
from jobterm.backends.scheduler.layout import batch_folder, by_folder, part_path
from jobterm.backends.scheduler.ledger import Ledger, with_result
from jobterm.backends.scheduler.session import Parcel
from jobterm.core.errors import BadInput
from jobterm.core.job import Job
from jobterm.core.observation import Observation
from jobterm.core.secrets import masked_env, masked_text
from jobterm.core.transitions import earlier_tokens


def submit(dialect: Dialect, submission: Submission) -> SubmitResults:
    jobs, turn = submission.jobs, ledger.new_turn()
    if not jobs:
        return {}
    book = ledger.open_ledger(dialect, jobs, turn, dialect.survey(jobs))
    results = book.outstanding(jobs)
    builder = dialect.builder(dialect.session, submission, book.answer)
    parts, failed = divide(builder, [job for job in jobs if job.id not in results])
    results |= failed
    if parts:
        peers = _refreshed(dialect, builder, _settled(submission, results))
        parts, kept = builder.arrange(parts, peers)
        calls = _Calls(builder, parts, list(by_folder(jobs)))
        results |= kept | calls.failed
        if due := [job for job in jobs if job.id not in results]:
            cancel_superseded(dialect, _superseded(book, jobs))
            book = calls.send(dialect, turn)
            untried = [part for part in parts if part.name in book.answer["full"].split()]
            full = deferred(dialect.title, ledger.AT_THE_LIMIT)
            results |= book.results(due) | {job.id: full for part in untried for job in part.jobs}
    waiting = deferred(dialect.title, f"it follows jobs that {dialect.title} has not taken")
    results = {job.id: ledger.still_held(job, results.get(job.id, waiting)) for job in jobs}
    offered = (with_result(job, results[job.id]) for job in jobs)
    return results | dialect.after_submit(offered, _bystanders(submission), book.unwanted())


def preview(dialect: Dialect, submission: Submission) -> str:
    """Show what `submit` would send, with secrets masked."""
    jobs = [_masked(job) for job in submission.jobs]
    builder = dialect.builder(dialect.session, submission._replace(jobs=jobs), None)
    parts, failed = divide(builder, jobs)
    if failed:
        raise BadInput(next(iter(failed.values())).reason)
    parts, kept = builder.arrange(parts, submission.peers)
    reasons = dict.fromkeys(result.reason for result in kept.values())
    notes = [f"# Some jobs would not be submitted now: {reason}\n" for reason in reasons]
    return masked_text("\n".join([*builder.show(parts), *notes]))


def divide(builder: CallBuilder, jobs: Sequence[Job]) -> tuple[list[Part], SubmitResults]:
    """Group the jobs that are alike into parts, and fail those that the builder refuses."""
    groups: dict[Hashable, list[Job]] = {}
    failed: SubmitResults = {}
    for job in jobs:
        try:
            key = (batch_folder(job), job.step, job.state, builder.likeness(job))
            groups.setdefault(key, []).append(job)
        except BadInput as problem:
            failed[job.id] = Observation("failed", str(problem))
    parts = []
    for alike in groups.values():
        size = builder.part_size(alike[0]) or len(alike)
        parts += [Part(new_name(), alike[at : at + size]) for at in range(0, len(alike), size)]
    return parts, failed


def _refreshed(dialect: Dialect, builder: CallBuilder, peers: Sequence[Job]) -> list[Job]:
    """Bring up to date the peers that a call may name."""
    live = list(filter(builder.may_depend_on, peers))
    seen = polling.current(dialect, live) if live else {}
    current = {}
    for job in live:
        if job.id in seen and "missing" not in seen[job.id].handle:
            current[job.id] = job._replace(state=seen[job.id].state, holder=seen[job.id].holder)
        else:  # nothing is known of it, so nothing may be made to depend on it yet
            current[job.id] = job.with_attempt(scheduler_id="")
    return [current.get(job.id, job) for job in peers]


class _Calls:
    """The files and the shell of a submission's calls."""

    def __init__(self, builder: CallBuilder, parts: Sequence[Part], folders: Sequence[str]) -> None:
        self._folders = folders
        self.failed: SubmitResults = {}
        self._files: dict[str, str] = {}
        self._parcel = Parcel(folders)
        self._lines: list[str] = []
        self._quotas: dict[Hashable, int] = {}
        for part in parts:
            try:
                call = builder.call(part)
                self._parcel.add(call.scripts)
            except BadInput as problem:
                self.failed |= {job.id: Observation("failed", str(problem)) for job in part.jobs}
                self._lines.append(f"id_{part.name}=none")
                continue
            for name, helper in call.helpers:
                self._add(part.lead, name, helper._replace(quota=call.quota))
            numbered = {str(index): job.attempt.token for index, job in enumerate(part.jobs)}
            self._add(part.lead, part.name, call._replace(tokens=call.tokens or numbered))

    def _add(self, job: Job, name: str, call: Call) -> None:
        manifest = [json.dumps(dict(call.facts)), *map(" ".join, call.tokens.items()), ""]
        self._files |= {**call.files, part_path(job, name): "\n".join(manifest)}
        quota = self._quotas.setdefault(call.quota, len(self._quotas))
        begin = join(["begin", batch_folder(job), name, str(len(call.tokens) or 1), str(quota)])
        self._lines += [begin, call.script, f"id_{name.replace('-', '_')}=$id"]

    def send(self, dialect: Dialect, turn: str) -> Ledger:
        """Make the calls. They travel as a file, since the command log may show a script."""
        folders = self._folders
        path = f"{folders[0]}/parts/{turn}.calls"
        script = (
            f"{ledger.protocol(dialect, turn)}make_calls {quote(path)} {join(folders)}\n"
            f"{ledger.for_each('report', folders)}"
        )
        files = self._parcel.add([*self._files.items(), (path, "\n".join([*self._lines, ""]))])
        purpose, timeout = f"submit to {dialect.title}", dialect.submit_timeout
        answer = dialect.session.ask(script, purpose, files=files, timeout=timeout)
        return Ledger(dialect, folders, answer)


def _superseded(book: Ledger, jobs: Sequence[Job]) -> list[Job]:
    """Find the earlier submissions that were not seen to run and end. Their ids are only keys."""
    earlier: list[Job] = []
    for job in jobs:
        over = {each.token for each in job.attempts if each.outcome not in (None, "lost")}
        for token in earlier_tokens(job.attempt.token):
            if token not in over:
                keyed = job._replace(id=len(earlier) + 1, batch_id=job.batch_id or job.id)
                earlier.append(keyed.with_attempt(token=token))
    for key, result in (results := book.results(earlier)).items():
        earlier[key - 1] = with_result(earlier[key - 1], result)
    return [job for job in earlier if job.id in results and job.attempt.scheduler_id]


def _bystanders(submission: Submission) -> list[Job]:
    """Pick the peers that are not being offered themselves."""
    offered = {job.id for job in submission.jobs}
    return [job for job in submission.peers if job.id not in offered]


def _settled(submission: Submission, results: SubmitResults) -> list[Job]:
    """List the jobs that the new calls may have to wait for."""
    known = (with_result(job, results[job.id]) for job in submission.jobs if job.id in results)
    return [*_bystanders(submission), *known]


def _masked(job: Job) -> Job:
    spec = job.spec._replace(
        env=masked_env(job.spec.env), resume_env=masked_env(job.spec.resume_env)
    )
    return job._replace(spec=spec, params=masked_env(job.params))
