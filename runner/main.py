"""When the runner goes on, starts over, or leaves."""

import fcntl
import os
import sys
import time
from contextlib import suppress

import jobterm
from jobterm.core.config import Config
from jobterm.core.errors import BadInput, JobtermError
from jobterm.core.store import disk
from jobterm.core.store.codec import NewerFormat
from jobterm.runner import client, problems
from jobterm.runner.config_watch import ConfigWatch, version_of
from jobterm.runner.context import Context
from jobterm.runner.dispatch import Runner
from jobterm.runner.wakeup import Wakeup

_LINGER = 0.3  # commands in a loop then share one runner
_RETRY_AFTER = 1.0


def serve(context: Context) -> int:
    """Run cycles until idle or replaced, and return the exit code for the restart loop."""
    wakeup = Wakeup()
    wakeup.listen_to_signals()
    os.set_inheritable(client.LOCK_DESCRIPTOR, False)
    if not _takes_the_lock(context):
        return 0
    with suppress(JobtermError):  # so that a runner with a pid on an older store is an older one
        context.store.migrate()
    with suppress(OSError):
        disk.replace(client.pid_path(context), b"%d\n" % os.getpid(), durable=False)
    installed, trouble, starting = version_of(jobterm.__file__), "", True
    context.config = _config(context) or context.last_good_config() or Config()
    watch = ConfigWatch(context.config_path, context.good_config_text)
    runner = Runner(context, wakeup)
    try:
        while _holds_the_lock(context):
            try:
                pause = runner.cycle()
                if starting:
                    starting = False
                    disk.discard([client.starting_path(context)])
                if trouble:
                    problems.withdraw(context, "cycle")
                    trouble = ""
                if pause is None and _leaves(context, runner, wakeup):
                    return 0
            except NewerFormat:
                return 0
            except ImportError:
                if client.is_installed():
                    raise
                return client.RESTART
            except (JobtermError, OSError) as error:
                pause = _RETRY_AFTER
                if str(error) != trouble:
                    if disk.is_full(error.__cause__):
                        context.store.spare_room.give_up_one()
                    _complain(context, "cycle", trouble := str(error))
            wakeup.sleep(pause or 0)
            if not client.is_installed():
                installed = ""  # an import that fails now may fail for good, so it starts over
            elif version_of(jobterm.__file__) not in (installed, "") and runner.is_quiet:
                return client.RESTART
            if _has_a_successor(context) and runner.becomes_quiet():
                return 0
            if config := _config(context, watch):
                runner.use_config(config)
        return 0
    finally:
        context.close()


def _takes_the_lock(context: Context) -> bool:
    if client.SUCCEED in sys.argv:
        fcntl.flock(client.LOCK_DESCRIPTOR, fcntl.LOCK_EX)
        disk.discard([client.successor_path(context)])
    try:  # one that was killed as it left is restarted with the lock already given up
        fcntl.flock(client.LOCK_DESCRIPTOR, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return _holds_the_lock(context)


def _has_a_successor(context: Context) -> bool:
    """Whether a runner with wider limits waits for the lock. See `make_way_for_own_limits`."""
    return os.path.exists(client.successor_path(context))


def _config(context: Context, watch: ConfigWatch | None = None) -> Config | None:
    """Read the config and keep it as the last good one. None if it has a mistake, or no change."""
    try:
        text = watch.new_text() if watch else None
        if watch and text is None:
            return None
        config = context.read_config(text)
    except BadInput as error:
        _log(f"the last good settings hold: {error}")
        return None
    context.remember_config()
    return config


def _complain(context: Context, topic: str, text: str) -> None:
    problems.report(context, topic, text)
    _log(text)


def _log(text: str) -> None:
    with suppress(OSError):
        print(time.strftime("%Y-%m-%d %H:%M:%S"), text, file=sys.stderr, flush=True)


def _holds_the_lock(context: Context) -> bool:
    """Tell whether the lock is still the state folder's, which may have been deleted."""
    try:
        return os.path.samestat(
            os.fstat(client.LOCK_DESCRIPTOR), os.stat(client.lock_path(context))
        )
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError:
        return True


def _leaves(context: Context, runner: Runner, wakeup: Wakeup) -> bool:
    """Give up the lock if there is still nothing to do, and tell whether it did.

    The last check is under the store's lock, so a later change finds the runner's lock free.
    """
    wakeup.sleep(_LINGER)
    if not _holds_the_lock(context):
        return True
    with context.store.locked():
        if runner.has_changes():
            return False
        disk.discard([client.pid_path(context)])
        with suppress(OSError):
            if not runner.has_damaged_jobs:  # no journal tells of a mending, so each command looks
                disk.write(client.idle_path(context), client.journal_mark(context))
        fcntl.flock(client.LOCK_DESCRIPTOR, fcntl.LOCK_UN)
    return True
