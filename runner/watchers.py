"""A thread for each scheduler or host that has this machine's jobs, so none holds up another."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from jobterm.core import clock
from jobterm.core.job import HERE, Job, Site
from jobterm.core.machine import Machine
from jobterm.core.policy.order import Order
from jobterm.core.policy.plan import hosts_of
from jobterm.core.rows import Row
from jobterm.runner.context import Context
from jobterm.runner.wait_for import ConditionWatches
from jobterm.runner.wakeup import Wakeup

if TYPE_CHECKING:
    from jobterm.runner.watcher import Watcher

_HOST_SIGHT_LASTS = 60.0


class Watchers:
    def __init__(self, context: Context, watches: ConditionWatches, wakeup: Wakeup) -> None:
        self._context, self._watches, self._wakeup = context, watches, wakeup
        self._watchers: dict[Site, Watcher] = {}
        self._followed: Order | None = None

    @property
    def busy(self) -> bool:
        return bool(self._watchers)

    def follow(self, order: Order) -> None:
        """Start and stop threads, so that just the sites with work have one."""
        # First, as a site may have work again: the runner leaves if it sees no watcher.
        for site, watcher in list(self._watchers.items()):
            if watcher.has_left():
                del self._watchers[site]
                self._followed = None
        if order is not self._followed:
            self._followed, wanted = order, self._sites_with_work(order)
            for site in wanted - self._watchers.keys():
                from jobterm.runner.watcher import Watcher

                self._watchers[site] = Watcher(self._context, site, self._watches, self._wakeup)
            for site, watcher in self._watchers.items():
                watcher.update(order, wanted=site in wanted)

    def _sites_with_work(self, order: Order) -> set[Site]:
        own = self._context.machine_id
        alike = (*([row] for row in order.active), *order.alike)
        rows = [row for each in alike if each[0].hosts or each[0].site != HERE for row in each]
        return {
            Site(remote, row.backend)
            for row in rows
            if row.machine == own and _needs_watching(row, order)
            for remote in hosts_of(row)
        }

    def nudge(self) -> None:
        for watcher in self._watchers.values():
            watcher.nudge()

    def machines(self) -> Mapping[str, Machine | str]:
        """Each plain host as it was last seen, or why its jobs must wait."""
        found: dict[str, Machine | str] = {}
        for site, watcher in self._watchers.items():
            status = watcher.status
            fresh = status.seen is not None and clock.now() - status.seen < _HOST_SIGHT_LASTS
            if status.machine and not site.scheduled:
                found[site.remote] = status.problem or (
                    status.machine if fresh else "being checked"
                )
        return found

    def version(self) -> object:
        """Differs whenever `machines` may."""
        return [each.status.tried for site, each in self._watchers.items() if not site.scheduled]

    def start(self, jobs: Sequence[Job]) -> None:
        """Jobs that the plan has started on plain hosts."""
        for job in jobs:
            if watcher := self._watchers.get(job.site):
                watcher.hurry()


def _needs_watching(row: Row, order: Order) -> bool:
    if row.stopping or row.state not in ("queued", "held"):
        return True
    if row.holder == "dependency" or not row.submit_attempted:
        # It may be due for submitting, unless it is stuck, or held on a plain host.
        return row.id not in order.stuck and (row.site.scheduled or row.state == "queued")
    return row.holder != "user" or not row.scheduler_id
