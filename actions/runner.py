"""The runner under the name that jobs and restart loops of version 1.0 call it by."""

import runpy

if __name__ == "__main__":
    runpy.run_module("jobterm.runner", run_name="__main__")
