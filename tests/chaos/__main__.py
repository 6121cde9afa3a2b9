"""Real jobs, while runners, clients, consoles, SSH and the schedulers are killed at random."""

import argparse
import random
import shutil
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

from tests.chaos.adopted import adopted_run
from tests.chaos.packed import packed_run
from tests.chaos.runs import direct_run, pool_run, scheduled_run
from tests.harness import Jobterm
from tests.testbed.fixtures import Cluster

# Loaded into every Python that the run starts.
NO_LOCKS = """import contextlib, jobterm.core.store.disk as disk
disk.locked = lambda path, **_: contextlib.nullcontext(disk.write(path, b""))
"""


def arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--direct", type=int, default=2000, help="jobs on this machine")
    parser.add_argument("--scheduled", type=int, default=200, help="on Slurm, HTCondor and a host")
    parser.add_argument("--pool", type=int, default=500, help="in a pool whose members drop out")
    parser.add_argument("--packed", type=int, default=300, help="in workers that are killed")
    parser.add_argument("--adopted", type=int, default=100, help="that two machines take in turn")
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--restart-every", type=float, default=40, help="seconds; 0 for never")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--break-store", action="store_true", help="take its lock away: must fail")
    return parser.parse_args()


def passes(title, run, break_store):
    folder, began = Path(tempfile.mkdtemp(prefix="jobterm-chaos-")), time.monotonic()
    print(f"{title}, in {folder}", flush=True)
    with closing(Jobterm(folder)) as jobterm:
        if break_store:
            (folder / "sitecustomize.py").write_text(NO_LOCKS)
            jobterm.env["PYTHONPATH"] = str(folder)
        tally, faults = run(jobterm)
        lines = [f"{count:6} {what}" for what, count in sorted(tally.items())]
        lines += [f"FAULT: {fault}" for fault in faults[:30]]
        print(*lines, f"{len(faults)} faults, in {time.monotonic() - began:.0f} s", sep="\n")
    if not faults:
        shutil.rmtree(folder)
    return not faults


def main():
    args, results = arguments(), []
    shared = {"clients": args.clients, "seed": args.seed}
    print(f"seed {args.seed}")
    if args.direct:
        run = partial(direct_run, jobs=args.direct, **shared)
        results.append(passes(f"{args.direct} direct jobs", run, args.break_store))
    if args.pool:
        run = partial(pool_run, cluster=Cluster(), jobs=args.pool, **shared)
        results.append(passes(f"{args.pool} jobs in a pool", run, args.break_store))
    if args.packed:
        run = partial(packed_run, cluster=Cluster(), jobs=args.packed, seed=args.seed)
        results.append(passes(f"{args.packed} packed points", run, args.break_store))
    if args.adopted:
        run = partial(adopted_run, cluster=Cluster(), jobs=args.adopted, seed=args.seed)
        results.append(passes(f"{args.adopted} jobs of two machines", run, args.break_store))
    if args.scheduled:
        shared |= {"cluster": Cluster(), "restart_every": args.restart_every}
        run = partial(scheduled_run, jobs=args.scheduled, **shared)
        results.append(passes(f"{args.scheduled} jobs over SSH", run, args.break_store))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
