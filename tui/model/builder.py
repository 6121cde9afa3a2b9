"""Builds view models in the feed's thread, redoing only what a change touches."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from jobterm.actions.view.filtering import Test
from jobterm.actions.view.job_view import JobView, in_listing_order
from jobterm.core import clock
from jobterm.core.job import ACTIVE
from jobterm.core.rows import Row
from jobterm.tui.model.alerts import Alert, alert_for
from jobterm.tui.model.listing import PaneId, Sorting, sort_into_panes
from jobterm.tui.model.view_model import SiteInfo, ViewModel

_READ_FROM_LOGS = ("progress", "metrics", "position", "remaining", "last_line", "warnings")
_FORECAST_SHARE = 1 / 500
"""Of the time that passes, while jobs only make progress."""


class ViewOptions(NamedTuple):
    test: Test | None = None
    sortings: Mapping[PaneId, Sorting] = {}


class ViewModelBuilder:
    def __init__(self, job_view: JobView) -> None:
        self.view_model = ViewModel()
        self.alerts: list[Alert] = []
        self._job_view = job_view
        self._options = ViewOptions()
        self._forecast_at = self._forecast_cost = 0.0
        self._forecast_due: float | None = None

    def build(self, options: ViewOptions) -> None:
        job_view, model = self._job_view, self.view_model
        if job_view.rows is not model.rows or options != self._options or not model.loaded:
            model = self._with_rows(model, job_view.rows, options)
        self._options = options
        machines = {remote: each for remote, each in job_view.machines.items() if each.seen}
        self._plan_forecast(soon=machines.keys() != model.machines.keys())
        self.view_model = model._replace(
            name=job_view.machines[""].name,
            machines=machines,
            sites=[
                SiteInfo(s.site, s.title, s.seen, s.problem, job_view.is_only_in_pools(s.site))
                for s in job_view.sites
            ],
            draining=job_view.draining,
            problems=job_view.problems,
            loaded=True,
        )

    def forecast_if_due(self) -> None:
        began = clock.monotonic()
        if self._forecast_due is None or began < self._forecast_due:
            return
        live = self._job_view.order.active or self._job_view.order.waiting
        ends, done_by = self._job_view.forecast() if live else ({}, None)
        self._forecast_at, self._forecast_due = clock.monotonic(), None
        self._forecast_cost = self._forecast_at - began
        self.view_model = self.view_model._replace(
            done_by=done_by, busy_until=max(ends.values(), default=None)
        )

    def _with_rows(
        self, model: ViewModel, rows: Mapping[str, Row], options: ViewOptions
    ) -> ViewModel:
        before = model.rows
        changed = {key: row for key, row in rows.items() if row is not before.get(key)}
        pairs = [(before[key], row) for key, row in changed.items() if key in before]
        only_progress = (
            model.loaded
            and len(rows) == len(before)
            and len(pairs) == len(changed)
            and all(old == new or _same_but_for_logs(old, new) for old, new in pairs)
        )
        self._plan_forecast(soon=not only_progress or model.busy_until is None)
        if only_progress and options == self._options == ViewOptions():
            job_lists = model.job_lists._replace(rows={**model.job_lists.rows, **changed})
            return model._replace(rows=rows, job_lists=job_lists)
        self.alerts += filter(None, [alert_for(pairs, rows)])
        shown = filter(options.test, rows.values()) if options.test else rows.values()
        return model._replace(
            rows=rows,
            job_lists=sort_into_panes(in_listing_order(shown), options.sortings),
            counts=Counter([row.state for row in rows.values() if row.pool or not row.remote]),
            on_gpus=self._on_gpus(),
        )

    def _plan_forecast(self, soon: bool) -> None:
        share = _FORECAST_SHARE * (3 if soon else 1)
        due = self._forecast_at + min(self._forecast_cost / share, 30)
        self._forecast_due = min(due, self._forecast_due or due)

    def _on_gpus(self) -> Mapping[tuple[str, int], Sequence[Row]]:
        found = defaultdict(list)
        for row in self._job_view.order.active:
            if not row.site.scheduled and row.machine == self._job_view.context.machine_id:
                for remote in row.hosts or [row.remote]:
                    for number in row.gpu_ids:
                        found[remote, number].append(row)
        return dict(found)


def _same_but_for_logs(old: Row, new: Row) -> bool:
    if new.state not in ACTIVE:
        return False
    return old._replace(**{name: getattr(new, name) for name in _READ_FROM_LOGS}) == new
