"""The runner's process. With --wake, what a job's script calls if it finds its runner gone."""

import sys

from jobterm.actions.context import Context
from jobterm.actions.runner.handle import wake

if __name__ == "__main__":
    context = Context()
    if "--wake" not in sys.argv:
        from jobterm.actions.runner.life import live

        sys.exit(live(context))
    if context.store.check_format():
        wake(context)
