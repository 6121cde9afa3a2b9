"""Deciding what became of a job, from the scheduler's report and its attempts' own notes."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from jobterm.backends.scheduler.format1 import has_old_starter
from jobterm.backends.scheduler.listing import DROPPED, TIMED_OUT, Listing, Report
from jobterm.backends.scheduler.starter import first_attempt
from jobterm.backends.script.status import Status, number, outcome, sighting
from jobterm.core.job import ACTIVE, ENDED, UNSUCCESSFUL, WAITING, Job
from jobterm.core.observation import Observation

Notes = Mapping[int, Status]  # by attempt


def observations(
    jobs: Sequence[Job], listing: Listing, notes: Mapping[str, Notes], scheduler: str
) -> dict[int, Observation]:
    """Judge each job that something can be said of. `notes` are by token."""
    seen: dict[int, Observation] = {}
    # A scheduler may drop a job whose dependency failed, and keep no record of it.
    broken: set[str] = set()
    reached = (job for job in jobs if job.attempt.scheduler_id and not listing.out_of_reach(job))
    for job in sorted(reached, key=_submission):
        handle, token = job.attempt.handle, job.attempt.token
        doomed = "doomed" in handle or not broken.isdisjoint(handle.get("needs", "").split())
        first, noted = _own_notes(job, notes[token]) if token in notes else (0, {})
        report = listing.report(job, max(noted) - first + 1 if noted else 0)
        if report is None:
            continue
        one = report.word
        if one is None or noted or report.runs or report.restarts:
            history = _History(job, listing, report, first or first_attempt(job), noted)
            one = history.observation(doomed, scheduler)
        if one is None:
            continue
        if one.state in UNSUCCESSFUL or one.holder == "dependency":
            broken |= {job.attempt.scheduler_id, str(_submission(job))}
        elif doomed and one.state in WAITING:
            one = one._replace(handle={**one.handle, "doomed": "yes"})
        seen[job.id] = one
    return seen


def _submission(job: Job) -> int:
    """Return the number that an id begins with, which all the jobs of an array share."""
    digits = re.match("[0-9]+", job.attempt.scheduler_id)
    return int(digits[0]) if digits else 0


def _own_notes(job: Job, noted: Notes) -> tuple[int, Notes]:
    """Pass over the folders that an earlier entry in the queue has left, as the starter does."""
    token, first = job.attempt.token, first_attempt(job)
    own = {n: status for n, status in noted.items() if status.get("token", token) == token}
    while first in noted and first not in own:
        first += 1
    return first, {n: status for n, status in own.items() if status}


class _Start(NamedTuple):
    """What is known of one attempt that started."""

    number: int
    status: Status
    run: Observation | None  # the scheduler's account, where its runs are counted


class _History:
    """One job's attempts, joined with the scheduler's runs."""

    def __init__(self, job: Job, listing: Listing, report: Report, first: int, noted: Notes):
        self._job, self._listing, self._report, self._first = job, listing, report, first
        runs = dict(enumerate(report.runs, first)) if report.counted else {}
        self._starts = {
            n: _Start(n, noted.get(n, {}), runs.get(n)) for n in sorted({*runs, *noted})
        }

    def observation(self, doomed: bool, scheduler: str) -> Observation | None:
        word, current = self._report.word, max(self._current(), self._job.attempt.number)
        start = self._starts.get(current)
        live = word and word.state not in ENDED and word.holder != "dependency"
        done = next(filter(self._succeeded, self._starts.values()), None)
        if done and (not live or self._report.clearing_up):
            seen = self._ended(done, word if done is start else None)
            current = max(done.number, self._job.attempt.number)
        elif word is None:
            seen = self._vanished(start, doomed, scheduler)
        elif live:
            seen = self._running(start, word) if start else word._replace(usage={})
        else:
            seen = self._ended(start, word) if start else word
        if seen is None:
            return None
        if word and word.log:
            seen = seen._replace(log=word.log, stderr=word.stderr)
        earlier = (self._interrupted(each) for n, each in self._starts.items() if n < current)
        return seen._replace(attempt=current, earlier=tuple(earlier))

    def _current(self) -> int:
        """Number the attempt that the scheduler's present word is about."""
        report, last = self._report, max(self._starts, default=0)
        waits = report.word is not None and report.word.state in WAITING
        if report.counted:
            return max(self._first + report.restarts, last + waits)
        if not last or (status := self._starts[last].status).get("verdict") == "0":
            return last
        if report.word is None:
            asked = "next" in status and "unrequeued" not in status
            return last + (asked or self._listing.noted_ending(status) is self._listing.requeued)
        if (restart := number(status, "restart")) is not None:
            return last + (report.restarts > restart)
        return last + ("exit" in status and waits and report.restarts > 0)

    def _succeeded(self, start: _Start) -> bool:
        """Tell whether an attempt succeeded.

        An exit code of 0 is not enough: the starter rules out that the scheduler ended it.
        """
        own = outcome(self._job, start.status)
        judged = start.status.get("verdict") == "0" or has_old_starter(self._job)
        return bool(own and own.state == "done" and judged and not self._is_disputed(start))

    def _is_disputed(self, start: _Start) -> bool:
        other = start.run or self._report.word
        return self._report.must_agree and not (other and other.state == "done")

    def _started(self, start: _Start) -> Observation:
        own, run, prefix = sighting(start.status), start.run, self._report.log_prefix
        spans = re.findall("([0-9]+)(?:-([0-9]+))?", start.status.get("gpus", ""))
        return own._replace(
            attempt=start.number,
            started=own.started or (run.started if run else None),
            host=start.status.get("node") or (run.host if run else "") or own.host,
            gpu_ids=tuple(n for low, high in spans for n in range(int(low), int(high or low) + 1)),
            log=prefix and f"{prefix}{start.number}",
        )

    def _running(self, start: _Start, word: Observation) -> Observation:
        own = self._started(start)
        if word.state not in ACTIVE:  # it started after the queue was read
            return own
        started, host = word.started or own.started, word.host or own.host
        own = own._replace(handle={**own.handle, **word.handle})
        return own._replace(state=word.state, reason=word.reason, started=started, host=host)

    def _ended(self, start: _Start, word: Observation | None) -> Observation | None:
        """Decide whose account of an attempt's end stands. None if there is none."""
        status, own = start.status, outcome(self._job, start.status)
        run = start.run if start.run and start.run.state in ENDED else None
        forced = word or self._listing.noted_ending(status)
        disputed = own and own.state == "done" and self._is_disputed(start)
        timed_out = TIMED_OUT if status.get("stop") == "timeout" else None
        if self._succeeded(start):
            said = own
        elif forced and forced.exit_code is None:
            said = forced if word and word.state == "cancelled" else timed_out or forced
        elif disputed or (run and "signal" in status and "stop" not in status):
            said = word or run
        else:
            said = own or timed_out or word or run
        if said is None:
            return None
        accounts = [each for each in ((word, run, own) if disputed else (own, word, run)) if each]
        return self._started(start)._replace(
            state=said.state,
            reason=said.reason,
            cause=said.cause,
            exit_code=next((a.exit_code for a in accounts if a.exit_code is not None), None),
            ended=next((each.ended for each in accounts if each.ended), None),
            usage=next((each.usage for each in accounts if each.usage), {}),
        )

    def _interrupted(self, start: _Start) -> Observation:
        """Tell how an attempt ended that another has followed, or will."""
        run, began = None, number(start.status, "started") or 0
        if self._report.runs and not self._report.counted:
            run = min(self._report.runs, key=lambda each: abs((each.started or 0) - began))
        seen = self._ended(start, run if run and run.cause in ("node", "preempted") else None)
        if seen is None:
            reason, cause = self._listing.requeued.reason, self._listing.requeued.cause
            seen = self._started(start)._replace(state="failed", reason=reason, cause=cause)
        return seen._replace(usage=run.usage) if run else seen

    def _vanished(self, start: _Start | None, doomed: bool, scheduler: str) -> Observation | None:
        """Judge a job that the scheduler does not know. Only its own notes can make it done."""
        job, lag, now = self._job, self._report.lag, self._listing.now
        own = self._ended(start, None) if start else None
        status = start.status if start else {}
        if own and ("verdict" in status or self._listing.noted_ending(status)):
            return own
        word = Observation("lost", f"{scheduler} has forgotten it, and nothing says how it ended")
        if job.attempt.stop == "cancel":
            word = Observation("cancelled")
        elif doomed and not self._starts and not job.attempt.started:
            return DROPPED
        elif lag is None:
            return None
        elif lag and "missing" not in job.attempt.handle:
            return Observation(job.state, job.reason, handle={"missing": f"{now:.0f}"})
        elif lag and now - float(job.attempt.handle["missing"]) < lag:
            return None
        elif self._report.presumed or (own and own.exit_code is not None):
            return self._report.presumed or own
        return self._ended(start, word) if start else word
