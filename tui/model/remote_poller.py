"""Polls one remote. Only its first round, and one that the user asks for, may log in."""

import math
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from jobterm.backends.base import Capacity, capabilities
from jobterm.core import clock
from jobterm.core.errors import JobtermError
from jobterm.core.job import Site
from jobterm.runner.context import Context
from jobterm.runner.sites.detect import known_survey, sites_of
from jobterm.runner.sites.poll import poll_for_listing
from jobterm.runner.sites.status import next_poll, poll_floor
from jobterm.tui.workers import attending

_LEAST_PAUSE = 0.5
_GPUS_EVERY = 60.0


class RemotePoller:
    def __init__(
        self, context: Context, remote: str, backend: str, changed: Callable[[], object]
    ) -> None:
        self.remote = remote
        self.problem = ""
        """Why its sites cannot be found, or polled at all."""
        self.free_gpus: Mapping[Site, Sequence[Capacity]] = {}
        self._gpus_due: dict[Site, float] = {}
        self._context, self._changed = context, changed
        self._backend = backend
        self._asked_for = threading.Event()
        self._stopped = False
        # Until the remote answers, its panes show what it last said.
        known = known_survey(context, remote) if remote else None
        names = known.schedulers if known else []
        self.sites = [Site(remote, name) for name in names if backend in ("", name)]
        self._found = False
        threading.Thread(target=self._run, name=f"poll {remote}", daemon=True).start()

    def refresh(self) -> None:
        self._asked_for.set()

    def stop(self) -> None:
        self._stopped = True
        self._asked_for.set()

    def _run(self) -> None:
        may_ask, force = True, False
        while not self._stopped:
            try:
                pause, self.problem = self._round(may_ask, force), ""
            except Exception as error:
                known = isinstance(error, JobtermError)
                self.problem = str(error) if known else f"{type(error).__name__}: {error}"
                pause = 2 * poll_floor(self._context, Site(self.remote))
            self._changed()
            may_ask = force = self._asked_for.wait(pause)
            self._asked_for.clear()

    def _round(self, may_ask: bool, force: bool) -> float | None:
        """Poll each site, and return the seconds until the next round; None if there is no site."""
        context = self._context
        if not self._found:
            with attending(may_ask):
                found = sites_of(context, self.remote, self._backend)
            self.sites = [site for site in found if site.remote or site.scheduled]
            self._found = True
            self._changed()
        pauses, answering = [], []
        for site in self.sites:
            with attending(may_ask):
                status = poll_for_listing(context, site, force=force)
            may_ask = may_ask and not status.problem
            pauses.append(max(next_poll(context, status, clock.now()), _LEAST_PAUSE))
            self._changed()
            if status.problem:
                self.free_gpus = {**self.free_gpus, site: ()}
                self._gpus_due.pop(site, None)
            else:
                answering.append(site)
        for site in answering:  # after the jobs, which matter more
            self._count_gpus(site, force)
        return min(pauses, default=None)

    def _count_gpus(self, site: Site, force: bool) -> None:
        """Ask a scheduler what is free. One with no GPUs is asked again only on request."""
        is_due = force or clock.monotonic() >= self._gpus_due.get(site, 0)
        if not (is_due and capabilities(site).own_queue):
            return
        free: list[Capacity] = []
        self._gpus_due[site] = clock.monotonic() + _GPUS_EVERY
        with suppress(JobtermError):  # a site may hide its nodes, and the cluster screen says so
            places = self._context.queue_backend(site).capacity()
            if not (free := [each for each in places if each.gpus_total]):
                self._gpus_due[site] = math.inf
        self.free_gpus = {**self.free_gpus, site: free}
