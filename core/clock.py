"""The one place where the time is read, so that a test can move it."""

import time


def now() -> float:
    """Return the seconds since 1970."""
    return time.time()


def monotonic() -> float:
    """Return seconds that never run backwards, for measuring how long something takes."""
    return time.monotonic()
