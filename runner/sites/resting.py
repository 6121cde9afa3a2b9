"""How long the runner leaves a scheduler alone while nothing changes and nobody is looking."""

from collections.abc import Hashable

from jobterm.core import clock
from jobterm.core.job import Site
from jobterm.core.policy.order import Order
from jobterm.runner.context import Context
from jobterm.runner.sites.status import last_look

_QUIET_AFTER = 60.0
_LONGEST = 360.0
_LONGEST_WHILE_AWAITED = 120.0  # a job that this machine must start or submit may wait for news


class Rest:
    """The pause between one site's polls, which doubles with each that finds nothing new."""

    def __init__(self, context: Context, site: Site) -> None:
        self._context, self._site = context, site
        self._order: Order | None = None
        self._jobs: Hashable = None
        self._changed, self._longest = clock.now(), _LONGEST

    def pause(self, order: Order, polled: float) -> float:
        """Return the least seconds from the last poll to the next, or 0 while it is not quiet."""
        if order is not self._order:
            self._note_changes(order)
        quiet = polled - max(self._changed, last_look(self._context, self._site))
        return min(quiet, self._longest) if quiet >= _QUIET_AFTER else 0.0

    def _note_changes(self, order: Order) -> None:
        live = [*order.active, *order.waiting]
        unsent = [row for row in order.waiting if row.state == "queued" and not row.scheduler_id]
        # The end of a job elsewhere can make one ready to submit here.
        if not any(row.site == self._site for row in unsent):
            live = [row for row in live if row.site == self._site]
        jobs = frozenset((r.id, r.state, r.attempt, r.scheduler_id, r.stopping) for r in live)
        if jobs != self._jobs:
            self._changed = clock.now()
        self._order, self._jobs = order, jobs
        self._longest = _LONGEST_WHILE_AWAITED if unsent else _LONGEST
