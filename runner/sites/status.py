"""What is last known of each site. It lives in the cache, so that every process shares one poll."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from jobterm.backends.base import capabilities
from jobterm.backends.registry import site_title
from jobterm.core import clock
from jobterm.core.job import Site
from jobterm.core.machine import Machine, machine_from_json
from jobterm.core.policy.gpus import with_history
from jobterm.runner.context import Context

_LONGEST_BACK_OFF = 120.0
_IDLE_SAMPLES_APART = 120


class SiteStatus(NamedTuple):
    site: Site
    seen: float | None = None  # when it last answered
    tried: float = 0.0
    problem: str = ""
    failures: int = 0  # polls in a row that got no answer
    machine: Machine | None = None  # only where the plan allocates
    idle_since: Mapping[str, float] = {}  # by GPU number
    failed_with: Sequence[str] = ()  # each SSH config and agent that those polls have tried
    partial: bool = False  # the last poll asked only about jobterm's own jobs

    @property
    def title(self) -> str:
        return site_title(self.site)


def site_key(context: Context, site: Site) -> str:
    """Name a site in caches and locks. Machines that share a home share only some sites."""
    owner = "" if capabilities(site).shared else context.machine_id
    return f"{site.backend} {site.remote} {owner}"


def read_status(context: Context, site: Site) -> SiteStatus:
    return _parsed(context.cache.get("sites", site_key(context, site))) or SiteStatus(site)


def known_sites(context: Context) -> list[Site]:
    return [status.site for status in map(_parsed, context.cache.every("sites")) if status]


def _parsed(data: Any) -> SiteStatus | None:
    try:
        status = SiteStatus(*data)
        machine = status.machine and machine_from_json(list(status.machine))
        return status._replace(site=Site(*status.site), machine=machine)
    except TypeError:
        return None


def save_status(context: Context, status: SiteStatus) -> None:
    context.cache.put("sites", site_key(context, status.site), status)


def status_version(context: Context, site: Site) -> object:
    return context.cache.version("sites", site_key(context, site))


def with_machine(status: SiteStatus, machine: Machine, now: float) -> SiteStatus:
    unbroken = status.seen is not None and now - status.seen < _IDLE_SAMPLES_APART
    before = status.idle_since if unbroken else {}
    idle = (str(gpu.number) for gpu in machine.gpus if gpu.utilization == 0)
    return status._replace(
        machine=with_history(machine, status.machine),
        seen=now,
        idle_since={gpu: before.get(gpu, now) for gpu in idle},
    )


def poll_floor(context: Context, site: Site) -> float:
    if not site.remote:
        return context.config.local.poll
    return context.config.remote(site.remote).poll or capabilities(site).poll_every


def next_poll(context: Context, status: SiteStatus, now: float) -> float:
    """Seconds until the site may be asked again."""
    floor = poll_floor(context, status.site)
    pause = max(floor, min(floor * 2.0 ** min(status.failures - 1, 3), _LONGEST_BACK_OFF))
    if status.tried > now + 1:  # the clock was set back
        return 0.0
    return max(0.0, status.tried + pause - now)


def note_look(context: Context, site: Site) -> None:
    """Tell the runner that somebody is looking at a site's jobs, so that its polls stay prompt."""
    context.cache.put("looks", site_key(context, site), clock.now())


def last_look(context: Context, site: Site) -> float:
    looked = context.cache.get("looks", site_key(context, site))
    return looked if isinstance(looked, float) and looked <= clock.now() + 1 else 0.0


def site_lock(context: Context, site: Site) -> AbstractContextManager[None]:
    """Lock a site while it is told or asked something, so no old answer undoes a new order."""
    return context.store.named_lock(site_key(context, site))
