"""A shell's `ulimit`, `nice` and CPU mask. One runner starts the jobs of many shells."""

import os
import resource
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

LIMITS_VARIABLE = "JOBTERM__LIMITS"  # kept beside a batch's variables, and given to no job
_FLAGS = {  # of `ulimit`, each with its unit
    "-n": (resource.RLIMIT_NOFILE, 1),
    "-s": (resource.RLIMIT_STACK, 1024),
    "-v": (resource.RLIMIT_AS, 1024),
    "-l": (resource.RLIMIT_MEMLOCK, 1024),
    "-c": (resource.RLIMIT_CORE, 1024),
    "-d": (resource.RLIMIT_DATA, 1024),
    "-f": (resource.RLIMIT_FSIZE, 1024),
    "-t": (resource.RLIMIT_CPU, 1),
    "-u": (resource.RLIMIT_NPROC, 1),
}
_HAS_MASKS = hasattr(os, "sched_getaffinity")


def own_limits() -> str:
    return " ".join(f"{name}={value}" for name, value in _own().items())


def ulimit_lines(launching: Mapping[str, str]) -> str:
    """Write the `ulimit` lines of the launching shell, capped at the runner's hard limits."""
    return "".join(
        f'ulimit -S {flag} {value} 2>/dev/null || ulimit -S {flag} "$(ulimit -H {flag})"\n'
        for flag, value in _differing(launching).items()
        if flag in _FLAGS and value.isalnum()
    )


def renice(group: int, launching: Mapping[str, str]) -> None:
    """Give a job the launching shell's priority. Only root can raise it above the runner's."""
    if nice := _differing(launching).get("nice"):
        with suppress(OSError, ValueError):
            os.setpriority(os.PRIO_PGRP, group, int(nice))


def own_ceilings() -> bytes:
    """Return the most that this process could give a child: its priority, and its hard limits."""
    return b" ".join(b"%d" % each for each in _levels(hard=True))


def needs_more_than(ceilings: bytes) -> bool:
    """Tell whether these ceilings are too low for this process, whose own are no lower."""
    return any(own > other for own, other in _paired(_levels(hard=False), ceilings)) and all(
        own >= other for own, other in _paired(_levels(hard=True), ceilings)
    )


def _levels(*, hard: bool) -> list[int]:
    found = (resource.getrlimit(kind)[hard] for kind, _ in _FLAGS.values())
    finite = (sys.maxsize if each == resource.RLIM_INFINITY else each for each in found)
    return [20 - os.getpriority(os.PRIO_PROCESS, 0), *finite]


def _paired(own: list[int], ceilings: bytes) -> list[tuple[int, int]]:
    """Pair our ceilings with another process's. Empty if those are not this release's."""
    with suppress(ValueError):
        return list(zip(own, map(int, ceilings.split()), strict=True))
    return []


def own_cpus() -> set[int]:
    return os.sched_getaffinity(0) if _HAS_MASKS else set(range(os.cpu_count() or 1))


def machine_cpus() -> set[int]:
    """Return the CPUs to be had with no `taskset`: init's, as far as cgroups allow."""
    with suppress(OSError):
        if _HAS_MASKS:
            with _on_cpus(own_cpus() | os.sched_getaffinity(1)):
                return own_cpus()
    return own_cpus()


@contextmanager
def on_cpus_of(launching: Mapping[str, str]) -> Iterator[None]:
    """Give this thread the launching shell's CPU mask meanwhile, for a child to inherit."""
    listed = _differing(launching).get("cpus", "").split(",")
    with _on_cpus({int(cpu) for cpu in listed if cpu.isdecimal()}):
        yield


@contextmanager
def _on_cpus(cpus: set[int]) -> Iterator[None]:
    before = own_cpus()
    if not (_HAS_MASKS and cpus) or cpus == before:
        yield
        return
    with suppress(OSError):  # none of them is this cgroup's
        os.sched_setaffinity(0, cpus)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def _own() -> dict[str, str]:
    found = {"nice": str(os.getpriority(os.PRIO_PROCESS, 0))}
    found["cpus"] = ",".join(map(str, sorted(own_cpus())))
    for flag, (kind, unit) in _FLAGS.items():
        soft = resource.getrlimit(kind)[0]
        found[flag] = "unlimited" if soft == resource.RLIM_INFINITY else str(soft // unit)
    return found


def _differing(launching: Mapping[str, str]) -> dict[str, str]:
    own = _own()
    saved = (word.partition("=") for word in launching.get(LIMITS_VARIABLE, "").split())
    return {name: value for name, _, value in saved if value != own.get(name)}
