"""Everything that the main screen shows at one moment."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from jobterm.core.job import Site
from jobterm.core.machine import Machine
from jobterm.core.rows import Row
from jobterm.tui.model.listing import JobLists

if TYPE_CHECKING:
    from jobterm.backends.base import Capacity


class SiteInfo(NamedTuple):
    site: Site
    title: str
    seen: float | None = None
    """When it last answered."""
    problem: str = ""
    only_in_pools: bool = False
    """Its jobs are listed with their pools', so it needs no pane."""


class ViewModel(NamedTuple):
    job_lists: JobLists = JobLists()
    """Only the jobs that pass the filter."""
    rows: Mapping[str, Row] = {}
    counts: Mapping[str, int] = {}
    """Of this machine's jobs, filtered or not."""
    name: str = ""
    machines: Mapping[str, Machine] = {}
    """By remote; this machine's name is empty."""
    on_gpus: Mapping[tuple[str, int], Sequence[Row]] = {}
    sites: Sequence[SiteInfo] = ()
    free_gpus: Mapping[Site, Sequence["Capacity"]] = {}
    """Of each scheduler that has a pane of its own."""
    done_by: float | None = None
    busy_until: float | None = None
    """The last end that can be told, even if `done_by` cannot."""
    draining: bool = False
    problems: Sequence[str] = ()
    loaded: bool = False
    more_history: bool = False
    """Older jobs are stored than were loaded."""
    answers: int = 0
    """It shows all that happened before this call of `Feed.update`."""

    @property
    def is_empty(self) -> bool:
        """Whether there is no job at all, so that this is likely a newcomer's first screen."""
        return self.loaded and not self.rows

    def differs_from(self, other: "ViewModel") -> bool:
        """Compare at a cost that does not grow with the jobs: any change replaces `rows`."""
        same_jobs = self._replace(job_lists=other.job_lists)
        return self.rows is not other.rows or same_jobs != other
