"""The state folder: whether it can be written, will last, and can be read whole."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from shlex import quote
from tempfile import TemporaryFile

from jobterm.actions.doctor.finding import (
    Finding,
    little_room,
    ok,
    open_to_others,
    problem,
    warning,
)
from jobterm.core.job import ADOPTED, LIVE
from jobterm.core.resolve import is_inside
from jobterm.core.store import disk
from jobterm.core.store.codec import NewerFormat
from jobterm.core.store.table import Table
from jobterm.core.text import spelled_ids
from jobterm.runner.context import Context

_MOVE_IT = "set JOBTERM_HOME to a folder on another disk"
# Mount options and filesystems with which neither kind of lock reaches another machine.
_LOCAL_LOCKS = {"nolock", "local_lock=all", "localflock", "noflock"}
_LOCAL_LOCKS |= {"fuse.sshfs", "fuse.rclone", "fuse.s3fs", "fuse.gcsfuse", "vboxsf"}
_ONE_EACH = "give each machine a JOBTERM_HOME of its own"
_DAMAGE_LISTED = 10


def check_state(context: Context) -> Iterator[Finding]:
    home = context.store.home
    try:
        exists = context.store.check_format()
    except NewerFormat:
        yield problem(
            f"a newer jobterm wrote {home}", "upgrade jobterm; nothing is changed till then"
        )
        return
    nearest = home
    while not os.path.exists(nearest):
        nearest = os.path.dirname(nearest)
    yield from _room(home, nearest)
    yield from _filesystem(os.path.realpath(nearest))
    if not exists:
        yield ok(f"{home} will be made for the first job")
        return
    if os.stat(home).st_mode & 0o077:
        yield open_to_others(home)
    yield from _frozen_holders(os.path.realpath(context.store.layout.lock))
    yield from _jobs(context)


def _frozen_holders(lock: str) -> Iterator[Finding]:
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error):
            stopped = process.status() == psutil.STATUS_STOPPED
            if stopped and any(file.path == lock for file in process.open_files()):
                text = f"pid {process.pid} is frozen with the store's lock, so no job can change"
                yield problem(text, f"run `kill -CONT {process.pid}`")


def _room(home: str, nearest: str) -> Iterator[Finding]:
    try:
        with TemporaryFile(dir=nearest, buffering=0) as trial:  # a quota shows in no free space
            trial.write(bytes(4096))
            os.fsync(trial.fileno())
    except OSError as error:
        fix = "free some space" if disk.is_full(error) else "make it writable"
        yield problem(f"{home} cannot be written: {error.strerror}", f"{fix}, or {_MOVE_IT}")
    else:
        yield from little_room(home, shutil.disk_usage(nearest).free >> 20)


def _filesystem(folder: str) -> Iterator[Finding]:
    import psutil

    mounts = [m for m in psutil.disk_partitions(all=True) if is_inside(folder, m.mountpoint)]
    for mount in sorted(mounts, key=lambda each: len(each.mountpoint))[-1:]:
        if mount.fstype in ("tmpfs", "ramfs"):
            yield warning(f"{folder} is in memory, so a reboot loses every job", _MOVE_IT)
        for option in _LOCAL_LOCKS.intersection([mount.fstype, *mount.opts.split(",")]):
            text = f"{mount.mountpoint} is mounted with {option}: no other machine sees its locks"
            yield warning(text, _ONE_EACH)
        if mount.fstype == "beegfs":
            text = "BeeGFS keeps locks to one machine, unless tuneUseGlobalFileLocks is on"
            yield warning(text, _ONE_EACH)


def _jobs(context: Context) -> Iterator[Finding]:
    store, table = context.store, Table(context.store)
    table.load_all()
    live = [row for row in table.rows.values() if row.state in LIVE]
    yield ok(f"{store.home}: jobs {len(table.rows)}, live {len(live)}")
    for why in list(table.damaged.values())[:_DAMAGE_LISTED]:
        yield problem(why, "mend that file, or delete it to free the jobs after it")
    if (more := len(table.damaged) - _DAMAGE_LISTED) > 0:
        yield problem(f"{more} more jobs cannot be read", "`jobterm ls --all` names each file")
    indexed = {batch.start for batch in store.live_batches()}
    unlisted = (row.id for row in live if row.batch_id not in indexed)
    # Read again, since a job may have ended and left the index meanwhile.
    if missed := [job.id for job in context.jobs(unlisted) if job.state in LIVE]:
        yield problem(
            f"the runner's index lacks the live jobs {spelled_ids(missed)}",
            f"run `rm -r {quote(store.layout.live)} {quote(store.layout.changes)}`; "
            "both are rebuilt",
        )
    others = [row for row in live if not (context.reaches(row) or row.machine == ADOPTED)]
    for name in sorted({row.machine_name for row in others}):
        ids = spelled_ids(row.id for row in others if row.machine_name == name)
        yield warning(
            f"jobs {ids} belong to another machine, {name}, which alone runs them",
            "if it is gone for good, cancel and resume its waiting jobs here, "
            f"and delete the files of its running ones from {store.home}/jobs",
        )
