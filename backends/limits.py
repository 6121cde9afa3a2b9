"""A shell's `ulimit` and `nice`. One runner starts the jobs of many shells, each with its own."""

import os
import resource
from collections.abc import Mapping
from contextlib import suppress

LIMITS_VARIABLE = "JOBTERM__LIMITS"  # kept beside a batch's variables, and given to no job
_FLAGS = {  # of `ulimit`, each with its unit
    "-n": (resource.RLIMIT_NOFILE, 1),
    "-s": (resource.RLIMIT_STACK, 1024),
    "-v": (resource.RLIMIT_AS, 1024),
    "-l": (resource.RLIMIT_MEMLOCK, 1024),
    "-c": (resource.RLIMIT_CORE, 1024),
}


def own_limits() -> str:
    return " ".join(f"{name}={value}" for name, value in _own().items())


def ulimit_lines(launching: Mapping[str, str]) -> str:
    """One that is beyond the runner's hard limit becomes that."""
    return "".join(
        f'ulimit -S {flag} {value} 2>/dev/null || ulimit -S {flag} "$(ulimit -H {flag})"\n'
        for flag, value in _differing(launching).items()
        if flag in _FLAGS and value.isalnum()
    )


def renice(group: int, launching: Mapping[str, str]) -> None:
    """Only root can make a job less nice than the runner."""
    if nice := _differing(launching).get("nice"):
        with suppress(OSError, ValueError):
            os.setpriority(os.PRIO_PGRP, group, int(nice))


def _own() -> dict[str, str]:
    found = {"nice": str(os.getpriority(os.PRIO_PROCESS, 0))}
    for flag, (kind, unit) in _FLAGS.items():
        soft = resource.getrlimit(kind)[0]
        found[flag] = "unlimited" if soft == resource.RLIM_INFINITY else str(soft // unit)
    return found


def _differing(launching: Mapping[str, str]) -> dict[str, str]:
    own = _own()
    saved = (word.partition("=") for word in launching.get(LIMITS_VARIABLE, "").split())
    return {name: value for name, _, value in saved if value != own.get(name)}
