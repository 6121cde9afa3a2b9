"""Noticing between a scheduler's polls that the jobs which somebody waits for have ended."""

from collections import Counter
from collections.abc import Sequence

from jobterm.backends.base import capabilities
from jobterm.core import clock
from jobterm.core.job import LIVE, WAITING, Site
from jobterm.core.policy.order import Order
from jobterm.core.rows import Row
from jobterm.runner.context import Context
from jobterm.runner.sites.status import SiteStatus, next_poll

_LEAST_PAUSE = 2.0
_SHARE_OF_THE_WAIT = 1 / 30
_JOBS_LOOKED_AT = 50  # the last ones, which are the last to start


class EndWatch:
    """Reads the jobs' own notes, less often as the wait goes on. That costs no scheduler call."""

    def __init__(self, context: Context) -> None:
        self._context, self._began = context, clock.monotonic()
        self._looked: dict[Site, float] = {}
        self._polls: Counter[Site] = Counter()  # out of turn; each doubles the pause

    def is_due(self, status: SiteStatus) -> bool:
        site, now = status.site, clock.monotonic()
        pause = max(_LEAST_PAUSE, (now - self._began) * _SHARE_OF_THE_WAIT) * 2 ** self._polls[site]
        return (
            capabilities(site).own_queue
            and not status.problem
            and now - self._looked.get(site, self._began) >= pause
            and next_poll(self._context, status, clock.now()) > _LEAST_PAUSE
        )

    def poll_if_ended(self, site: Site, rows: Sequence[Row], order: Order) -> None:
        """Poll out of turn if all have ended, or one has failed and the rest wait their turn."""
        from jobterm.runner.sites.poll import poll_site

        self._looked[site] = clock.monotonic()
        live = [row for row in rows if row.site == site and row.state in LIVE]
        behind = {r.id for r in live if r.id and r.state in WAITING and order.obstacle(r)}
        ahead = [row.id for row in live if row.id not in behind][-_JOBS_LOOKED_AT:]
        if not all(ahead):  # a foreign job notes nothing
            return
        ids = {*ahead, *sorted(behind)[-_JOBS_LOOKED_AT:]}
        exits = self._context.queue_backend(site).noted_exits(self._context.jobs(ids))
        if exits and exits.keys() >= (set(ahead) if any(exits.values()) else ids):
            self._polls[site] += 1
            poll_site(self._context, site, force=True)
