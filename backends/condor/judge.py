"""What a snapshot means for each of jobterm's jobs."""

from jobterm.backends.condor import ads, attempts, events, states
from jobterm.backends.condor.ads import Ad
from jobterm.backends.condor.attempts import Trace
from jobterm.backends.condor.snapshot import Snapshot
from jobterm.backends.scheduler.layout import batch_folder
from jobterm.backends.scheduler.verdicts import forgotten_by, is_overdue, note_missing
from jobterm.core.job import ACTIVE, Job
from jobterm.core.observation import Observation

# A removed job stays in the queue while it dies, and for ever if its machine is gone.
_DYING = 900


def judge(job: Job, snapshot: Snapshot) -> Observation | None:
    """None where nothing can be said yet."""
    if snapshot.queue_of(job) is None:
        return None
    noted = snapshot.statuses.get(job.attempt.token, {})
    traces = attempts.traces(job, snapshot.story_of(job), noted)
    ad = snapshot.ad_of(job)
    seen = _in_queue(job, ad, traces, snapshot) if ad else _gone(job, traces, snapshot)
    if seen is None:
        return None
    number = max(seen.attempt, job.attempt.number)
    earlier = (attempts.interrupted(job, each) for each in traces if each.number < number)
    seen = seen._replace(attempt=number, earlier=tuple(earlier))
    if job.spec.script and (ad := ad or snapshot.past_ad_of(job)):
        log, stderr = ads.log_paths(ad)
        return seen._replace(log=log, stderr=stderr)
    return seen


def _in_queue(job: Job, ad: Ad, traces: list[Trace], snapshot: Snapshot) -> Observation | None:
    status, last = ads.status(ad), traces[-1] if traces else None
    if status in (ads.COMPLETED, ads.REMOVED):
        dying = status == ads.REMOVED and last and last.run and not last.run.ends
        if dying and snapshot.clock.now - ads.number(ad, "enteredcurrentstatus") < _DYING:
            return attempts.started(job, traces[-1])
        return _over(job, traces, states.sighting(ad, job.ref))
    seen = states.sighting(ad, job.ref)
    following = last.number + 1 if last else 0
    if seen.state in ACTIVE:
        if last and _goes_on(last):
            return attempts.started(job, last)._replace(state=seen.state, reason=seen.reason)
        if not last and ads.number(ad, "numjobstarts"):
            return seen
        return Observation("queued", f"starting on {seen.host or 'a machine'}", following)
    if last and last.run and _goes_on(last) and _is_newer(last.run, len(traces), ad):
        return None
    if seen.state == "queued" and ad.get("jobtermopen") is False:
        reasons = snapshot.reasons.get(batch_folder(job), {})
        seen = seen._replace(reason=reasons.get(job.attempt.scheduler_id, "waiting for its turn"))
    elif seen.state == "queued" and job.spec.lock and states.is_at_concurrency_limit(ad):
        seen = seen._replace(reason=f"waiting for the lock {job.spec.lock}")
    return seen._replace(attempt=following)


def _goes_on(trace: Trace) -> bool:
    """A job is still listed as running for a moment after it has terminated."""
    return all(each.code == events.TERMINATED for each in (trace.run.ends if trace.run else ()))


def _is_newer(run: events.Run, starts: int, ad: Ad) -> bool:
    """Whether the job started between the reading of the queue and that of the log."""
    since = ads.number(ad, "enteredcurrentstatus")
    return starts > ads.number(ad, "numjobstarts") and run.start.moment >= since


def _over(job: Job, traces: list[Trace], word: Observation) -> Observation:
    """`word` is HTCondor's last on the job, and an attempt's own account is more exact."""
    accounts = [each for trace in traces if (each := attempts.ended(job, trace))]
    if not job.spec.script and (done := [each for each in accounts if each.state == "done"]):
        return done[0]
    if word.holder == "dependency":
        return word._replace(attempt=traces[-1].number + 1 if traces else 0, started=None)
    if not traces or traces[-1].number < job.attempt.number:
        return word._replace(started=None, host="", usage={})
    seen = attempts.ended(job, traces[-1])
    if seen and word.exit_code is not None and seen.exit_code is not None:
        return seen
    return (seen or attempts.started(job, traces[-1]))._replace(
        state=word.state, reason=word.reason, cause=word.cause, ended=word.ended
    )


def _gone(job: Job, traces: list[Trace], snapshot: Snapshot) -> Observation | None:
    story = snapshot.story_of(job)
    if story and story.last.code == events.ABORTED:
        word = states.removal(events.message(story.last))
        return _over(job, traces, word._replace(ended=story.last.moment))
    if story and story.last.code == events.TERMINATED:
        word = attempts.exit_in(job, events.Run(story.last, []), story.last)
        return _over(job, traces, word._replace(ended=story.last.moment))
    if ad := snapshot.past_ad_of(job):
        return _over(job, traces, states.sighting(ad, job.ref))
    if job.attempt.stop == "cancel":
        return _over(job, traces, Observation("cancelled"))
    factory = snapshot.story_of(job, job.attempt.scheduler_id.partition(".")[0] + ".-1")
    if factory and not story:
        if factory.last.code == events.FACTORY_ENDED:
            return Observation("cancelled", "its cluster was removed before it was materialized")
        return Observation(job.state, "HTCondor has not materialized it yet")
    return _vanished(job, traces, snapshot.clock.now)


def _vanished(job: Job, traces: list[Trace], now: float) -> Observation | None:
    if not is_overdue(job, now):
        return note_missing(job, now)
    own = attempts.ended(job, traces[-1]) if traces else None
    if own and own.exit_code is not None:
        return own
    return _over(job, traces, Observation("lost", forgotten_by("HTCondor")))
