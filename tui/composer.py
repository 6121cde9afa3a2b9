"""Turns the board into scenes, in the feed's thread. It redoes only what a change touches."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from jobterm.actions.view.job_view import JobView, in_listing_order
from jobterm.core import clock
from jobterm.core.job import ACTIVE
from jobterm.core.rows import Row
from jobterm.tui.alerts import Alert, alert_for
from jobterm.tui.job_filter import Test
from jobterm.tui.listing import Shelf, shelve
from jobterm.tui.scene import Scene, SiteNews
from jobterm.tui.sorting import Sorting

_READ_FROM_LOGS = ("progress", "metrics", "position", "remaining", "last_line", "warnings")
_FORECAST_SHARE = 1 / 500
"""Of the time that passes, while jobs only make progress."""


class View(NamedTuple):
    test: Test | None = None
    sortings: Mapping[Shelf, Sorting] = {}


class Composer:
    def __init__(self, job_view: JobView) -> None:
        self.scene = Scene()
        self.alerts: list[Alert] = []
        self._job_view = job_view
        self._view = View()
        self._forecast_at = self._forecast_cost = 0.0
        self._forecast_due: float | None = None

    def compose(self, view: View) -> None:
        job_view, scene = self._job_view, self.scene
        if job_view.rows is not scene.rows or view != self._view or not scene.loaded:
            scene = self._with_rows(scene, job_view.rows, view)
        self._view = view
        machines = {remote: each for remote, each in job_view.machines.items() if each.seen}
        self._plan_forecast(soon=machines.keys() != scene.machines.keys())
        self.scene = scene._replace(
            name=job_view.machines[""].name,
            machines=machines,
            sites=[SiteNews(s.site, s.title, s.seen, s.problem) for s in job_view.sites],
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
        self.scene = self.scene._replace(
            done_by=done_by, busy_until=max(ends.values(), default=None)
        )

    def _with_rows(self, scene: Scene, rows: Mapping[str, Row], view: View) -> Scene:
        before = scene.rows
        changed = {key: row for key, row in rows.items() if row is not before.get(key)}
        pairs = [(before[key], row) for key, row in changed.items() if key in before]
        only_progress = (
            scene.loaded
            and len(rows) == len(before)
            and len(pairs) == len(changed)
            and all(old == new or _same_but_for_logs(old, new) for old, new in pairs)
        )
        self._plan_forecast(soon=not only_progress or scene.busy_until is None)
        if only_progress and view == self._view == View():
            shelves = scene.shelves._replace(rows={**scene.shelves.rows, **changed})
            return scene._replace(rows=rows, shelves=shelves)
        self.alerts += filter(None, [alert_for(pairs, rows)])
        shown = filter(view.test, rows.values()) if view.test else rows.values()
        return scene._replace(
            rows=rows,
            shelves=shelve(in_listing_order(shown), view.sortings),
            counts=Counter([row.state for row in rows.values() if not row.remote]),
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
