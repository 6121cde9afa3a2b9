"""The thread that keeps up with one scheduler or host."""

import threading
import traceback

from jobterm.core import clock
from jobterm.core.errors import JobtermError
from jobterm.core.job import Site
from jobterm.core.policy.order import Order
from jobterm.runner.context import Context
from jobterm.runner.sites.poll import poll_site
from jobterm.runner.sites.status import SiteStatus, next_poll
from jobterm.runner.wait_for import ConditionWatches
from jobterm.runner.wakeup import Wakeup

_LEAST_PAUSE = 0.2
_AFTER_A_CRASH = 30.0


class Watcher:
    def __init__(
        self, context: Context, site: Site, watches: ConditionWatches, wakeup: Wakeup
    ) -> None:
        self.status = SiteStatus(site)
        self._context, self._site, self._watches, self._wakeup = context, site, watches, wakeup
        self._order = Order({})
        self._wanted, self._hurried = True, False
        self._nudge = threading.Event()
        self._thread = threading.Thread(target=self._watch, name=str(site), daemon=True)
        self._thread.start()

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

    def _watch(self) -> None:
        while self._wanted:
            try:
                pause = self._round()
            except JobtermError:
                pause = 1.0
            except Exception:  # one site's trouble must not end the others' watch
                traceback.print_exc()
                pause = _AFTER_A_CRASH
            self._wakeup.ring()
            self._nudge.wait(max(_LEAST_PAUSE, pause))
            self._nudge.clear()

    def _round(self) -> float:
        force, self._hurried = self._hurried, False
        status = self.status = poll_site(self._context, self._site, force=force)
        if status.machine and not status.problem:
            self._watches.check(self._site.remote, status.machine, self._order.active)
        return next_poll(self._context, status, clock.now())
