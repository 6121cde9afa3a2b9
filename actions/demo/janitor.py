"""A process that clears the demo away once its stdin closes, however the demo ended."""

import os
import shutil
import sys
import time
from contextlib import suppress

_PATIENCE = 20.0


def _kill_all(home: str) -> bool:
    """Kill the demo's runner, its jobs and what they started. Return whether there were any."""
    import psutil

    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get("JOBTERM_HOME") == home:
                found += [process, *process.children(recursive=True)]
    for process in found:
        with suppress(psutil.Error):
            process.kill()
    return bool(found)


def clear_away(folder: str) -> None:
    deadline, clean_passes = time.monotonic() + _PATIENCE, 0
    # Twice, as one pass misses a process that is between two programs.
    while clean_passes < 2 and time.monotonic() < deadline:
        busy = _kill_all(f"{folder}/state") or os.path.exists(folder)
        clean_passes = 0 if busy else clean_passes + 1
        shutil.rmtree(folder, ignore_errors=True)
        time.sleep(0.02)


if __name__ == "__main__":
    sys.stdin.read()
    clear_away(sys.argv[1])
