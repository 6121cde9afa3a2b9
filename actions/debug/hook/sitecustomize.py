"""Each Python of a job that is debugged imports this first, however it was started.

It runs in the job's own interpreter, which may be an old one and has no jobterm.
"""

from __future__ import annotations

import atexit
import os
import sys
from contextlib import suppress
from types import TracebackType

_FOLDER = os.environ.get("JOBTERM__DEBUG", "")
_LAUNCHERS_ERRORS = ("ChildFailedError", "CalledProcessError")
_handled = False


def _examine(error: BaseException | None) -> None:
    global _handled
    if _handled or not isinstance(error, Exception) or error.__traceback__ is None:
        return
    _handled = True
    import fcntl
    import pdb
    import traceback

    with open(f"{_FOLDER}/crash", "a") as crash:
        fcntl.flock(crash, fcntl.LOCK_EX)  # workers that crash together take turns
        if type(error).__name__ in _LAUNCHERS_ERRORS and os.fstat(crash.fileno()).st_size:
            return  # the worker's own crash has been looked at
        traceback.print_exception(type(error), error, error.__traceback__, file=crash)
        crash.flush()
        if os.environ.get("JOBTERM__TERMINAL") and not (os.isatty(0) and os.isatty(1)):
            _take_the_terminal()
        print("jobterm: the debugger is at the crash. `help` lists commands, and `q` leaves.")
        pdb.post_mortem(error.__traceback__)


def _take_the_terminal() -> None:
    """Read and write the terminal, wherever the command has sent its input and output."""
    with suppress(OSError):
        sys.stdout.flush()
        terminal = os.open("/dev/tty", os.O_RDWR)
        sys.stdin, sys.stdout = os.fdopen(os.dup(terminal)), os.fdopen(terminal, "w", 1)


def _debug_crashes() -> None:
    report = sys.excepthook

    def on_crash(kind: type[BaseException], error: BaseException, at: TracebackType | None) -> None:
        report(kind, error, at)
        _examine(error)

    sys.excepthook = on_crash
    # For a program that puts its own hook in this one's place.
    atexit.register(lambda: _examine(getattr(sys, "last_value", None)))


def _profile() -> None:
    from _lsprof import Profiler  # cProfile would import, and so hide, a job's own profile.py

    def save() -> None:
        profiler.disable()
        sys.modules.pop("profile", None)
        sys.path[:] = usual_path
        import cProfile

        whole = cProfile.Profile()
        whole.getstats = profiler.getstats  # type: ignore[method-assign]
        whole.dump_stats(f"{_FOLDER}/{os.getpid()}.prof")

    profiler, usual_path = Profiler(), [os.path.dirname(os.__file__), *sys.path]
    atexit.register(save)
    profiler.enable()


def _run_the_hidden_one() -> None:
    """Import the environment's own sitecustomize, which this one hides."""
    here, own = os.path.dirname(__file__), sys.modules.pop(__name__)
    sys.path[:] = [folder for folder in sys.path if folder != here]
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = own


if __name__ == "sitecustomize" and os.path.isdir(_FOLDER):
    _run_the_hidden_one()
    os.close(os.open(f"{_FOLDER}/hooked", os.O_CREAT | os.O_WRONLY, 0o600))
    (_profile if os.environ.get("JOBTERM__PROFILE") else _debug_crashes)()
