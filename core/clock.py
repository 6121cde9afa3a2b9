"""The one place where the time is read, so that a test can move it."""

import time

# Seconds to allow when comparing a recorded time with a file's time or a process's start, since
# filesystems, the kernel and `date` may each keep whole seconds only.
SLACK = 2.0


def now() -> float:
    """Return the seconds since 1970."""
    return time.time()


def monotonic() -> float:
    """Return seconds that never run backwards, for measuring how long something takes."""
    return time.monotonic()
