"""The command of the job that holds a debugger's GPU, and ends as the debugged command did.

It waits for a lock that `jobterm debug` holds, so it ends even if that is killed.
"""

import os
import sys
from contextlib import suppress

from jobterm.core.store import disk


def hold_on(folder: str) -> int:
    disk.replace(f"{folder}/devices", os.environ.get("CUDA_VISIBLE_DEVICES", "").encode())
    print("This job holds a place for `jobterm debug`, whose output is on its terminal.")
    with disk.locked(f"{folder}/lock"):
        with suppress(OSError):
            print(disk.read(f"{folder}/crash").decode(errors="replace"), end="")
        with suppress(OSError, ValueError):
            code = int(disk.read(f"{folder}/exit"))
            os.unlink(f"{folder}/exit")  # a resumed placeholder has run nothing
            return code
    print("RuntimeError: its `jobterm debug` is gone; run that again")
    return 1


if __name__ == "__main__":
    sys.exit(hold_on(sys.argv[1]))
