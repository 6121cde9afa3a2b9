"""Follows the store, the GPUs and the remotes in threads, and hands view models to the app."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol

from jobterm.core import clock
from jobterm.core.job import Site
from jobterm.runner.context import Context
from jobterm.tui.model.listing import PaneId, Sorting
from jobterm.tui.model.view_model import SiteInfo, ViewModel
from jobterm.tui.workers import InputPriority, attending

if TYPE_CHECKING:
    from jobterm.actions.view.filtering import Test
    from jobterm.actions.view.job_view import JobView
    from jobterm.tui.model.alerts import Alert
    from jobterm.tui.model.builder import ViewModelBuilder
    from jobterm.tui.model.remote_poller import RemotePoller

_LOOK = 0.5
_LONGEST_REST, _LONGEST_YIELD = 0.6, 0.5
_MANY_JOBS = 2000
_GPU_LOOK, _GPU_LOOK_WITHOUT_DRIVER = 2.0, 60.0
_REVIVE_EVERY = 30.0
_FIRST_HISTORY, _USUAL_HISTORY = 100, 5000


class Listener(Protocol):
    """What the feed needs of the app."""

    context: Context
    input_priority: InputPriority

    def deliver(self, callback: Callable[[], object]) -> None: ...
    def background(
        self, worker: str, work: Callable[[], Any], done: Callable[[Any], object]
    ) -> None: ...
    def after_paint(self, callback: Callable[[], object]) -> None: ...
    def show(self, model: ViewModel, alerts: Sequence["Alert"]) -> None: ...
    def show_error(self, error: Exception) -> None: ...
    def follow_config(self) -> None: ...


class Feed:
    def __init__(self, app: Listener, remotes: Sequence[str], backend: str | None) -> None:
        self.filter = ""
        self.sortings: dict[PaneId, Sorting] = {}
        self.asked = 0
        """Counts calls of `update`. A view model says which of them it answers."""
        self.remotes = list(dict.fromkeys(remotes))
        self._app, self._backend = app, backend or ""
        self._test: Test | None = None
        self._history: int | None = _USUAL_HISTORY
        self._pollers: list[RemotePoller] = []
        self._last_error = ""
        self._sent: ViewModel | None = None
        self._woken, self._stopped = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="feed", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._woken.set()
        for poller in self._pollers:
            poller.stop()

    def update(self) -> None:
        """Ask for a new view model."""
        self.asked += 1
        self._woken.set()

    def set_filter(self, text: str) -> None:
        from jobterm.actions.view.filtering import parse_filter

        self._test, self.filter = parse_filter(text), text.strip()
        self._history = None if self._test else self._history
        self.update()

    def set_sorting(self, pane_id: PaneId, sorting: Sorting | None) -> None:
        wanted = self.sortings | {pane_id: sorting}
        self.sortings = {key: each for key, each in wanted.items() if each}
        self.load_all_history()

    def load_all_history(self) -> None:
        self._history = None
        self.update()

    def refresh(self) -> None:
        """Poll every remote now, those included that only the runner was polling."""
        from jobterm.runner.sites.poll import poll_site

        for poller in self._pollers:
            poller.refresh()
        watched = {poller.remote for poller in self._pollers if poller.sites or poller.remote}
        for site in (info.site for info in self._sent.sites) if self._sent else ():
            if site.remote not in watched:
                poll = attending()(partial(poll_site, self._app.context, site, force=True))
                self._app.background(f"poll {site.remote}", poll, lambda _: self.update())
        self.update()

    def _run(self) -> None:
        from jobterm.actions.view.job_view import JobView
        from jobterm.tui.model.builder import ViewModelBuilder

        job_view = JobView(self._app.context)
        self._try(partial(job_view.load_history, _FIRST_HISTORY))
        builder = ViewModelBuilder(job_view)
        self._try(partial(self._look, job_view, builder))
        self._wait_for_paint()
        self._try(self._start_pollers)
        threading.Thread(
            target=self._watch_gpus, args=(job_view,), name="gpus", daemon=True
        ).start()
        loaded: int | None = _FIRST_HISTORY
        while not self._stopped.is_set():
            began = clock.monotonic()
            self._try(self._app.follow_config)
            if loaded != self._history:
                self._try(partial(job_view.load_history, loaded := self._history))
            elif loaded:
                job_view.limit_history(loaded)
            self._try(partial(self._look, job_view, builder))
            self._woken.wait(min(max(_LOOK, 2 * (clock.monotonic() - began)), _LONGEST_REST))
            if len(job_view.rows) > _MANY_JOBS:  # A look is then long enough to delay a key.
                self._app.input_priority.wait_for_pause(_LONGEST_YIELD)
            self._woken.clear()

    def _wait_for_paint(self) -> None:
        """Wait until the first jobs are on screen, which a long history's loading would delay."""
        painted = threading.Event()
        self._app.deliver(partial(self._app.after_paint, painted.set))
        painted.wait(_LONGEST_YIELD)

    def _try(self, work: Callable[[], object]) -> None:
        """Run work and show its error, but only once if the trouble lasts."""
        try:
            work()
        except Exception as error:
            if str(error) != self._last_error and not self._stopped.is_set():
                self._app.deliver(partial(self._app.show_error, error))
            self._last_error = str(error)

    def _look(self, job_view: "JobView", builder: "ViewModelBuilder") -> None:
        from jobterm.tui.model.builder import ViewOptions

        asked, options = self.asked, ViewOptions(self._test, self.sortings)
        job_view.watched = [site for poller in self._pollers for site in poller.sites]
        if job_view.refresh() or not self._sent or asked != self._sent.answers:
            builder.build(options)
            job_view.context.known_table = job_view.table.copy()
        self._send(job_view, builder, asked)
        builder.forecast_if_due()
        self._send(job_view, builder, asked)

    def _send(self, job_view: "JobView", builder: "ViewModelBuilder", asked: int) -> None:
        model = builder.view_model
        model = model._replace(
            sites=self._with_pollers(model.sites),
            free_gpus={s: free for each in self._pollers for s, free in each.free_gpus.items()},
            answers=asked,
            more_history=self._history is not None and len(job_view.table.rows) >= self._history,
        )
        if not self._sent or model.differs_from(self._sent):
            self._sent, alerts, builder.alerts = model, builder.alerts, []
            self._app.deliver(partial(self._app.show, model, alerts))

    def _with_pollers(self, sites: Sequence[SiteInfo]) -> list[SiteInfo]:
        """Add the trouble that a poll could not record, and remotes that have yet to answer."""
        problems = {poller.remote: poller.problem for poller in self._pollers}
        known = [
            each._replace(problem=problems.get(each.site.remote) or each.problem) for each in sites
        ]
        answered = {each.site.remote for each in sites}
        return known + [
            SiteInfo(Site(remote), remote, problem=problem)
            for remote, problem in problems.items()
            if remote not in answered and (remote or problem)
        ]

    def _start_pollers(self) -> None:
        from jobterm.tui.model.remote_poller import RemotePoller

        config = self._app.context.config
        remotes = self.remotes or config.machines(config.default_remote)
        backends = dict.fromkeys(remotes, self._backend)
        self._pollers = [
            RemotePoller(self._app.context, remote, backend, self._woken.set)
            for remote, backend in ({"": ""} | backends).items()
        ]

    def _watch_gpus(self, job_view: "JobView") -> None:
        from jobterm.runner.client import revive

        revived, pause = -_REVIVE_EVERY, 0.0
        while not self._stopped.wait(pause):
            if clock.monotonic() - revived >= _REVIVE_EVERY:
                revived = clock.monotonic()
                self._try(partial(revive, job_view.context))
            self._try(job_view.look_at_gpus)
            self._woken.set()
            here = job_view.machines.get("")
            no_driver = here and here.seen and not here.has_driver
            pause = _GPU_LOOK_WITHOUT_DRIVER if no_driver else _GPU_LOOK
