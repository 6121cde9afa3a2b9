"""Starting the runner, or poking the one that is there.

Whoever takes its lock starts it and hands the lock on, so two never start.
"""

import fcntl
import os
import sys
import time
from contextlib import suppress

from jobterm.backends import limits
from jobterm.core import clock
from jobterm.core.config import ssh_config_path
from jobterm.core.errors import JobtermError
from jobterm.core.store import disk
from jobterm.core.store.store import StoreUnwritable
from jobterm.runner.context import Context

LOCK_DESCRIPTOR = 9
RESTART = 75
POKE = "URG"  # ignored by a runner that is still starting
SUCCEED = "--succeed"  # the runner waits for the lock, which the present one is to give up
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


def ceilings_path(context: Context) -> str:
    return f"{context.machine_dir}/runner.ceilings"


def successor_path(context: Context) -> str:
    return f"{context.machine_dir}/runner.successor"


def is_installed() -> bool:
    """Tell whether jobterm's own files are there. They are not while being rebuilt or unmounted."""
    return os.path.exists(__file__) and os.path.exists(sys.executable)


def journal_mark(context: Context) -> bytes:
    return b"%b %d" % context.store.journal.position()


def runner_pid(context: Context) -> int | None:
    from jobterm.backends.direct.processes import is_script

    with suppress(OSError, ValueError):
        pid = int(disk.read(pid_path(context)))
        return pid if is_script(pid, context.machine_dir) else None
    return None


def wake(context: Context, *, poke: bool = True) -> None:
    """Start the runner, or poke the one that is there. Call it after each change to the store."""
    with context.store.writing():
        lock = disk.open_private(lock_path(context), os.O_RDWR)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        if poke and (pid := runner_pid(context)):
            from jobterm.backends.direct.processes import send

            send([pid], POKE)
    else:
        disk.discard([successor_path(context)])
        with context.store.writing():
            _spawn(context, lock)
    finally:
        os.close(lock)


def make_way_for_own_limits(context: Context) -> None:
    """Replace a runner that is too nice, or too limited, to give jobs this shell's limits."""
    with suppress(OSError):
        if limits.needs_more_than(disk.read(ceilings_path(context))) and runner_pid(context):
            with open(lock_path(context), "r+b") as lock:
                disk.write(successor_path(context), b"")
                _spawn(context, lock.fileno(), SUCCEED)


def upgrade(context: Context) -> None:
    """Migrate an older state folder, and see off the runner of the release that it was for."""
    with suppress(StoreUnwritable):  # it is read as it is
        if context.store.migrate():
            _outwait_runner(context)


def _outwait_runner(context: Context) -> None:
    """Wait until the runner that holds the lock has left, or has restarted as this release."""
    old, deadline = runner_pid(context), clock.monotonic() + _HANDING_OVER
    while clock.monotonic() < deadline and runner_pid(context) in (old, None):
        with suppress(BlockingIOError), disk.locked(lock_path(context), patience=0.05):
            return


def revive(context: Context) -> None:
    """Start a runner if one died with work to do. For commands that change nothing."""
    with suppress(JobtermError):
        if is_wanted(context):
            wake(context, poke=False)


def let_it_catch_up(context: Context) -> None:
    """Wait briefly for a new runner's first cycle, so that no job that is gone shows as running."""
    with suppress(OSError):
        while 0 <= clock.now() - os.stat(starting_path(context)).st_mtime < _CATCHING_UP:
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
    return [sys.executable, "-P", "-m", "jobterm.runner", *arguments]


def settings(context: Context) -> dict[str, str]:
    """Return the variables that lead the runner to this state and config, as absolute paths."""
    found = {"JOBTERM_HOME": context.store.home, "JOBTERM_CONFIG": context.config_path}
    if ssh_config := ssh_config_path():
        found["JOBTERM_SSH_CONFIG"] = ssh_config
    return found


def _spawn(context: Context, lock: int, *flags: str) -> None:
    from subprocess import call

    from jobterm.backends.environment import without_job_marks
    from jobterm.backends.script.sh_files import shell_file

    log = log_path(context)
    disk.discard([idle_path(context)])
    context.remember_config()
    with suppress(OSError):
        disk.write(starting_path(context), b"")
        disk.overwrite(ceilings_path(context), limits.own_ceilings())
        if os.path.getsize(log) > _LOG_KEPT:
            os.unlink(log)
    loop = ["/bin/sh", "-c", shell_file("restart", __file__), "jobterm-runner", lock_path(context)]
    with open(disk.open_private(log, os.O_WRONLY | os.O_APPEND), "wb") as output:
        call(
            [*loop, *runner_command(context.machine_dir, *flags)],
            env=without_job_marks(os.environ) | settings(context),
            cwd="/",
            stdin=lock,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
