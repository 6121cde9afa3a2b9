"""Every check in turn. One that cannot be made does not stop the others."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from jobterm.actions.doctor import machine
from jobterm.actions.doctor.finding import Finding, problem
from jobterm.actions.doctor.machine import check_logout
from jobterm.actions.doctor.remotes import check_remote, check_site
from jobterm.actions.doctor.state import check_state
from jobterm.core.errors import JobtermError
from jobterm.core.job import DIRECT, LIVE, Site
from jobterm.runner.context import Context
from jobterm.runner.live_jobs import live_table
from jobterm.runner.sites.detect import site_for

Check = Callable[[Context], Iterator[Finding]]
_HERE: dict[str, Check] = {
    "state": check_state,
    "runner": machine.check_runner,
    "driver": machine.check_driver,
    "logout": check_logout,
    "clipboard": machine.check_clipboard,
}


def checkup(
    context: Context, check_keys: machine.KeyCheck, remotes: Sequence[str] = (), backend: str = ""
) -> Iterator[tuple[str, Finding]]:
    """Run every check. With no `remotes`, those of the config and of live jobs are checked.

    Only a site that is named gets a trial job.
    The front brings `check_keys`, since only the console knows its actions.
    """
    yield from _made(context, "config", partial(machine.check_config, check_keys=check_keys))
    for topic, check in _HERE.items():
        yield from _made(context, topic, check)
    used = _sites_in_use(context) | {Site("", backend or context.config.local.backend)}
    for name in sorted({site.backend for site in used if not site.remote} - {DIRECT}):
        yield from _made(
            context, "scheduler", partial(_check_own_scheduler, backend=name, trial=name == backend)
        )
    known = [*context.config.remotes, *sorted(site.remote for site in used)]
    for remote in filter(None, dict.fromkeys(remotes or known)):
        yield from _made(
            context, f"remote {remote}", partial(check_remote, remote=remote, trial=bool(remotes))
        )


def _made(context: Context, topic: str, check: Check) -> Iterator[tuple[str, Finding]]:
    try:
        for finding in check(context):
            yield topic, finding
    except (JobtermError, OSError) as error:
        yield topic, problem(str(error), "mend that, and run `jobterm doctor` again")


def _check_own_scheduler(context: Context, backend: str, *, trial: bool) -> Iterator[Finding]:
    return check_site(context, site_for(context, "", backend), trial=trial)


def _sites_in_use(context: Context) -> set[Site]:
    with suppress(JobtermError, OSError):
        return {row.site for row in live_table(context).rows.values() if row.state in LIVE}
    return set()
