"""Lets background work give way to the keys, since all threads share one interpreter."""

import math
from time import monotonic, sleep

_BURST = 0.2
"""Seconds after a key in which the next one is likely."""
_PAINTED = 0.04
"""Seconds after a key by which its effect is on screen."""


class Typist:
    def __init__(self) -> None:
        self._pressed_at = -math.inf

    def pressed(self) -> None:
        self._pressed_at = monotonic()

    @property
    def is_typing(self) -> bool:
        return monotonic() - self._pressed_at < _BURST

    def wait_for_paint(self) -> None:
        """For work that is done in small pieces: call it between them."""
        if (left := self._pressed_at + _PAINTED - monotonic()) > 0:
            sleep(left)

    def wait_for_pause(self, longest: float) -> None:
        """For work that cannot be cut up: call it first."""
        latest = monotonic() + longest
        while (left := min(self._pressed_at + _BURST, latest) - monotonic()) > 0:
            sleep(left)
