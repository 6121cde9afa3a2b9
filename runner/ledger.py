"""A record of the folders that are this state's own even while no job names them.

Other machines may share a remote's root, so being there and unnamed does not make a folder ours.
An entry is written before a copy is made, and before a job that named a folder is removed.
"""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from jobterm.core import clock
from jobterm.core.store import disk
from jobterm.core.store.cache import file_name
from jobterm.runner.context import Context

ABANDONED_AFTER = 86400


class Spot(NamedTuple):
    remote: str
    path: str


class Entry(NamedTuple):
    spot: Spot
    machine: str
    pid: int
    written: float


def _file(context: Context, spot: Spot) -> str:
    name = f"{os.path.basename(spot.path)} {spot.remote} {spot.path}"
    return f"{context.store.home}/owned/{file_name(name)}"


def enter(context: Context, spots: Iterable[Spot]) -> None:
    with context.store.writing():
        for spot in spots:
            entry = Entry(spot, context.machine_id, os.getpid(), clock.now())
            disk.replace(_file(context, spot), json.dumps(entry).encode(), durable=False)


def strike(context: Context, spots: Iterable[Spot]) -> None:
    disk.discard(_file(context, spot) for spot in spots)


def entries(context: Context) -> list[Entry]:
    folder, found = f"{context.store.home}/owned", []
    for name in disk.names_in(folder):
        with suppress(OSError, TypeError, ValueError):
            spot, *rest = json.loads(disk.read(f"{folder}/{name}"))
            found.append(Entry(Spot(*spot), *rest))
    return found


def is_in_progress(context: Context, entry: Entry) -> bool:
    """Whether the command that wrote it may still be about to queue jobs that use it."""
    if entry.machine != context.machine_id:
        return clock.now() - entry.written < ABANDONED_AFTER
    from jobterm.backends.direct.processes import started_at

    began = started_at(entry.pid)
    return began is not None and began < entry.written + clock.SLACK
