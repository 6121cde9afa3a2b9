"""What direct jobs are doing when the store cannot tell: a file is unreadable, or the disk full."""

import os
from collections.abc import Iterable
from contextlib import suppress

from jobterm.core import clock
from jobterm.core.errors import JobtermError
from jobterm.core.job import ACTIVE, DIRECT, HERE
from jobterm.core.rows import Row, row_of
from jobterm.core.store import disk
from jobterm.core.store.table import Table
from jobterm.runner.context import Context


def running_unreadable(context: Context, table: Table) -> dict[int, Row]:
    """The last known rows of jobs whose files cannot be read, and that may still be running.

    One on a plain host counts as running until its file is mended or deleted.
    """
    return {
        job_id: row
        for job_id, row in table.last_known.items()
        if job_id in table.damaged
        and row.state in ACTIVE
        and (row.backend, row.machine) == (DIRECT, context.machine_id)
        and (row.site != HERE or _may_be_running(row, _status(row)))
    }


def disk_trouble(context: Context) -> str:
    """Say so if the state folder cannot take changes."""
    home, reserve = context.store.home, context.store.spare_room
    with suppress(OSError):
        found = os.statvfs(home)
        if found.f_flag & os.ST_RDONLY:
            return f"the state folder {home} is read-only, so no job starts and no end is recorded"
        free = found.f_bavail if os.geteuid() else found.f_bfree
        if (found.f_blocks and not free) or (reserve.exists and not reserve.refill()):
            return (
                f"the disk of the state folder {home} is full, so no job starts. If a job filled "
                "it, `jobterm cancel JOB` and then `jobterm clean JOB` make room"
            )
    return ""


def ended_unrecorded(context: Context, active: Iterable[Row]) -> dict[str, Row]:
    """Rows, by key, for this machine's jobs that have ended though their files say otherwise."""
    from jobterm.backends.script.status import outcome
    from jobterm.core.observation import Observation
    from jobterm.core.reconcile import reconcile

    unknown = Observation("lost", "it has ended, and the state folder cannot take the news yet")
    found = {}
    for row in active:
        is_own = (row.site, row.machine) == (HERE, context.machine_id)
        if is_own and not _may_be_running(row, status := _status(row)):
            with suppress(JobtermError):
                [job] = context.jobs([row.id])
                # With a spare left, the runner is about to record what only it knows.
                seen = outcome(job, status)
                if seen or not context.store.spare_room.spares():
                    found[row.key] = row_of(reconcile(job, seen or unknown, clock.now()))
    return found


def _status(row: Row) -> dict[str, str]:
    from jobterm.backends.script.status import parse_status

    with suppress(OSError):
        path = f"{row.run_dir}/attempt-{row.attempt}/status"
        return parse_status(disk.read(path).decode(errors="replace"))
    return {}


def _may_be_running(row: Row, status: dict[str, str]) -> bool:
    from jobterm.backends.direct import processes
    from jobterm.backends.script.status import number

    pid, token = number(status, "pid"), status.get("token")
    if not (pid and token) or processes.is_script(pid, token):
        return True
    may_leave_a_daemon = status.get("exit") == "0" and not row.gpus
    return not may_leave_a_daemon and bool(processes.descendants(token, None))
