"""The cluster at a glance. It is asked for only while this screen is open."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from jobterm.actions.view.cluster import overview, tables
from jobterm.backends.registry import site_title
from jobterm.core.cluster import Cluster
from jobterm.core.job import Site
from jobterm.runner.context import Context
from jobterm.tui.base_app import app_of
from jobterm.tui.render.text import Line, unstyled, wrap
from jobterm.tui.screens.dialogs import Pager

_ASKED_EVERY = 60


class ClusterScreen(Pager):
    def __init__(self, context: Context, sites: Sequence[Site]) -> None:
        self._context_of_jobs = context
        self._found: dict[Site, Cluster | Exception | None] = dict.fromkeys(sites)
        super().__init__("Cluster", self._site_lines)

    def on_mount(self) -> None:
        self._ask()
        self.set_interval(_ASKED_EVERY, self._ask)

    def _ask(self) -> None:
        for site in self._found:
            work, take = partial(overview, self._context_of_jobs, site), partial(self._take, site)
            app_of(self).serial_workers.submit(
                f"cluster {site}", work, take, take, latest_only=True
            )

    def _take(self, site: Site, found: Cluster | Exception) -> None:
        if self.is_attached:
            self._found[site] = found
            self.lay_out(self._site_lines)
            self.draw()

    def _site_lines(self, width: int) -> Iterator[Line]:
        for site, found in self._found.items():
            yield [(site_title(site), "accent bold")]
            if not isinstance(found, Cluster):
                yield from (*wrap(str(found or "Asking…"), width, "warn" if found else "muted"), [])
                continue
            for line in found.hidden:
                yield from wrap(line, width, "muted")
            for headings, *lines in tables(found):
                yield [(headings, "muted")]
                yield from (_coloured(part) for line in lines for part in _folded(line, width))
                yield []


def _folded(line: str, width: int) -> list[str]:
    """Put a last cell that does not fit, such as a node's long reason, under its line."""
    if len(line) <= width:
        return [line]
    head, _, last = line.rpartition("  ")
    return [head, *(f"    {unstyled(each)}" for each in wrap(last, width - 4))]


def _coloured(line: str) -> Line:
    """Mark each `3 of 8` by whether any is free."""
    parts = enumerate(re.split(r"((?<= {2})[0-9,]+ of [0-9,]+)", line))
    return [(text, ("warn" if text[0] == "0" else "good") if at % 2 else "") for at, text in parts]
