"""Finding out which attempts a scheduler already has, so that none is submitted twice or lost.

The ledger is the record that `sh/ledger.sh` keeps of each call, in the batch's folder.
"""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from shlex import quote
from typing import NamedTuple

from jobterm.backends.scheduler.calls import UNWANTED, SubmitResults, deferred
from jobterm.backends.scheduler.dialect import Dialect
from jobterm.backends.scheduler.layout import by_folder
from jobterm.backends.scheduler.listing import DROPPED
from jobterm.backends.scheduler.records import unless_adopted
from jobterm.backends.scheduler.session import Sections
from jobterm.backends.script.sh_files import shell_file
from jobterm.core.job import Job
from jobterm.core.observation import Observation

AT_THE_LIMIT = "the site's limit on queued jobs is reached"
_NO_ID = ("", "void", "full", "refused", "dropped", "unknown")


class _Entry(NamedTuple):
    """What came of one line of a part's manifest."""

    token: str
    task: str  # its index in the part
    result: str  # the part's id in the scheduler, or one of `_NO_ID`
    handle: Mapping[str, str]
    said: str  # by the submit command


class Ledger:
    """The records of some batches' folders, as `report` printed them."""

    def __init__(self, dialect: Dialect, folders: Iterable[str], answer: Sections) -> None:
        self._dialect, self.answer = dialect, answer
        self._numbers = {folder: number for number, folder in enumerate(folders)}
        self._last_handle: Mapping[str, str] = {}

    def results(self, jobs: Iterable[Job]) -> SubmitResults:
        """Say what came of offering each job. One that no call has named is left out."""
        results: SubmitResults = {}
        for folder, members in by_folder(jobs).items():
            by_token = {job.attempt.token: job for job in members}
            for entry in self._entries(folder):
                if job := by_token.get(entry.token):
                    result = self._result(job, entry)
                    if job.id not in results or not _is_deferred(result):
                        results[job.id] = result
            taken = (
                with_result(job, results[job.id])
                for job in members
                if job.id in results and results[job.id].scheduler_id
            )
            description = self.answer[f"folder {self._numbers[folder]}"]
            for job in self._dialect.annotate(taken, description):
                results[job.id] = results[job.id]._replace(
                    handle=job.attempt.handle, log=job.attempt.log, stderr=job.attempt.stderr
                )
        return results

    def outstanding(self, jobs: Iterable[Job]) -> SubmitResults:
        """Return the results of the jobs that must not be offered again."""
        return {key: each for key, each in self.results(jobs).items() if not _is_deferred(each)}

    def unwanted(self) -> dict[str, list[str]]:
        """List, by folder, the ids of the entries that were queued for no job."""
        return {
            folder: [
                self._dialect.job_id(entry.result, entry.task)
                for entry in self._entries(folder)
                if entry.token == UNWANTED and entry.result not in _NO_ID
            ]
            for folder in self._numbers
        }

    def _entries(self, folder: str) -> Iterator[_Entry]:
        prefix = f"part {self._numbers[folder]} "
        for title, body in self.answer.items():
            if title.startswith(prefix):
                name = title.removeprefix(prefix)
                result, sent, facts, *lines = body.splitlines()
                when, _, _, count, *needs = sent.split() or ("0", "", "", str(len(lines)))
                handle = json.loads(facts) | {"part": name, "sent": when, "size": count}
                if needs:
                    handle["needs"] = " ".join(dict.fromkeys(needs))
                said = self.answer.get(f"said {name}", "")
                for position, (index, token) in enumerate(map(str.split, lines)):
                    fitted = position < int(count)
                    yield _Entry(token, index, result if fitted else "full", handle, said)

    def _result(self, job: Job, entry: _Entry) -> Observation:
        dialect = self._dialect
        if entry.result not in _NO_ID:
            handle = {**entry.handle, "first": str(job.attempt.number)}
            if handle != self._last_handle:  # so that a part's jobs hold only one
                self._last_handle = handle
            scheduler_id = dialect.job_id(entry.result, entry.task)
            taken = Observation("queued", scheduler_id=scheduler_id, handle=self._last_handle)
            return still_held(job, taken)
        said = dialect.submit_complaint(entry.said) if entry.said.strip() else ""
        match entry.result:
            case "refused":
                return Observation("failed", f"{dialect.submitter} refused it: {said}")
            case "void":
                return deferred(dialect.title, said or "an earlier try was cut short")
            case "full":
                return deferred(dialect.title, AT_THE_LIMIT)
            case "dropped":
                return DROPPED
            case "unknown":
                why = "and without accounting nothing says if it ran: resume it if not"
                return Observation("lost", f"{dialect.submitter} gave no answer, {why}")
        return Observation("queued", unanswered(dialect))


def new_turn() -> str:
    return os.urandom(8).hex()


def protocol(dialect: Dialect, turn: str) -> str:
    """Assemble the shell of the protocol. The dialect's comes last, to replace defaults."""
    own = shell_file("ledger", __file__) + shell_file("submit", __file__)
    return f"turn={turn}\n{own}{dialect.submit_shell}"


def for_each(function: str, folders: Iterable[str]) -> str:
    """Write the shell that calls a function with each folder and its number."""
    return "".join(
        f"({function} {quote(folder)} {number}) || exit 1\n"
        for number, folder in enumerate(folders)
    )


def open_ledger(dialect: Dialect, jobs: Sequence[Job], turn: str, survey: str = "") -> Ledger:
    """Take the turn and read the records, after running the shell of `survey`.

    From then on, no earlier submitter can hand over a job that the ledger leaves out.
    """
    folders, ours = by_folder(jobs), unless_adopted(jobs)
    # Asked again once it has the turn, since an adopter that came before that may have had it.
    script = f"{ours}{protocol(dialect, turn)}{survey}\n{for_each('take_turn', folders)}{ours}"
    answer = dialect.session.ask(script, f"reach {dialect.title}", timeout=300)
    return Ledger(dialect, folders, answer)


def locate(dialect: Dialect, jobs: Sequence[Job]) -> tuple[list[Job], list[Job]]:
    """Fill in the ids of jobs whose submission was never confirmed.

    Returns the jobs that can be acted on, and those that the scheduler may or may not have.
    """
    results = _look_for(dialect, unconfirmed(jobs))
    unclear = {key for key, result in results.items() if result.reason == unanswered(dialect)}
    known = [with_result(job, results[job.id]) if job.id in results else job for job in jobs]
    return [j for j in known if j.id not in unclear], [j for j in jobs if j.id in unclear]


def follow_unsent(dialect: Dialect, jobs: Sequence[Job]) -> SubmitResults:
    """Say what a poll knows of the jobs that have no id.

    A cancelled one is not offered again: it ends here, unless the scheduler may have taken it.
    """
    unsent = [job for job in jobs if not job.attempt.scheduler_id]
    waiting = unanswered(dialect)
    seen = {
        job.id: Observation("queued", job.attempt.handle.get("deferred", waiting))
        for job in unsent
        if job.state == "queued"
    }
    cancelled = [job for job in unsent if job.attempt.stop]
    seen |= {job.id: Observation("cancelled") for job in cancelled}
    results = _look_for(dialect, cancelled).items()
    return seen | {key: one for key, one in results if one.scheduler_id or one.reason == waiting}


def _look_for(dialect: Dialect, jobs: Sequence[Job]) -> SubmitResults:
    return open_ledger(dialect, jobs, new_turn()).outstanding(jobs) if jobs else {}


def unconfirmed(jobs: Iterable[Job]) -> list[Job]:
    """Pick the jobs that the scheduler may have, under an id that is not known."""
    return [job for job in jobs if job.attempt.submit_attempted and not job.attempt.scheduler_id]


def unanswered(dialect: Dialect) -> str:
    return f"{dialect.submitter} gave no answer; jobterm is finding out if {dialect.title} has it"


def with_result(job: Job, result: Observation) -> Job:
    """Return the job as the store will have it once the result is recorded."""
    known = job.with_attempt(
        scheduler_id=result.scheduler_id, handle=result.handle, submit_attempted=True
    )
    return known._replace(state=result.state, holder=result.holder)


def still_held(job: Job, result: Observation) -> Observation:
    """Keep a held job held: it was submitted so, or must be when it is offered again."""
    if job.state == "held" and result.state == "queued":
        return result._replace(state="held", holder=job.holder)
    return result


def _is_deferred(result: Observation) -> bool:
    return "deferred" in result.handle
