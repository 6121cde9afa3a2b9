"""A seed sweep of a function. Run again with more seeds, it submits only the new ones.

python seeds.py 3
"""

import statistics
import sys
from pathlib import Path

from fit import fit

import jobterm


def train(seed):
    loss = fit(seed)
    Path("results").mkdir(exist_ok=True)
    Path(f"results/seed-{seed}.txt").write_text(str(loss))
    return loss


with jobterm.Executor(creates="results/seed-{seed}.txt") as pool:
    losses = list(pool.map(train, range(int(sys.argv[1]))))
print(f"mean loss of {len(losses)} seeds: {statistics.mean(losses):.4f}")
