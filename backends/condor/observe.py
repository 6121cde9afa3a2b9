"""A poll."""

import contextlib
from collections.abc import Sequence
from shlex import quote

from jobterm.backends.base import Poll
from jobterm.backends.condor import ads
from jobterm.backends.condor.judge import judge
from jobterm.backends.condor.layout import OPEN, schedd_of
from jobterm.backends.condor.others import other_jobs
from jobterm.backends.condor.remote import ask, in_folder
from jobterm.backends.condor.snapshot import Snapshot, look
from jobterm.backends.condor.syntax import selections
from jobterm.backends.scheduler.layout import batch_folder, batch_key
from jobterm.backends.transport.base import Transport
from jobterm.core.errors import ActionFailed
from jobterm.core.job import Job, Site
from jobterm.core.observation import Observation

_GATE_HELD = "the job that keeps its batch in order is held: `condor_release {}` lets it go on"


def observe(transport: Transport, site: Site, jobs: Sequence[Job]) -> Poll:
    snapshot = look(transport, jobs, history=True)
    sent = [job for job in jobs if job.attempt.scheduler_id]
    seen = {job.id: one for job in sent if (one := judge(job, snapshot))}
    seen |= _mind_gates(transport, [job for job in sent if job.id in seen], snapshot, seen)
    own = {
        job.attempt.scheduler_id
        for job in sent
        if schedd_of(job) == snapshot.schedd and (snapshot.ad_of(job) or snapshot.past_ad_of(job))
    }
    return Poll(seen, other_jobs(site, snapshot, own))


def _mind_gates(
    transport: Transport, jobs: Sequence[Job], snapshot: Snapshot, seen: dict[int, Observation]
) -> dict[int, Observation]:
    """Starts a gate again that was removed, and explains the jobs behind one that is held."""
    gates: dict[str, dict[int, str]] = {}  # their ids, by batch and then by status
    for queue in snapshot.queues.values():
        for key, ad in queue.items():
            if "jobtermgate" in ad:
                gates.setdefault(ad["jobtermgate"], {})[ads.status(ad)] = key
    explained = {}
    unguarded: dict[str, list[str]] = {}
    for job in jobs:
        closed = (snapshot.ad_of(job) or {}).get("jobtermopen") is False
        if not closed or seen[job.id].state != "queued":
            continue
        gate = gates.get(batch_key(job), {})
        if ads.IDLE in gate or ads.RUNNING in gate:
            continue
        if ads.HELD in gate:
            explained[job.id] = seen[job.id]._replace(reason=_GATE_HELD.format(gate[ads.HELD]))
        else:
            unguarded.setdefault(batch_folder(job), []).append(job.attempt.scheduler_id)
    if unguarded:
        script = "".join(in_folder(folder, _revival(ids)) for folder, ids in unguarded.items())
        with contextlib.suppress(ActionFailed):  # the next poll tries again
            ask(transport, script, "start the gate")
    return explained


def _revival(ids: Sequence[str]) -> str:
    """With no plan, the jobs were closed by an edit that was cut short, and wait for nothing."""
    opening = (f"ask condor_qedit -constraint {quote(s)} {OPEN} true" for s in selections(ids))
    return f"if [ -f plan ]; then start_gate; else {'; '.join(opening)}; fi"
