"""Opens the console."""

import gc
import os
import signal
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from jobterm.runner.client import make_way_for_own_limits
from jobterm.runner.context import Context

if TYPE_CHECKING:
    from jobterm.tui.app import Console

_ENDINGS = (
    signal.SIGTERM,
    signal.SIGINT,
    signal.SIGHUP,
    signal.SIGQUIT,
    signal.SIGUSR1,
    signal.SIGUSR2,
)
_STUCK_SECONDS = 40


def check_keys(keys: Mapping[str, str]) -> None:
    """Raise BadInput for a `[keys]` table that the console would refuse."""
    from jobterm.tui.keymap import Keymap

    Keymap(keys)


def run_console(
    context: Context, remotes: Sequence[str], backend: str | None = None, notice: str = ""
) -> int:
    # Imports make no garbage, so collecting during them only delays the first frame.
    gc.disable()
    from jobterm.tui.actions import handler_for
    from jobterm.tui.app import Console

    gc.freeze()
    # Thousands of rows are long-lived, and each pass over them is a pause between keys.
    gc.set_threshold(50_000, 2, 5)
    gc.enable()
    # A key waits this long, again and again, for a thread that is sorting a large queue.
    sys.setswitchinterval(0.001)
    for name in ("COLUMNS", "LINES"):  # an exported size would outrank the window's true one
        os.environ.pop(name, None)
    make_way_for_own_limits(context)
    console = Console(context, remotes, backend, handler_for, notice)
    _run_until_quit_or_signal(console)
    return console.return_code or 0


def _run_until_quit_or_signal(console: "Console") -> None:
    """Run the console, and have the event loop itself close it on a signal.

    An exception raised in the middle of a draw would leave the terminal raw, and Textual's input
    thread running.
    """
    import asyncio

    loop = asyncio.new_event_loop()

    def close(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # A second one ends even a console that is stuck.
        if not os.isatty(0):  # The window has closed, and Textual would block on writing to it.
            signal.raise_signal(number)
        signal.alarm(_STUCK_SECONDS)  # in case it closes meanwhile
        loop.call_soon_threadsafe(console.leave_unasked, 128 + number)

    usual = {number: signal.signal(number, close) for number in _ENDINGS}
    try:
        console.run(loop=loop)
    finally:
        signal.alarm(0)
        for number, handler in usual.items():
            signal.signal(number, handler)
