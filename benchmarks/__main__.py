"""Measure an installed wheel of this checkout beside its peers, and print one table."""

import argparse
import signal
import sys
import time
import traceback

from benchmarks import report
from benchmarks.cases import (
    calls,
    console,
    dispatch,
    functions,
    growth,
    launching,
    pool,
    slurm,
    soak,
    stored,
    sweeps,
)
from benchmarks.lab import Lab, Missing

CASES = {
    "gap": dispatch.gap,
    "drain": dispatch.drain,
    "slots": dispatch.two_slots,
    "cancel": dispatch.cancelling,
    "stored": stored.long_queue,
    "running": stored.listing_running_jobs,
    "results": stored.results_table,
    "frame": console.first_frame,
    "idle": console.idle,
    "log": console.huge_log,
    "keys": console.keys,
    "flood": console.flood,
    "growth": growth.growth,
    "calls": calls.calls,
    "slurm": slurm.long_queue,
    "array": launching.large_array,
    "refreeze": launching.relaunch_here,
    "reupload": launching.relaunch_on_slurm,
    "login": launching.remote_command,
    "pruning": sweeps.pruning,
    "packing": sweeps.packing,
    "functions": functions.functions,
    "pool": pool.pool,
    "soak": soak.soak,
}
ONLY_BY_NAME = ("soak",)


def parse():
    listing = "\n".join(f"  {name:<9}{case.__doc__}" for name, case in CASES.items())
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog=f"names:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all but soak")
    parser.add_argument("--quick", action="store_true", help="a tenth of the sizes")
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in CASES]:
        parser.error(f"there is no benchmark '{unknown[0]}'. The names are: {', '.join(CASES)}")
    return args.names or [name for name in CASES if name not in ONLY_BY_NAME], args.quick


def measure(name, lab, lines):
    """Returns whether it ran to its end. One that breaks does not cost the others' figures."""
    began = time.monotonic()
    try:
        for line in CASES[name](lab):
            lines.append(line)
            print(" ", *filter(None, report.cells(line)), sep="  ", file=sys.stderr, flush=True)
    except Missing as error:
        lab.notes.append(f"`{name}` was not measured: {error}")
    except Exception:
        traceback.print_exc()
        lab.notes.append(f"`{name}` broke off: its traceback is above")
        return False
    finally:
        lab.clear()
        print(f"{name}: {time.monotonic() - began:.0f} s", file=sys.stderr, flush=True)
    return True


def main():
    names, quick = parse()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    lines = []
    with Lab(quick) as lab:
        heading = report.conditions(lab)
        whole = [measure(name, lab, lines) for name in names]
        print(heading, report.table(lines), *report.footnotes(lab, lines), sep="\n\n")
    return 0 if all(whole) else 1


if __name__ == "__main__":
    sys.exit(main())
