"""Finding a backend by name. Each is imported only when it is used."""

from collections.abc import Callable, Sequence
from typing import NoReturn, cast

from jobterm.backends.base import Backend, BackendContext, LocalBackend, MachineBackend
from jobterm.core.errors import ActionFailed
from jobterm.core.job import DIRECT, HERE, Job, Site, machine_title
from jobterm.core.schedulers import Scheduler, find_scheduler
from jobterm.core.spans import Chunk, Span


def open_backend(context: BackendContext) -> Backend:
    if not context.site.scheduled:
        return open_machine(context)
    from pkgutil import resolve_name

    from jobterm.backends.scheduler.engine import SchedulerBackend

    try:
        return SchedulerBackend(resolve_name(scheduler_of(context.site).dialect)(context))
    except ActionFailed as error:
        why = str(error)
    except (ImportError, AttributeError, TypeError) as error:  # as if written for another release
        why = f"{site_title(context.site)} cannot be used ({error}): upgrade its package."
    return cast(Backend, _Unusable(context, why))


class _Unusable:
    """Stands in for a scheduler whose package is missing or broken. Logs can still be read."""

    def __init__(self, context: BackendContext, why: str) -> None:
        self._transport, self._why = context.transport, why

    def read_log(self, spans: Sequence[Span]) -> list[Chunk | None]:
        from jobterm.backends.transport.files import read_spans

        return read_spans(self._transport, spans)

    def close(self) -> None: ...

    def __getattr__(self, name: str) -> NoReturn:
        raise ActionFailed(self._why)


def open_machine(context: BackendContext) -> MachineBackend:
    if context.site.remote:
        from jobterm.backends.hosts.backend import HostBackend

        return HostBackend(context)
    return open_local(context)


def open_local(context: BackendContext) -> LocalBackend:
    from jobterm.backends.direct.backend import DirectBackend

    return DirectBackend(context)


def batch_folder(job: Job) -> str:
    """Where its site keeps the batch's files; nothing for this machine's direct jobs."""
    if job.site == HERE:
        return ""
    from jobterm.backends.scheduler import layout

    return layout.batch_folder(job)


def scheduler_of(site: Site) -> Scheduler:
    """Find a site's scheduler. A job may name one that only another installation has."""
    if scheduler := find_scheduler(site.backend):
        return scheduler
    raise ActionFailed(
        f"This jobterm has no scheduler named '{site.backend}': install the package that adds it."
    )


def failure_reader(site: Site) -> Callable[[list[str]], str] | None:
    """Find what explains a failure of the scheduler's own programs, if it has any."""
    scheduler = find_scheduler(site.backend) if site.scheduled else None
    if not (scheduler and scheduler.failure_reader):
        return None
    from pkgutil import resolve_name

    return cast(Callable[[list[str]], str], resolve_name(scheduler.failure_reader))


def backend_title(backend: str) -> str:
    scheduler = find_scheduler(backend)
    return scheduler.title if scheduler else "jobterm's queue" if backend == DIRECT else backend


def site_title(site: Site) -> str:
    if not site.scheduled:
        return machine_title(site.remote)
    return f"{backend_title(site.backend)} on {machine_title(site.remote)}"
