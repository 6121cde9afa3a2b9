"""Starting the runner, or poking the one that is there.

Whoever takes its lock starts it and hands the lock on, so two never start.
"""

import fcntl
import os
import sys
import time
from contextlib import suppress

from jobterm.actions.context import Context
from jobterm.core.config import config_path, ssh_config_path
from jobterm.core.errors import JobtermError
from jobterm.core.store import disk
from jobterm.core.store.store import StoreUnwritable

LOCK_DESCRIPTOR = 9
RESTART = 75
POKE = "URG"  # ignored by a runner that is still starting
# Restarts a runner that was killed or upgraded; gives up on one that keeps crashing.
_SUPERVISOR = f"""exec {LOCK_DESCRIPTOR}<&0 </dev/null; crashes=0
while :; do
  "$@"
  case $? in 0|129|143) exit;; {RESTART}|137) continue;; esac
  crashes=$((crashes + 1)); [ $crashes -lt 5 ] || exit; sleep $crashes
done &"""
_LOG_KEPT = 1 << 20
_CATCHING_UP = 3.0
_HANDING_OVER = 60.0


def lock_path(context: Context) -> str:
    return f"{context.machine_dir}/runner.lock"


def pid_path(context: Context) -> str:
    return f"{context.machine_dir}/runner.pid"


def log_path(context: Context) -> str:
    return f"{context.machine_dir}/runner.log"


def idle_path(context: Context) -> str:
    return f"{context.machine_dir}/runner.idle"


def starting_path(context: Context) -> str:
    return f"{context.machine_dir}/runner.starting"


def journal_mark(context: Context) -> bytes:
    return b"%b %d" % context.store.journal.position()


def runner_pid(context: Context) -> int | None:
    from jobterm.backends.direct.processes import is_script

    with suppress(OSError, ValueError):
        pid = int(disk.read(pid_path(context)))
        return pid if is_script(pid, context.machine_dir) else None
    return None


def wake(context: Context, *, poke: bool = True) -> None:
    """Call it after each change to the store."""
    with context.store.writing():
        lock = disk.open_private(lock_path(context), os.O_RDWR)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        if poke and (pid := runner_pid(context)):
            from jobterm.backends.direct.processes import send

            send([pid], POKE)
    else:
        with context.store.writing():
            _spawn(context, lock)
    finally:
        os.close(lock)


def upgrade(context: Context) -> None:
    """Migrate an older state folder, and see off the runner of the release that it was for."""
    with suppress(StoreUnwritable):  # it is read as it is
        if context.store.migrate():
            _outwait_runner(context)


def _outwait_runner(context: Context) -> None:
    """Wait until the runner that holds the lock has left, or has restarted as this release."""
    old, deadline = runner_pid(context), time.monotonic() + _HANDING_OVER
    while time.monotonic() < deadline and runner_pid(context) in (old, None):
        with suppress(BlockingIOError), disk.locked(lock_path(context), patience=0.05):
            return


def revive(context: Context) -> None:
    """For a command that changes nothing: start a runner if one died with work to do."""
    with suppress(JobtermError):
        if is_wanted(context):
            wake(context, poke=False)


def let_it_catch_up(context: Context) -> None:
    """After a reboot, the first listing must not show as running what is long gone."""
    with suppress(OSError):
        while 0 <= time.time() - os.stat(starting_path(context)).st_mtime < _CATCHING_UP:
            time.sleep(0.01)


def is_wanted(context: Context) -> bool:
    """Whether there may be work that no runner has yet found to be done."""
    with suppress(OSError):
        if disk.read(idle_path(context)) == journal_mark(context):
            return False
    with suppress(JobtermError, OSError):
        return bool(context.store.check_format() and context.store.live_batches())
    return False


def runner_command(*arguments: str) -> list[str]:
    return [sys.executable, "-P", "-m", "jobterm.actions.runner", *arguments]


def settings(context: Context) -> dict[str, str]:
    """The runner works in another folder, so these are made absolute."""
    found = {"JOBTERM_HOME": context.store.home, "JOBTERM_CONFIG": config_path()}
    if ssh_config := ssh_config_path():
        found["JOBTERM_SSH_CONFIG"] = ssh_config
    return found


def _spawn(context: Context, lock: int) -> None:
    from subprocess import call

    from jobterm.backends.environment import without_job_marks

    log = log_path(context)
    disk.discard([idle_path(context)])
    context.remember_config()
    with suppress(OSError):
        disk.write(starting_path(context), b"")
        if os.path.getsize(log) > _LOG_KEPT:
            os.unlink(log)
    with open(disk.open_private(log, os.O_WRONLY | os.O_APPEND), "wb") as output:
        call(
            ["/bin/sh", "-c", _SUPERVISOR, "jobterm-runner", *runner_command(context.machine_dir)],
            env=without_job_marks(os.environ) | settings(context),
            cwd="/",
            stdin=lock,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
