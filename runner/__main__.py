"""The runner's process. With --wake, what a job's script calls if it finds its runner gone."""

import gc
import sys

from jobterm.runner.client import wake
from jobterm.runner.context import Context

if __name__ == "__main__":
    context = Context()
    if "--wake" not in sys.argv:
        from jobterm.runner.main import serve

        gc.set_threshold(20_000, 20, 20)  # rows are not garbage, and there may be thousands
        code = serve(context)
        gc.freeze()  # spares the collector's last look, as Python exits
        sys.exit(code)
    if context.store.check_format():
        wake(context)
