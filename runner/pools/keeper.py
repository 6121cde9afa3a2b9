"""Keeping pools going: moving waiting jobs, and the errands that their members need."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from typing import cast

from jobterm.backends.base import HostBackend, capabilities
from jobterm.core import clock, sending
from jobterm.core.job import HERE, Job, Site, machine_title
from jobterm.core.policy.order import Order
from jobterm.core.policy.plan import Facts, Outlook
from jobterm.core.policy.pools import Move, plan_moves
from jobterm.core.pools import bound, still_on
from jobterm.core.rows import Row
from jobterm.core.store.store import DamagedJob, NoSuchJob
from jobterm.runner.context import Context
from jobterm.runner.pollers import Pollers
from jobterm.runner.pools.errands import Errands
from jobterm.runner.pools.outlook import look_at, outlooks, schedulers_to_compare
from jobterm.runner.sites.status import poll_floor
from jobterm.runner.wakeup import Wakeup

_SETTLING = 2.0  # a GPU that a job has just left may still look busy
_AFTER_COMING_BACK = 30.0
_UNWILLING_FOR = 120.0
_LISTENING = 3  # seconds, after which the jobs that have started since are included


class PoolKeeper:
    def __init__(self, context: Context, pollers: Pollers, wakeup: Wakeup) -> None:
        self._context, self._pollers = context, pollers
        self._errands, self._listeners = Errands(context, wakeup), Errands(context, wakeup)
        self._facts: Facts | None = None
        self._wanted: dict[Move, float] = {}  # since when, with no break
        self._heard_of: defaultdict[Site, set[str]] = defaultdict(set)  # tokens of ended attempts
        self._times_moved: Counter[int] = Counter()
        self._taking_back: dict[int, tuple[Site, str]] = {}  # from where, and its id there
        self._unwilling: dict[Site, float] = {}  # schedulers that would not let go, and until when

    @property
    def is_quiet(self) -> bool:
        return self._errands.are_idle

    def outlooks(self, order: Order) -> dict[Site, Outlook]:
        sites = {ask.site for row in self._waiting(order) for ask in row.asks if ask.ready}
        return outlooks(self._context, sites)

    def tend(self, order: Order, facts: Facts) -> bool:
        """Do what is due, given the last plan's facts. Return whether any work is left."""
        waiting = self._waiting(order)
        self._note_unwilling(order)
        if facts is not self._facts:
            self._facts, now = facts, clock.monotonic()
            unwilling = [site for site, until in self._unwilling.items() if now < until]
            moves = plan_moves(order, facts, unwilling).moves if waiting else []
            self._wanted = {move: self._wanted.get(move, now) for move in moves}
        self._move(order)
        self._join_members(waiting)
        self._compare_schedulers([row for row in waiting if not order.obstacle(row)])
        self._listen_for_ends(order, waiting)
        are_due = self._bring_results_home(order)
        self._errands.forget_unasked()
        return are_due or bool(self._wanted) or not self.is_quiet

    def _waiting(self, order: Order) -> list[Row]:
        """Return one of each kind of queued job."""
        rows = (alike[0] for alike in order.alike if alike[0].members)
        own = (row for row in rows if row.machine == self._context.machine_id)
        return [row for row in own if row.state == "queued" and row.id not in order.stuck]

    def _patience(self, move: Move, row: Row) -> float:
        """Return for how long a move must have been called for, so that no queue is churned."""
        times = self._times_moved[move.id]
        if move.why == "overflow":
            return _AFTER_COMING_BACK * 2.0 ** (times - 1) if times else _SETTLING
        if move.why == "late":
            return (2 * poll_floor(self._context, row.site) + _SETTLING) * 2.0**times
        return 0.0

    def _move(self, order: Order) -> None:
        now = clock.monotonic()
        due = {
            move.id: move
            for move, since in self._wanted.items()
            if move.id in order.jobs and now - since >= self._patience(move, order.jobs[move.id])
        }

        def moved(job: Job) -> Job:
            if job.site != order.jobs[job.id].site or job.state != "queued":
                return job
            move = sending.taken_back if capabilities(job.site).own_queue else bound
            return move(job, due[job.id].to)

        self._wanted = {move: since for move, since in self._wanted.items() if move.id not in due}
        try:
            jobs = self._context.store.update(due, moved) if due else []
        except (DamagedJob, NoSuchJob):
            return
        for job in (job for job in jobs if job.sending):
            self._times_moved[job.id] += 1
            self._taking_back[job.id] = job.site, job.attempt.scheduler_id
        sources = {job.site for job in jobs if job.sending}
        self._pollers.hurry(sources | {move.to for move in due.values()} - {HERE})

    def _note_unwilling(self, order: Order) -> None:
        """Leave a scheduler alone for a while if a job that was to leave it still waits there."""
        for job_id, (site, entry) in list(self._taking_back.items()):
            if not ((row := order.jobs.get(job_id)) and row.leaving):
                del self._taking_back[job_id]
                if row and (row.state, row.site, row.scheduler_id) == ("queued", site, entry):
                    self._unwilling[site] = clock.monotonic() + _UNWILLING_FOR

    def _join_members(self, waiting: Sequence[Row]) -> None:
        for site in {ask.site for row in waiting for ask in row.asks if not ask.ready}:
            from jobterm.runner.pools.joining import join

            ids = [r.id for r in waiting if any(a.site == site and not a.ready for a in r.asks)]
            tell = f"{machine_title(site.remote)} takes no job of its pool yet"
            self._errands.start(f"join {site}", partial(join, self._context, site, ids), 1, tell)

    def _compare_schedulers(self, due: Sequence[Row]) -> None:
        for site in {site for row in due for site in schedulers_to_compare(row)}:
            ids = [row.id for row in due if site in schedulers_to_compare(row)]
            work = partial(self._look_at, site, ids)
            self._errands.start(f"look at {site}", work, poll_floor(self._context, site))

    def _look_at(self, site: Site, ids: Sequence[int]) -> None:
        look_at(self._context, site, self._context.jobs(ids))

    def _listen_for_ends(self, order: Order, waiting: Sequence[Row]) -> None:
        """Hear at once of a job's end on a host that jobs wait for. A poll could be seconds off."""
        own = self._context.machine_id
        hosts = {
            a.site
            for r in waiting
            for a in r.asks
            if a.remote and not capabilities(a.site).own_queue
        }
        for site in hosts:
            if ids := [row.id for row in order.active if (row.site, row.machine) == (site, own)]:
                self._listeners.start(f"listen to {site}", partial(self._listen, site, ids))

    def _listen(self, site: Site, ids: Sequence[int]) -> None:
        jobs = self._context.jobs(ids)
        heard = self._heard_of[site] & {job.attempt.token for job in jobs}
        backend = cast(HostBackend, self._context.machine_backend(site.remote))
        ended = backend.await_end([j for j in jobs if j.attempt.token not in heard], _LISTENING)
        self._heard_of[site] = heard | {job.attempt.token for job in ended}
        if ended:
            self._pollers.hurry([site])

    def _bring_results_home(self, order: Order) -> bool:
        own = self._context.machine_id
        due = [row for row in order.results_due.values() if row.machine == own]
        for remote in {row.remote for row in due}:
            from jobterm.runner.results.homeward import bring_home

            ids = [row.id for row in due if row.remote == remote]
            running = [row.id for row in order.active if row.remote == remote]
            work = partial(bring_home, self._context, ids, running)
            self._errands.start(f"results on {remote}", work, 0, still_on(remote))
        return bool(due)
