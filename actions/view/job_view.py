"""Every job as a user should see it: its true state, why it waits, and what its log says."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from jobterm.actions.view.wait_reasons import WaitReasons, is_momentary
from jobterm.backends.base import capabilities
from jobterm.core import clock
from jobterm.core.job import ACTIVE, HERE, LIVE, Site
from jobterm.core.machine import Machine
from jobterm.core.policy.order import Order
from jobterm.core.rows import Row
from jobterm.core.store.table import Table
from jobterm.runner import gpus
from jobterm.runner.context import Context
from jobterm.runner.problems import problems_version, recent_problems
from jobterm.runner.sites.status import SiteStatus, note_look, read_status, status_version
from jobterm.runner.unrecorded import disk_trouble, ended_unrecorded, running_unreadable

if TYPE_CHECKING:
    from jobterm.actions.view.progress import RunningLogs
    from jobterm.core.policy.forecast import Forecast
    from jobterm.runner.sites.poll_cache import CachedPoll

_GPU_STATUS_LASTS = 5.0
_LOOK_NOTED_EVERY = 15.0
_ROWS_BETWEEN_LIMITS = 100
_NO_ROOM = "waiting until the state folder can be written"


class JobView:
    """The rows that both fronts show, read from the disk alone. For one thread at a time.

    `rows` is replaced, never changed, and a row that has not changed stays the same object. Jobs
    launched by other means are shown for the `watched` sites.
    """

    def __init__(self, context: Context, watched: Sequence[Site] = ()) -> None:
        self.context = context
        self.watched = list(watched)
        self.table = Table(context.store)
        self.order = Order({})
        self.rows: Mapping[str, Row] = {}
        self.sites: list[SiteStatus] = []  # remotes and schedulers: watched, or with live jobs
        self.machines: dict[str, Machine] = {}  # by remote
        self.problems: list[str] = []
        self.draining = False
        self._waits = WaitReasons(context)
        self._cached_polls: dict[Site, CachedPoll] = {}
        self._versions: dict[object, object] = {}
        self._pinned: dict[str, Row] = {}
        self._pinned_at: dict[Site, object] = {}  # the version of the site's status by then
        self._unread: dict[str, Row] = {}  # `rows`, before the logs are laid over them
        self._running: RunningLogs | None = None
        self._live_sites: set[Site] = set()
        self._pool_sites: set[Site] = set()
        self._looked_at: Machine | None = None
        self._limited_at = 0  # how many rows were left
        self._disk_trouble = ""
        self._stale = True

    def load_history(self, count: int | None = None) -> None:
        """Load the latest ended jobs, or all of them. They show after the next `refresh`."""
        self._catch_up()
        if count is None:
            self.table.load_all()
        else:
            self.table.load_recent(count)
        self._stale = True

    def limit_history(self, count: int) -> None:
        """Forget the oldest ended jobs once enough were added, for a front that stays open."""
        if len(self.table.rows) > max(count, self._limited_at) + _ROWS_BETWEEN_LIMITS:
            self.table.forget_old(count)
            self._limited_at, self._stale = len(self.table.rows), True
        self._limited_at = min(self._limited_at, len(self.table.rows))

    def load(self, ids: Iterable[int]) -> None:
        self._catch_up()
        self.table.load(set(ids) - self.table.rows.keys())
        self._stale = True

    def rows_of(self, ids: Sequence[int]) -> list[Row]:
        self.load(ids)
        self.refresh()
        return [row for job_id in ids if (row := self.rows.get(str(job_id)))]

    def latest(self, rows: Sequence[Row]) -> list[Row]:
        """Return the same jobs as they are now. One that is gone stays as it was."""
        self.watched += {row.site for row in rows if not row.id} - set(self.watched)
        if unknown := [row.id for row in rows if row.id and row.id not in self.table.rows]:
            self.load(unknown)
        self.refresh()
        return [self.rows.get(row.key, row) for row in rows]

    def pin(self, rows: Iterable[Row]) -> None:
        """Show jobs that were looked up in a scheduler, until a poll has newer word of them."""
        pinned = {row.key: row for row in rows}
        self._pinned |= pinned
        for site in {row.site for row in pinned.values()}:
            self._pinned_at[site] = status_version(self.context, site)
        self._stale = True

    def look_at_gpus(self) -> None:
        """Ask the driver, which can take seconds. Unlike the rest, any thread may call it."""
        self._looked_at = gpus.look_here(self.context)

    def look_if_needed(self) -> None:
        """Ask the driver only if a job waits for a GPU and nobody has asked lately."""
        self._catch_up()
        if any(
            r.gpus and r.state == "queued" and (r.site == HERE or r.pool)
            for r in self.table.rows.values()
        ):
            self._looked_at = gpus.this_machine(self.context, _GPU_STATUS_LASTS)

    def refresh(self) -> bool:
        """Catch up with the store, the caches and the logs. Return whether anything changed."""
        self._catch_up()
        self._note_look()
        changed = self._read_sites()
        self._stale |= bool(self._disk_trouble)  # no journal tells of a job's end then
        self._disk_trouble = disk_trouble(self.context)
        self._stale |= bool(self._disk_trouble)
        if self._has_new_version("problems", problems_version(self.context)) or self._stale:
            self.problems = [*self.table.damaged.values(), *recent_problems(self.context)]
            self.problems += filter(None, [self._disk_trouble])
            changed = True
        self._stale |= self._has_new_version("drain", self.context.draining)
        self._stale |= self._has_new_version("waits", self._waits.version(self.machines))
        rebuilt, self._stale = self._stale, False
        if rebuilt:
            self._rebuild()
        return self._read_logs(rebuilt) or changed

    def is_only_in_pools(self, site: Site) -> bool:
        """Tell whether nothing but a pool's jobs brings this site into view."""
        return site in self._pool_sites and site not in self.watched

    def forecast(self) -> "Forecast":
        """When this machine's direct jobs, and those of its pools, will end."""
        from jobterm.core.policy.forecast import forecast

        rows = {row.id: self.rows.get(row.key, row) for row in self.order.active}
        facts = self._waits.facts(self.machines, self.sites)
        return forecast({**self.table.rows, **rows}, facts, clock.now())

    def _catch_up(self) -> None:
        if self.table.refresh():
            self._stale = True
            live = [row for row in self.table.rows.values() if row.state in LIVE]
            pairs = {(host, row.backend) for row in live for host in row.hosts or (row.remote,)}
            pooled = {row.group: row for row in live if row.members}.values()
            members = {ask.site for row in pooled for ask in row.asks if ask.ready}
            self._live_sites = {Site(*pair) for pair in pairs} | members
            self._pool_sites = members | {row.site for row in live if row.pool}
            self._pool_sites -= {row.site for row in live if not row.pool}

    def _note_look(self) -> None:
        """Keep the runner's polls prompt where the jobs in view are."""
        for site in self._live_sites:
            moment = clock.monotonic() // _LOOK_NOTED_EVERY
            if capabilities(site).own_queue and self._has_new_version(("look", site), moment):
                note_look(self.context, site)

    def _has_new_version(self, name: object, version: object) -> bool:
        new = self._versions.get(name, self) != version
        self._versions[name] = version
        return new

    def _read_sites(self) -> bool:
        context = self.context
        sites = [s for s in dict.fromkeys([*self.watched, *sorted(self._live_sites)]) if s != HERE]
        versions = [(site, site in self.watched, status_version(context, site)) for site in sites]
        elsewhere = self._has_new_version("sites", versions)
        if elsewhere:
            self.sites = [read_status(context, site) for site in sites]
            self._stale = True
            for site, *version in versions:
                if self._has_new_version(site, version):
                    self._read_poll_cache(site)
        here = self._has_new_version(HERE, (status_version(context, HERE), self._looked_at))
        if here or elsewhere:
            newest = max(
                gpus.last_seen(context), self._looked_at or Machine(), key=lambda m: m.seen
            )
            hosts = {each.site.remote: each.machine for each in self.sites if each.machine}
            self.machines = {"": newest, **hosts}
        return here or elsewhere

    def _read_poll_cache(self, site: Site) -> None:
        from jobterm.runner.sites.poll_cache import read_poll_cache

        seen = read_poll_cache(self.context, site, others=site in self.watched)
        is_newer = self._pinned_at.get(site) != status_version(self.context, site)
        for row in seen.others if is_newer else ():
            self._pinned.pop(row.key, None)
        self._cached_polls[site] = seen

    def _rebuild(self) -> None:
        self.draining = self.context.draining
        self.order = Order(self.table.rows, self.table.damaged)
        told = {k: v for seen in self._cached_polls.values() for k, v in seen.reasons.items()}
        rows = {str(job_id): row for job_id, row in self.table.rows.items()}
        order = self.order
        if unreadable := running_unreadable(self.context, self.table):
            order = Order(self.table.rows | unreadable, self.table.damaged)
        waiting = self._waits.explained(order, self.machines, self.sites, told)
        rows.update(waiting)
        if self._disk_trouble:
            due = (row for row in waiting.values() if row.state == "queued" and is_momentary(row))
            rows.update((row.key, row.with_reason(_NO_ROOM)) for row in due)
            rows.update(ended_unrecorded(self.context, self.order.active))
        for site in self.watched:
            if seen := self._cached_polls.get(site):
                rows.update((row.key, row) for row in seen.others)
        self._unread = rows | self._pinned

    def _read_logs(self, rebuilt: bool) -> bool:
        active = [row for row in self.order.active if self._unread[row.key].state in ACTIVE]
        if active and self._running is None:
            from jobterm.actions.view.progress import RunningLogs

            self._running = RunningLogs(self.context)
        read = self._running.rows(active) if self._running else {}
        if not rebuilt and all(self.rows.get(key) == row for key, row in read.items()):
            return False
        self.rows = self._unread | read if read else self._unread
        return True


def in_listing_order(rows: Iterable[Row]) -> list[Row]:
    """Sort rows: ended, running, then waiting in queue order, with ours before foreign ones."""

    def place(row: Row) -> tuple[int, bool, float, int]:
        stage = 0 if row.state not in LIVE else 1 if row.state in ACTIVE else 2
        return stage, not row.id, row.queue_order if stage == 2 and row.id else row.id, row.id

    return sorted(rows, key=place)
