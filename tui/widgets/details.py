"""The Details tab."""

import time
from operator import attrgetter
from typing import TYPE_CHECKING

from jobterm.core.rows import Row
from jobterm.tui.base_app import app_of
from jobterm.tui.model.listing import Group, Item, acted_on
from jobterm.tui.model.sources import Sources
from jobterm.tui.widgets.pane import Heading, Pane, TextPane

if TYPE_CHECKING:
    from jobterm.actions.view.details import Details

_LINGER = 0.4
_version = attrgetter("key", "state", "attempt", "command", "label", "scheduler_id")
"""When any of these changes, the details are read again."""


class DetailsPane(TextPane):
    scopes = Pane.scopes | {"job"}

    def __init__(self, sources: Sources, heading: Heading) -> None:
        super().__init__(heading)
        self.whole_traceback = False
        self._sources = sources
        self._item: Item | None = None
        self._details: Details | Exception | None = None
        self._asked: object = None

    def point_at(self, item: Item | None) -> None:
        item = item and acted_on(item)
        if item is self._item and (self._asked or not isinstance(item, Row)):
            return
        moved = not (item and self._item and item.key == self._item.key)
        self._item = item
        if moved:
            self._details, self._asked = None, None
        if item and not isinstance(item, Group):
            asking = _version(item)
            if asking != self._asked:
                self._asked = asking
                self._load(asking, item)
        self._lay_out(from_top=moved)

    def forget(self) -> None:
        """Have the details read again: the job may have changed in a way that its row hides."""
        self._asked = None

    def switch_traceback(self) -> None:
        self.whole_traceback = not self.whole_traceback
        self._lay_out()

    def resized(self) -> None:
        self._lay_out()

    def _load(self, asking: object, row: Row) -> None:
        def work() -> "Details | None":
            if row.site.scheduled:  # A cursor that only passes must not query the scheduler.
                time.sleep(_LINGER)
            return self._sources.details(row) if asking == self._asked else None

        def done(details: "Details | Exception | None") -> None:
            if asking == self._asked:
                self._details = details
                self._lay_out()

        app_of(self).serial_workers.submit(
            f"inspect {row.remote}", work, done, done, latest_only=True
        )

    def _lay_out(self, from_top: bool = False) -> None:
        from jobterm.tui.render import job_details

        item, width = self._item, max(self.inner_width - 2, 20)
        if item is None:
            lines = [[("The details of the job under the cursor show here.", "muted")]]
        elif isinstance(item, Group):
            lines = job_details.group_lines(item, width)
        else:
            job, facts, traceback = None, [], None
            if isinstance(self._details, Exception):
                facts = [("problem", str(self._details))]
            elif self._details:
                job, told, traceback, problem = self._details
                facts = [*told.items(), ("problem", problem)]
            lines = job_details.job_lines(item, job, facts, width)
            if traceback:
                key = app_of(self).keymap.label("whole_traceback")
                other = "your own frames" if self.whole_traceback else "all of it"
                title = f"{key} shows {other}" if traceback.own != traceback.whole else ""
                text = traceback.whole if self.whole_traceback else traceback.own
                at = lines.index([]) + 1
                lines[at:at] = job_details.traceback_lines(text, title, width)
        self.show(lines, from_top=from_top)
