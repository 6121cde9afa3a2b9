"""Joining what a job's attempts wrote of themselves with what HTCondor logged of them."""

from collections.abc import Mapping
from typing import NamedTuple

from jobterm.backends.condor import ads, events, states
from jobterm.backends.condor.events import Event, Run, Story
from jobterm.backends.condor.layout import is_transferred
from jobterm.backends.scheduler.starter import first_attempt
from jobterm.backends.script import status as statuses
from jobterm.backends.script.status import Status
from jobterm.core.job import Job
from jobterm.core.observation import Observation


class Trace(NamedTuple):
    """What is known of one attempt that started."""

    number: int
    run: Run | None
    status: Status


def traces(job: Job, story: Story | None, noted: Mapping[int, Status]) -> list[Trace]:
    """A folder that an earlier entry in the queue has left is passed over, as the job does."""
    token, first = job.attempt.token, first_attempt(job)
    while noted.get(first, {}).get("token", token) != token:
        first += 1
    runs = dict(enumerate(story.runs if story else (), first))
    numbers = sorted({*runs, *(number for number in noted if number >= first)})
    return [Trace(number, runs.get(number), noted.get(number, {})) for number in numbers]


def started(job: Job, trace: Trace) -> Observation:
    seen = statuses.sighting(trace.status)._replace(attempt=trace.number)
    if trace.run:
        seen = seen._replace(
            started=seen.started or trace.run.start.moment, host=trace.run.host or seen.host
        )
    return seen._replace(log=f"{job.run_dir}/log-{trace.number}") if is_transferred(job) else seen


def ended(job: Job, trace: Trace) -> Observation | None:
    """How the attempt ended, or None if nothing says."""
    own = statuses.outcome(job, trace.status)
    logged = _logged(job, trace.run) if trace.run else None
    if own and own.state == "done" and is_transferred(job):
        own = own if logged and logged.state == "done" else None  # its results must be home too
    from_outside = "signal" in trace.status and "stop" not in trace.status
    said = (logged or own) if from_outside or not own else own
    if said is None:
        return None
    return started(job, trace)._replace(
        state=said.state,
        reason=said.reason,
        cause=said.cause,
        exit_code=own.exit_code if own else said.exit_code,
        ended=said.ended,
        usage=_usage(trace.run),
    )


def interrupted(job: Job, trace: Trace) -> Observation:
    """An attempt that another has followed, or will."""
    return ended(job, trace) or started(job, trace)._replace(
        state="failed", reason="HTCondor lost it, and queued it again", cause="node"
    )


def exit_in(job: Job, run: Run, event: Event) -> Observation:
    """A submit file can name another exit code than 0 as its success."""
    success = {"jobsuccessexitcode": int(job.attempt.handle.get("success", 0))}
    return states.exit_of({**events.as_ad(run, event), **success})


def _logged(job: Job, run: Run) -> Observation | None:
    if not run.ends:
        return None
    first = run.ends[0]
    if "exitbysignal" in events.as_ad(run, first):
        seen = exit_in(job, run, first)
    elif hold := run.ended_by(events.HELD):
        seen = Observation("failed", f"held: {states.hold_words(events.as_ad(run, hold))}")
    elif removed := run.ended_by(events.ABORTED):
        seen = states.removal(events.message(removed))
    elif first.code == events.EVICTED:
        seen = Observation("failed", "HTCondor took its machine away", cause="preempted")
    else:
        seen = Observation("failed", f"its machine failed: {events.message(first)}", cause="node")
    return seen._replace(ended=first.moment)


def _usage(run: Run | None) -> dict[str, str]:
    event = run.ended_by(events.TERMINATED, events.EVICTED) if run else None
    return ads.usage(events.as_ad(run, event)) if run and event else {}
