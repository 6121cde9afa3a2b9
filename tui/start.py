"""Opens the console."""

import gc
import os
import sys
from collections.abc import Mapping, Sequence

from jobterm.actions.context import Context


def check_keys(keys: Mapping[str, str]) -> None:
    """Raises BadInput for a `[keys]` table that the console would refuse."""
    from jobterm.tui.keymap import Keymap

    Keymap(keys)


def run_console(context: Context, remotes: Sequence[str], backend: str | None = None) -> int:
    # Imports make no garbage, so collecting during them only delays the first frame.
    gc.disable()
    from jobterm.tui.app import Console

    gc.freeze()
    # Thousands of rows are long-lived, and each pass over them is a pause between keys.
    gc.set_threshold(50_000, 2, 5)
    gc.enable()
    # A key waits this long, again and again, for a thread that is sorting a large queue.
    sys.setswitchinterval(0.001)
    for name in ("COLUMNS", "LINES"):  # an exported size would outrank the window's true one
        os.environ.pop(name, None)
    console = Console(context, remotes, backend)
    console.run()
    return console.return_code or 0
