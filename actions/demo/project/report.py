"""Say which learning rate did best, over the results that train.py left."""

import glob
import json
import statistics


def main() -> None:
    by_rate: dict[float, list[float]] = {}
    for path in sorted(glob.glob("results/*.json")):
        with open(path) as file:
            result = json.load(file)
        by_rate.setdefault(result["lr"], []).append(result["accuracy"])
    means = {rate: statistics.mean(seen) for rate, seen in by_rate.items()}
    for rate, mean in means.items():
        print(f"A rate of {rate} gets {mean:.1%} right, over {len(by_rate[rate])} seeds.")
    print(f"The best rate is {max(means, key=means.__getitem__)}.")


if __name__ == "__main__":
    main()
