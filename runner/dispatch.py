"""One cycle of the runner: record what ended, start what may, then see to the rest."""

from typing import TYPE_CHECKING

from jobterm.backends.base import capabilities
from jobterm.backends.direct.host import boot_id
from jobterm.core import clock, transitions
from jobterm.core.config import Config
from jobterm.core.job import HERE, Job, missing_features
from jobterm.core.policy.order import Order
from jobterm.core.policy.plan import Facts, Plan, plan
from jobterm.core.pools import bound
from jobterm.core.rows import Row
from jobterm.core.store.store import DamagedJob, NoSuchJob
from jobterm.core.store.table import Table
from jobterm.runner.context import Context
from jobterm.runner.housekeeping import Housekeeping
from jobterm.runner.local import LocalJobs
from jobterm.runner.metrics.follower import MetricsFollower
from jobterm.runner.pollers import Pollers
from jobterm.runner.unrecorded import running_unreadable
from jobterm.runner.wait_for import ConditionWatches
from jobterm.runner.wakeup import Wakeup

if TYPE_CHECKING:
    from jobterm.runner.pools.keeper import PoolKeeper

_TICK = 1.0  # also how soon a change made on another machine is noticed
_HEAD_START = 0.01  # for a job's script, which would compete with the runner for the disk


class _Overtaken(Exception):
    """The queue changed between a plan and its carrying out."""


class Runner:
    def __init__(self, context: Context, wakeup: Wakeup) -> None:
        self._context, self._wakeup = context, wakeup
        self._table = Table(context.store)
        self._order = Order({})
        self._housekeeping = Housekeeping(context, self._table, wakeup)
        self._local = LocalJobs(context, self._housekeeping.record_code)
        self._metrics = MetricsFollower(context, self._table, wakeup)
        self._watches = ConditionWatches(context)
        self._pollers = Pollers(context, self._watches, wakeup)
        self._pools: PoolKeeper | None = None  # from the first job that has to do with one
        self._facts = Facts(context.machine_id, {})
        self._unreadable: dict[int, Row] = {}  # running, so they keep what they hold
        self._planned_on: object = None  # the outside world, as the last plan saw it
        self._changed = True
        self._draining = False
        self._counts_failures = False  # from the first job that has `max_failures`
        self._waits_outside = self._wants_gpus = False

    @property
    def is_quiet(self) -> bool:
        """Whether it can start over without cutting anything short."""
        return self._housekeeping.is_quiet and (self._pools is None or self._pools.is_quiet)

    @property
    def has_damaged_jobs(self) -> bool:
        return bool(self._table.damaged)

    def becomes_quiet(self) -> bool:
        """Wait a moment for short housekeeping, and then tell whether it `is_quiet`."""
        self._housekeeping.finish_short_ones()
        return self.is_quiet

    def use_config(self, config: Config) -> None:
        self._context.use_config(config)
        self._local.use_settings(config.local)
        self._pollers.nudge()
        self._changed = True

    def has_changes(self) -> bool:
        return self._table.is_stale() or self._context.draining != self._draining

    def cycle(self) -> float | None:
        """Run one cycle. Return how long to sleep, or None if nothing is left to do."""
        self._catch_up()
        if self._local.tend() or self._local.unsaved:
            self._catch_up()
        if self._changed and self._halt_failing_sweeps():
            self._catch_up()
        if self._dispatch():
            return _HEAD_START
        self._local.read_logs()
        self._pollers.follow(self._order)
        self._metrics.follow(self._order, self._local.jobs.values())
        busy = self._local.jobs or self._waits_outside or self._pollers.busy
        busy = busy or bool(self._unreadable and self._order.waiting)
        if self._pools:
            busy = self._pools.tend(self._order, self._facts) or busy
        self._housekeeping.do(self._order, urgent=not busy)
        if self._table.is_stale():
            return 0.0
        return (
            min(_TICK, self._local.next_check())
            if busy or self._metrics.busy or not self._housekeeping.is_quiet
            else None
        )

    def _catch_up(self) -> None:
        changed = self._table.refresh() | self._housekeeping.recheck_damaged()
        if unsaved := self._local.unsaved:  # a file that was changed by hand is in no journal
            self._table.load(unsaved)
            changed, self._local.unsaved = changed | unsaved, set()
        if changed:
            self._local.follow(self._table, changed)
            rows = [self._table.rows[key] for key in changed if key in self._table.rows]
            self._keep_pools(rows)
            self._counts_failures |= any(row.max_failures for row in rows)
            self._changed = True
        if (unreadable := running_unreadable(self._context, self._table)) != self._unreadable:
            self._unreadable, self._changed = unreadable, True

    def _keep_pools(self, changed: list[Row]) -> None:
        if not self._pools and any(row.shares_files for row in changed):
            from jobterm.runner.pools.keeper import PoolKeeper

            self._pools = PoolKeeper(self._context, self._pollers, self._wakeup)

    def _halt_failing_sweeps(self) -> bool:
        """Hold what `max_failures` says to, before it can start. A poll holds a scheduler's."""
        rows, own = self._table.rows, self._context.machine_id
        if not self._counts_failures:
            return False
        from jobterm.runner.sweeps.failures import halt, over_the_limit

        if due := [r for r in over_the_limit(rows) if r.machine == own and not r.submit_attempted]:
            halt(self._context, rows, due)
        return bool(due)

    def _dispatch(self) -> bool:
        """Plan, if anything has changed, and start jobs. Return whether to go round again soon."""
        context = self._context
        if self._changed or context.draining != self._draining:
            self._draining = context.draining
            rows = self._table.rows | self._unreadable if self._unreadable else self._table.rows
            self._order = Order(rows, self._table.damaged, self._order)
            self._survey_queue()
        machine = self._local.machine(look=self._wants_gpus, changed=self._changed)
        opened = self._watches.check("", machine, self._order.active)
        outlooks = self._pools.outlooks(self._order) if self._pools else {}
        outside = (self._local.occupancy, self._pollers.version(), self._draining, outlooks)
        if not (self._changed or opened or outside != self._planned_on):
            return False
        self._changed, self._planned_on = False, outside
        machines = {"": machine, **self._pollers.machines()}
        with self._watches.collecting():
            unmet = self._watches.unmet
            self._facts = Facts(context.machine_id, machines, unmet, self._draining, outlooks)
            starts = (planned := plan(self._order, self._facts, explain=False)).starts
        if starts and not context.store.spare_room.refill():
            self._changed = True  # the last of a full disk would only fail them, one after another
            return False
        if starts:
            self._start(planned)
        return bool(starts) or self._watches.has_unchecked("")

    def _survey_queue(self) -> None:
        """Note whether a waiting job needs the GPUs, or anything else outside, to be polled.

        Jobs that wait only for the user, or for this machine's own jobs, need neither.
        """
        order, own = self._order, self._context.machine_id
        self._waits_outside = self._wants_gpus = False
        for row in (alike[0] for alike in order.alike):
            if row.state != "queued" or row.machine != own or row.id in order.stuck:
                continue
            if missing_features(row.needs):
                continue
            ahead = order.predecessors(row)
            self._wants_gpus |= not ahead and any(a.gpus and a.site == HERE for a in row.asks)
            if not ahead and not capabilities(row.site).own_queue:
                self._wants_gpus |= row.site == HERE and bool(row.gpus or row.conditions)
                self._waits_outside |= not self._draining
            self._waits_outside |= any(other.machine != own for other in ahead)

    def _start(self, planned: Plan) -> None:
        gpu_ids, table, self._changed = dict(planned.starts), self._table, True

        def begin(job: Job) -> Job:
            if job.state != "queued" or not self._plan_stands():
                raise _Overtaken
            job = bound(job, planned.sites.get(job.id, job.site))
            started = transitions.start(job, gpu_ids[job.id], clock.now(), clock.monotonic())
            return started.with_attempt(handle={"boot": boot_id()}) if job.site == HERE else started

        try:
            jobs = self._context.store.update(gpu_ids, begin)
        except (_Overtaken, DamagedJob, NoSuchJob):
            table.load(gpu_ids)  # a file that was changed by hand is in no journal
            self._local.follow(table, gpu_ids)
            return
        self._local.start([job for job in jobs if job.site == HERE])
        self._pollers.hurry({job.site for job in jobs})

    def _plan_stands(self) -> bool:
        """Tell, under the store's lock, whether the planned-for jobs are unchanged.

        New jobs join the back of the queue, and change no plan.
        """
        changed = self._table.changes_since_refresh()
        untouched = changed is not None and not any(
            job_id in self._table.rows for job_id in changed
        )
        return untouched and not self._context.draining
