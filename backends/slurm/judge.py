"""What a snapshot means for each of jobterm's jobs."""

from collections.abc import Sequence

from jobterm.backends.scheduler.verdicts import DROPPED, forgotten_by, is_overdue, note_missing
from jobterm.backends.slurm import attempts, fields, states
from jobterm.backends.slurm.logpaths import log_paths
from jobterm.backends.slurm.reasons import plain_reason
from jobterm.backends.slurm.records import Record
from jobterm.backends.slurm.snapshot import Snapshot
from jobterm.backends.slurm.waits import Waits
from jobterm.core.job import UNSUCCESSFUL, WAITING, Job
from jobterm.core.observation import Observation

_SUBMIT_SLACK = 600  # seconds that may pass between the call of sbatch and Slurm's submit time
_UNLISTED = "squeue does not list it, but sacct has it as live: `cancel` ends it either way"


def judge(jobs: Sequence[Job], snapshot: Snapshot) -> dict[int, Observation]:
    """Jobs of another cluster, and those that nothing can be said of yet, are left out."""
    ours = [job for job in jobs if job.attempt.scheduler_id and on_cluster(job, snapshot)]
    bases = {fields.base_of(each) for each in (*snapshot.queue, *snapshot.history)}
    waits = Waits(ours, snapshot)
    seen: dict[int, Observation] = {}
    broken: set[str] = set()
    for job in sorted(ours, key=lambda each: int(fields.base_of(each.attempt.scheduler_id))):
        doomed = "doomed" in job.attempt.handle or not broken.isdisjoint(_needs(job))
        one = _seen(job, snapshot, waits) or _vanished(job, snapshot, bases, doomed)
        if one is None:
            continue
        if one.state in UNSUCCESSFUL or one.holder == "dependency":
            broken |= {job.attempt.scheduler_id, fields.base_of(job.attempt.scheduler_id)}
        elif doomed and one.state in WAITING:
            one = one._replace(handle={**one.handle, "doomed": "yes"})
        seen[job.id] = one
    return seen


def on_cluster(job: Job, snapshot: Snapshot) -> bool:
    return job.attempt.handle.get("cluster", snapshot.cluster) == snapshot.cluster


def queued_record(job: Job, snapshot: Snapshot) -> Record | None:
    """The job's row in the queue, unless its id has since been given to another job."""
    key = job.attempt.scheduler_id
    record = snapshot.queue.get(key) or snapshot.queue.get(f"{key}+0")
    if record is None or not job.id or _is_same(job, record):
        return record
    # Its comment may have been rewritten, and a requeue renews its submit time.
    return record if not record.mark and record.restarts else None


def accounted_as_live(job: Job, snapshot: Snapshot) -> Record | None:
    """Accounting's record of a job that the queue does not list, if that has it as not ended."""
    runs = _runs(job, snapshot)
    if runs and not states.is_over(runs[-1]) and job.attempt.scheduler_id not in snapshot.queue:
        return runs[-1]
    return None


def _is_same(job: Job, record: Record) -> bool:
    handle = job.attempt.handle
    if record.mark:
        return record.mark == handle.get("part")
    return -5 <= (record.submitted or 0) - float(handle.get("sent", 0)) < _SUBMIT_SLACK


def _runs(job: Job, snapshot: Snapshot) -> list[Record]:
    key = job.attempt.scheduler_id
    runs: list[Record] = []
    for run in snapshot.history.get(key) or snapshot.history.get(f"{key}+0", ()):
        restarted = (
            runs and not run.mark and runs[-1].state in ("REQUEUED", "NODE_FAIL", "PREEMPTED")
        )
        if restarted or _is_same(job, run):
            runs.append(run)
    return runs


def _needs(job: Job) -> list[str]:
    return job.attempt.handle.get("needs", "").split()


def _seen(job: Job, snapshot: Snapshot, waits: Waits) -> Observation | None:
    record, runs = queued_record(job, snapshot), _runs(job, snapshot)
    if record and runs and states.is_over(record):
        record = record._replace(peak_memory=runs[-1].peak_memory)
    elif not record and runs and states.is_over(runs[-1]):
        record = runs[-1]._replace(restarts=len(runs) - 1)
    if noted := snapshot.statuses.get(job.attempt.token):
        return attempts.of_command(job, noted, record, runs, snapshot.now)
    if record is None:
        return None
    if _dropped(job, record):
        return DROPPED
    if job.spec.script:
        seen = attempts.of_script(job, record, runs, snapshot.now)
        seen = _with_logs(job, seen, record, snapshot)
    elif record.state == "PENDING":
        seen = waits.sighting(record)
    else:
        seen = _before_the_script(job, states.sighting(record, snapshot.now), record)
    return waits.explain(job, record, seen)


def _dropped(job: Job, record: Record) -> bool:
    if record.state != "CANCELLED" or record.nodes or job.attempt.stop or not _needs(job):
        return False
    return (
        record.reason == "DependencyNeverSatisfied" if record.in_queue else not record.cancelled_by
    )


def _before_the_script(job: Job, seen: Observation, record: Record) -> Observation:
    if seen.state == "failed" and not seen.reason:
        if not record.nodes:
            why = plain_reason(record.reason) if record.reason else "no node can run it"
            return seen._replace(reason=f"Slurm rejected it: {why}")
        return seen._replace(
            reason=f"it failed on {seen.host or 'its node'} before its command started: "
            f"check that the nodes can write to {job.place.root}"
        )
    # While a requeued job's last run is cleared away, the next has not begun.
    if record.state == "COMPLETING" and job.state == "queued" and record.restarts:
        return Observation("queued", "its last run is still being cleaned up")
    return seen


def _with_logs(job: Job, seen: Observation, record: Record, snapshot: Snapshot) -> Observation:
    if not record.stdout:
        handle = job.attempt.handle
        record = record._replace(stdout=handle.get("out", ""), stderr=handle.get("err", ""))
    log, stderr = log_paths(record, job.attempt.scheduler_id, snapshot.user)
    return seen._replace(log=log, stderr=stderr)


def _vanished(job: Job, snapshot: Snapshot, bases: set[str], doomed: bool) -> Observation | None:
    """Neither the queue, accounting nor the job itself tells how it ended."""
    noted = snapshot.statuses.get(job.attempt.token)
    ran = bool(noted or job.attempt.started)
    if job.attempt.stop == "cancel":
        return Observation("cancelled")
    if doomed and not ran:
        return DROPPED
    if snapshot.accounting == "down":
        return None
    if accounted_as_live(job, snapshot):
        return Observation(job.state, _UNLISTED, holder=job.holder)
    # Slurm keeps no record of a task that is cancelled before it is split off its array.
    base, _, task = job.attempt.scheduler_id.partition("_")
    unsplit = task and base in bases and not ran and not _runs(job, snapshot)
    if unsplit and not job.spec.script:
        return Observation("cancelled")
    if snapshot.accounting == "yes":
        if not is_overdue(job, snapshot.now):
            return note_missing(job, snapshot.now)
        if unsplit:
            return Observation("cancelled")
    known = attempts.unfinished(job, noted) if noted else Observation("lost")
    return known._replace(reason=forgotten_by("Slurm"))
