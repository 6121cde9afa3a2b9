"""This machine's GPUs, and what a remote has free."""

from collections.abc import Sequence

from jobterm.backends.base import Capacity
from jobterm.backends.direct.host import bare_machine
from jobterm.core import clock
from jobterm.core.job import HERE, Site
from jobterm.core.machine import Machine
from jobterm.core.policy.gpus import with_history
from jobterm.runner.context import Context
from jobterm.runner.sites.status import read_status, save_status, with_machine

__all__ = ["Capacity", "capacity", "look_here", "this_machine"]


def capacity(context: Context, site: Site) -> Machine | Sequence[Capacity]:
    if site == HERE:
        return look_here(context)
    found = context.backend(site).capacity()
    if isinstance(found, Machine):
        return with_history(found, read_status(context, site).machine)
    return found


def look_here(context: Context) -> Machine:
    """Ask the driver, and leave the answer for other processes."""
    machine = with_history(context.local_backend().capacity(), last_seen(context))
    remember(context, machine)
    return machine


def remember(context: Context, machine: Machine) -> None:
    if context.store.check_format():  # looking alone does not make a state folder
        save_status(context, with_machine(read_status(context, HERE), machine, clock.now()))


def last_seen(context: Context) -> Machine:
    """Return this machine as last seen, under today's settings. `seen` is 0 if it never was."""
    bare, known = bare_machine(context.config.local), read_status(context, HERE).machine
    if known is None:
        return bare
    return bare._replace(
        gpus=known.gpus, gpu_problem=known.gpu_problem, has_driver=known.has_driver, seen=known.seen
    )


def this_machine(context: Context, max_age: float) -> Machine:
    """Return this machine, asking the driver only if the last answer is older than `max_age`."""
    known = last_seen(context)
    return known if abs(clock.now() - known.seen) <= max_age else look_here(context)
