"""A training script that runs here, or with --remote queues itself there and follows the job.

python submits_itself.py --lr 0.3 --remote cluster
"""

import argparse
import sys

from fit import fit

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, default=0.1)
parser.add_argument("--remote")
args = parser.parse_args()

if args.remote:
    import jobterm  # only this machine needs it

    command = ["python3", sys.argv[0], "--lr", "{lr}"]
    [job] = jobterm.run(command, params={"lr": args.lr}, remote=args.remote, time="10m")
    succeeded = job.wait()
    print(job.log(), end="")
    sys.exit(0 if succeeded else 1)

fit(lr=args.lr)
