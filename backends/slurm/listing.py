"""Asking squeue and sacct about jobs, and what their answers mean for each of jobterm's."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from shlex import quote

from jobterm.backends.scheduler.conditions import describe
from jobterm.backends.scheduler.layout import batch_folder, has_run_script
from jobterm.backends.scheduler.listing import DROPPED, LAG, Listing, Live, Report
from jobterm.backends.scheduler.session import Sections
from jobterm.backends.script.sh_files import shell_file
from jobterm.backends.script.status import Status
from jobterm.backends.slurm import fields, foreign_jobs, records, states
from jobterm.backends.slurm.records import END, FIELD, Record
from jobterm.backends.slurm.wait_job import is_wait_job
from jobterm.backends.transport.base import Transport
from jobterm.core import clock
from jobterm.core.errors import BadInput
from jobterm.core.job import ACTIVE, WAITING, Job, Site
from jobterm.core.observation import Observation
from jobterm.core.poll_memo import PollMemo
from jobterm.core.units import short_moment

_RECENT = "--starttime=now-24hours --endtime=now --state=BF,CA,CD,DL,F,NF,OOM,PR,TO"
_FORMAT = f":{FIELD},".join(records.QUEUE_FIELDS.split()) + f":{END}"
_IDS_PER_ARGUMENT = 10_000  # one argument holds 128 kB
_SUBMIT_SLACK = 600  # seconds that may pass between the call of sbatch and Slurm's submit time
_UNLISTED = "squeue does not list it, but sacct has it as live: `cancel` ends it either way"
_INTERRUPTED = ("REQUEUED", "NODE_FAIL", "PREEMPTED")


def poll_script(jobs: Sequence[Job], *, history: bool, recent: bool) -> str:
    ids = (job.attempt.scheduler_id for job in jobs if history and job.attempt.scheduler_id)
    bases = list(dict.fromkeys(map(fields.base_of, ids)))
    accounts = [f'--user="$me" {_RECENT}'] if recent else []
    for first in range(0, len(bases), _IDS_PER_ARGUMENT):
        accounts.append(quote("--jobs=" + ",".join(bases[first : first + _IDS_PER_ARGUMENT])))
    return _script('--user="$me"', accounts)


def lookup_script(scheduler_id: str) -> str:
    wanted = fields.job_id(scheduler_id)
    if wanted is None or wanted.step:
        raise BadInput(f"{scheduler_id!r} is not a Slurm job id, such as 123 or 123_4.")
    return _script(f"--jobs={wanted.base}", [f"--allusers --jobs={wanted.base}"])


def _script(which: str, accounts: Sequence[str]) -> str:
    calls = "".join(f"accounts {each}\n" for each in accounts)
    return f"""field={quote(FIELD)}
{shell_file("poll", __file__)}section queue; queue {which} --Format={quote(_FORMAT)}
section folded; folded_ids {which}
section accounts; choose_columns {records.ACCOUNT_FIELDS}
{calls}section facts; facts"""


class KeptFacts:
    """What a poll needs and rarely changes, so that it is asked once an hour."""

    def __init__(self) -> None:
        self._shell, self._until = "", 0.0

    def as_shell(self) -> str:
        return self._shell if clock.monotonic() < self._until else ""

    def learn(self, sections: Sections) -> None:
        facts = records.parse_settings(sections["facts"])
        if "place" in facts:
            names = {"kept_at": "place", "kept_cluster": "ClusterName", "kept_columns": "columns"}
            self._shell = "".join(f"{k}={quote(facts.get(v, ''))}\n" for k, v in names.items())
            self._until = clock.monotonic() + 3600


class SlurmListing(Listing):
    requeued = Observation("failed", "requeued by Slurm or by hand")

    def __init__(
        self,
        sections: Sections,
        jobs: Sequence[Job],
        site: Site,
        transport: Transport,
        memo: PollMemo,
    ):
        facts = records.parse_settings(sections["facts"])
        self.now, self.cluster = float(facts["now"]), facts.get("ClusterName", "")
        self.queue = records.parse_queue(sections["queue"], memo, sections["folded"])  # by id
        self._history = records.by_job(records.parse_accounts(sections["accounts"]))
        self._user, self._accounting = facts["user"], facts["accounting"]
        self._jobs, self._site, self._transport, self._memo = jobs, site, transport, memo
        self._waiting: dict[str, Report] = {}  # the thousands of tasks in an array share a record

    def out_of_reach(self, job: Job) -> str:
        its = job.attempt.handle.get("cluster", self.cluster)
        return (
            "" if its == self.cluster else f"it is on the cluster {its}, and this is {self.cluster}"
        )

    def record(self, job: Job) -> Record | None:
        """Find the job's row in the queue, unless its id has since been given to another job."""
        key = job.attempt.scheduler_id
        record = self.queue.get(key) or self.queue.get(f"{key}+0")
        if record is None or not job.id or _is_same(job, record):
            return record
        # Its comment may have been rewritten, and a requeue renews its submit time.
        return record if not record.mark and record.restarts else None

    def live(self, job: Job) -> Live | None:
        """Find a live job in the queue or, after a look with history, in sacct."""
        record = self.record(job)
        if job.attempt.scheduler_id not in self.queue and not record:
            record = next(reversed(self._runs(job)), None)
        if record is None or states.is_over(record) or self.out_of_reach(job):
            return None
        return Live(states.state_of(record), record)

    def _runs(self, job: Job) -> list[Record]:
        key = job.attempt.scheduler_id
        runs: list[Record] = []
        for run in self._history.get(key) or self._history.get(f"{key}+0", []):
            if (runs and not run.mark and runs[-1].state in _INTERRUPTED) or _is_same(job, run):
                runs.append(run)
        return runs

    def noted_ending(self, status: Status) -> Observation | None:
        word = status.get("slurm")
        if word == "REQUEUED":
            return None if "next" in status else self.requeued
        return states.verdict(word) if word else None

    def report(self, job: Job, begun: int) -> Report:
        record = self.record(job)
        if record and record.state == "PENDING" and not (begun or job.spec.script):
            if record.raw_id not in self._waiting:
                self._waiting[record.raw_id] = Report(self._word(job, record))
            return self._waiting[record.raw_id]
        runs = self._runs(job)
        if record and runs and states.is_over(record):
            record = record._replace(peak_memory=runs[-1].peak_memory)
        elif not record and runs and states.is_over(runs[-1]):
            record = runs[-1]._replace(restarts=len(runs) - 1)
        if record is None:
            return self._unknown(job, bool(begun or runs or job.attempt.started))
        if job.spec.script:  # it writes no notes, so each restart that Slurm counts is an attempt
            past = [self._run(each) for each in runs[: record.restarts]]
            word = self._with_logs(job, record, self._word(job, record))
            return Report(word, past, record.restarts, counted=True)
        if not begun:
            return Report(self._before_the_script(job, record))
        usage = states.usage(record) if record.nodes else {}
        return Report(
            states.sighting(record, self.now)._replace(usage=usage),
            [self._run(each) for each in runs],
            record.restarts,
            # An epilog can take minutes. Until it ends, only the reason tells of a lack of memory.
            clearing_up=record.state != "RUNNING" and record.reason != "OutOfMemory",
            must_agree=record.state == "OUT_OF_MEMORY",
        )

    def _run(self, run: Record) -> Observation:
        if states.is_over(run):
            return states.sighting(run, self.now)
        usage = states.usage(run) if run.ended else {}
        return self.requeued._replace(started=run.started, ended=run.ended, usage=usage)

    def _word(self, job: Job, record: Record) -> Observation:
        if _was_dropped(job, record):
            return DROPPED
        seen = states.sighting(record, self.now)
        if seen.state == "queued" and record.dependency and record.reason in ("Dependency", ""):
            return seen._replace(reason=self._dependency(job, record) or seen.reason)
        return seen

    def _dependency(self, job: Job, record: Record) -> str:
        """Say what a job waits for, by the names that the user knows."""
        bases = [fields.base_of(each) for _, each in fields.dependencies(record.dependency) if each]
        if names := list(dict.fromkeys(self._names[each] for each in bases if each in self._names)):
            return "after " + ", ".join(names[-3:])
        rows = [self.queue[each] for each in bases if each in self.queue]
        if wait_jobs := list(filter(is_wait_job, rows)):
            return describe(job, (*job.batch_wait_for, *job.spec.wait_for)) + _hindrance(wait_jobs)
        return f"waiting for the lock {job.spec.lock}" if job.spec.lock and not bases else ""

    def _before_the_script(self, job: Job, record: Record) -> Observation:
        seen = self._word(job, record)
        if seen.state == "failed" and not seen.reason:
            if not record.nodes:
                why = states.plain_reason(record.reason) if record.reason else "no node can run it"
                return seen._replace(reason=f"Slurm rejected it: {why}")
            return seen._replace(
                reason=f"it failed on {seen.host or 'its node'} before its command started: "
                f"check that the nodes can write to {job.place.root}"
            )
        # While a requeued job's last run is cleared away, the next has not begun.
        if record.state == "COMPLETING" and job.state == "queued" and record.restarts:
            return Observation("queued", "its last run is still being cleaned up")
        return seen

    def _with_logs(self, job: Job, record: Record, seen: Observation) -> Observation:
        handle = job.attempt.handle
        if not record.nodes and handle.get("name", record.name) != record.name:
            seen = seen._replace(handle={**seen.handle, "name": record.name})  # it will start so
        record = records.as_submitted(record, handle)
        log, stderr = records.log_paths(record, job.attempt.scheduler_id, self._user)
        return seen._replace(log=log, stderr=stderr)

    def _unknown(self, job: Job, ran: bool) -> Report:
        if self._accounting == "down":
            return Report(None, lag=None)
        if self.live(job):
            return Report(
                None, lag=0, presumed=Observation(job.state, _UNLISTED, holder=job.holder)
            )
        lag = LAG if self._accounting == "yes" else 0
        # Slurm keeps no record of a task that is cancelled before it is split off its array.
        base, _, task = job.attempt.scheduler_id.partition("_")
        if task and not ran and base in self._bases and (lag or not job.spec.script):
            return Report(
                None, lag=lag if job.spec.script else 0, presumed=Observation("cancelled")
            )
        return Report(None, lag=lag)

    @cached_property
    def _names(self) -> dict[str, str]:
        return {fields.base_of(j.attempt.scheduler_id): j.step_name or j.name for j in self._jobs}

    @cached_property
    def _bases(self) -> set[str]:
        return {fields.base_of(each) for each in (*self.queue, *self._history)}

    def foreign_jobs(self, own: Sequence[Job]) -> list[Job]:
        # An id that now names another job in the queue is no longer ours.
        ours = (j for j in own if j.attempt.scheduler_id not in self.queue or self.record(j))
        ids = {job.attempt.scheduler_id for job in ours}
        rows = foreign_jobs.worth_listing(foreign_jobs.latest(self.queue, self._history), ids)
        return foreign_jobs.as_jobs(self._site, rows, self._user, self.now, self._memo)

    def find(self, scheduler_id: str) -> list[Job]:
        rows = foreign_jobs.named(foreign_jobs.latest(self.queue, self._history), scheduler_id)
        logged = foreign_jobs.with_logs_from_script(self._transport, rows)
        return foreign_jobs.as_jobs(self._site, logged, self._user, self.now, PollMemo())

    def details(self, job: Job) -> Mapping[str, str]:
        key = job.attempt.scheduler_id
        record = dict(foreign_jobs.latest(self.queue, self._history)).get(key)
        if record is None or (job.id and record.mark not in ("", job.attempt.handle.get("part"))):
            return {}
        state = states.state_of(record)
        start = record.started if state in WAITING else None
        return {
            "Slurm state": record.state,
            "Slurm reason": record.reason,
            "expected start": short_moment(start, clock.now()) if start else "",
            "dependency": record.dependency,
            "partition": record.partition,
            "nodes": record.nodes,
            "resources": record.tres,
            "restarts": str(record.restarts or ""),
            "nice": str(record.nice or ""),
            "cancelled by uid": record.cancelled_by,
            "time so far": states.usage(record).get("time", "") if state in ACTIVE else "",
            "Slurm's messages": f"{batch_folder(job)}/out/{key}" if has_run_script(job) else "",
        }


def _is_same(job: Job, record: Record) -> bool:
    handle = job.attempt.handle
    if record.mark:
        return record.mark == handle.get("part")
    return -5 <= (record.submitted or 0) - float(handle.get("sent", 0)) < _SUBMIT_SLACK


def _was_dropped(job: Job, record: Record) -> bool:
    depends = job.attempt.handle.get("needs")
    if record.state != "CANCELLED" or record.nodes or job.attempt.stop or not depends:
        return False
    return (
        record.reason == "DependencyNeverSatisfied" if record.in_queue else not record.cancelled_by
    )


def _hindrance(wait_jobs: Sequence[Record]) -> str:
    """Point out a limit that a wait job is too small for, since that never lifts."""
    for each in wait_jobs:
        if each.state == "PENDING" and each.reason.startswith("QOSMin"):
            return (
                f", but the job that checks it cannot start ({each.reason}): "
                f"`scontrol update JobId={each.raw_id} Partition=NAME` moves it to one for CPU jobs"
            )
    return ""
