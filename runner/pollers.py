"""A polling thread for each scheduler or host with this machine's jobs: none holds up another."""

import threading
from collections.abc import Iterable, Mapping

from jobterm.backends.base import capabilities
from jobterm.core import clock
from jobterm.core.errors import JobtermError
from jobterm.core.job import ADOPTED, HERE, Site
from jobterm.core.machine import Machine
from jobterm.core.policy.order import Order
from jobterm.core.policy.plan import hosts_of
from jobterm.core.rows import Row
from jobterm.runner.context import Context
from jobterm.runner.sites.resting import Rest
from jobterm.runner.sites.status import SiteStatus, next_poll
from jobterm.runner.wait_for import ConditionWatches
from jobterm.runner.wakeup import Wakeup

_HOST_STATUS_LASTS = 60.0
# How long a pool waits for a host before it goes on to the next. A login with a cold nvidia-smi
# takes several seconds, and a host that refuses, or was silent at the launch, is not waited for.
_FIRST_ANSWER = 15.0
_LEAST_PAUSE = 0.2
_AFTER_A_CRASH = 30.0
_WHILE_RESTING = 2.0  # how soon it notices a change, or that somebody is looking


class Pollers:
    """Keeps one `Poller` for each site that has work."""

    def __init__(self, context: Context, watches: ConditionWatches, wakeup: Wakeup) -> None:
        self._context, self._watches, self._wakeup = context, watches, wakeup
        self._pollers: dict[Site, Poller] = {}
        self._followed: Order | None = None

    @property
    def busy(self) -> bool:
        return bool(self._pollers)

    def follow(self, order: Order) -> None:
        """Start and stop threads, so that just the sites with work have one."""
        # First, as a site may have work again: the runner leaves if it sees no watcher.
        for site, poller in list(self._pollers.items()):
            if poller.has_left():
                del self._pollers[site]
                self._followed = None
        if order is not self._followed:
            self._followed, wanted = order, self._sites_with_work(order)
            for site in wanted - self._pollers.keys():
                self._context.store.spare_room.refill()  # so that ends are saved on a full disk
                self._pollers[site] = Poller(self._context, site, self._watches, self._wakeup)
            for site, poller in self._pollers.items():
                poller.update(order, wanted=site in wanted)

    def _sites_with_work(self, order: Order) -> set[Site]:
        own = self._context.machine_id
        alike = (*([row] for row in order.active), *order.alike)
        rows = [row for each in alike if each[0].hosts or each[0].site != HERE for row in each]
        pooled = (each[0] for each in order.alike if each[0].members and each[0].machine == own)
        due = (r for r in pooled if r.state == "queued" and not order.obstacle(r))
        members = {ask.site for row in due for ask in row.asks if ask.ready} - {HERE}
        return members | {
            Site(remote, row.backend)
            for row in rows
            if row.machine in (own, ADOPTED) and _needs_polling(row, order)
            for remote in hosts_of(row)
        }

    def nudge(self) -> None:
        for poller in self._pollers.values():
            poller.nudge()

    def machines(self) -> Mapping[str, Machine | str]:
        """Each plain host as it was last seen, or why its jobs must wait."""
        found: dict[str, Machine | str] = {}
        for site, poller in self._pollers.items():
            status = poller.status
            fresh = status.seen is not None and clock.now() - status.seen < _HOST_STATUS_LASTS
            if status.machine:
                found[site.remote] = status.problem or (
                    status.machine if fresh else "being checked"
                )
            elif not capabilities(site).own_queue and (
                status.problem or poller.age > _FIRST_ANSWER
            ):
                found[site.remote] = status.problem or "being checked"
        return found

    def version(self) -> object:
        """Return a value that differs whenever `machines` may."""
        hosts = (each for site, each in self._pollers.items() if not capabilities(site).own_queue)
        return [(each.status.tried, each.age > _FIRST_ANSWER) for each in hosts]

    def hurry(self, sites: Iterable[Site]) -> None:
        """Poll these sites at once, which gives them the jobs that they are due."""
        for site in sites:
            if poller := self._pollers.get(site):
                poller.hurry()


def _needs_polling(row: Row, order: Order) -> bool:
    if row.stopping or row.state not in ("queued", "held"):
        return True
    if row.holder == "dependency" or not row.submit_attempted:
        # It may be due for submitting, unless it is stuck, or held on a plain host.
        takes_it = capabilities(row.site).own_queue or row.state == "queued"
        return takes_it and row.id not in order.stuck
    return row.holder != "user" or not row.scheduler_id


class Poller:
    """The thread that keeps up with one scheduler or host."""

    def __init__(
        self, context: Context, site: Site, watches: ConditionWatches, wakeup: Wakeup
    ) -> None:
        self.status = SiteStatus(site)
        self._context, self._site, self._watches, self._wakeup = context, site, watches, wakeup
        self._order, self._began = Order({}), clock.monotonic()
        self._rest = Rest(context, site) if capabilities(site).own_queue else None
        self._wanted, self._hurried = True, False
        self._nudge = threading.Event()
        self._thread = threading.Thread(target=self._loop, name=str(site), daemon=True)
        self._thread.start()

    @property
    def age(self) -> float:
        return clock.monotonic() - self._began

    def update(self, order: Order, *, wanted: bool) -> None:
        self._order, self._wanted = order, wanted
        if not wanted:
            self._nudge.set()

    def hurry(self) -> None:
        """Poll now, whatever the floor."""
        self._hurried = True
        self._nudge.set()

    def nudge(self) -> None:
        """Work out again when the next poll is due."""
        self._nudge.set()

    def has_left(self) -> bool:
        return not self._thread.is_alive()

    def _loop(self) -> None:
        while self._wanted:
            try:
                pause = self._round()
            except JobtermError:
                pause = 1.0
            except Exception:  # one site's trouble must not end the others' polling
                from traceback import print_exc

                print_exc()
                pause = _AFTER_A_CRASH
            self._wakeup.ring()
            self._nudge.wait(max(_LEAST_PAUSE, pause))
            self._nudge.clear()

    def _round(self) -> float:
        from jobterm.runner.sites.poll import poll_site

        force, self._hurried = self._hurried, False
        rest = self._rest.pause(self._order, self.status.tried) if self._rest else 0.0
        if not force and 0 <= clock.now() - self.status.tried < rest:
            return _WHILE_RESTING
        status = self.status = poll_site(self._context, self._site, force=force, partial=rest > 0)
        if status.machine and not status.problem:
            self._watches.check(self._site.remote, status.machine, self._order.active)
        return next_poll(self._context, status, clock.now())
