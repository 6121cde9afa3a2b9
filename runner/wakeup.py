"""What the runner sleeps on: a poke, a job's end, one of its threads, or the time."""

import os
import select
import signal
from contextlib import suppress

from jobterm.runner.client import POKE


class Wakeup:
    def __init__(self) -> None:
        self._reader, self._writer = os.pipe()
        for end in (self._reader, self._writer):
            os.set_blocking(end, False)

    def listen_to_signals(self) -> None:
        # Jobs inherit what is ignored here, as it is under nohup or after a shell's `&`.
        for name in ("INT", "QUIT", "HUP", "TERM", "USR1", "USR2", "ALRM", "TSTP", "TTIN", "TTOU"):
            signal.signal(signal.Signals[f"SIG{name}"], signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        signal.set_wakeup_fd(self._writer, warn_on_full_buffer=False)
        for name in (POKE, "CHLD"):
            signal.signal(signal.Signals[f"SIG{name}"], lambda *_: None)

    def ring(self) -> None:
        with suppress(BlockingIOError):
            os.write(self._writer, b"!")

    def sleep(self, seconds: float) -> None:
        if select.select([self._reader], [], [], max(0.0, seconds))[0]:
            os.read(self._reader, 65536)
