"""Shift what `jobterm.core.clock` reads, by the two numbers in the link that TEST_CLOCK names.

Each Python with this folder on its PYTHONPATH imports this as it starts.
"""

import os
import time
from contextlib import suppress


class ShiftedTime:
    def time(self):
        return time.time() + self._shifts()[0]

    def monotonic(self):
        return time.monotonic() + self._shifts()[1]

    def _shifts(self):
        try:
            return [float(each) for each in os.readlink(os.environ["TEST_CLOCK"]).split()]
        except (KeyError, FileNotFoundError):  # it has outlived its test, or has no clock
            return [0, 0]


if __name__ == "sitecustomize":
    with suppress(ImportError):  # a job's own Python may have no jobterm
        from jobterm.core import clock

        clock.time = ShiftedTime()
