"""Teach a small neural network to tell two spirals apart."""

import argparse
import json
import math
import os
import random
import time

HIDDEN = 24
# An epoch takes milliseconds, so each is stretched to this, for there to be something to watch.
EPOCH_SECONDS = float(os.environ.get("DEMO_EPOCH_SECONDS", "0.5"))

Point = tuple[float, float, float]  # x, y, and the class: -1 or 1
Model = list[list[float]]  # for each hidden unit: two weights in, a bias, and a weight out


def spirals(count: int, rng: random.Random) -> list[Point]:
    points = []
    for number in range(count):
        label, radius = (-1.0, 1.0)[number % 2], rng.uniform(0.3, 2)
        angle = 3 * radius + rng.gauss(0, 0.3)
        points.append((label * radius * math.cos(angle), label * radius * math.sin(angle), label))
    return points


def predict(model: Model, x: float, y: float) -> tuple[float, list[float]]:
    hidden = [math.tanh(a * x + b * y + bias) for a, b, bias, _ in model]
    return sum(hidden[n] * unit[3] for n, unit in enumerate(model)), hidden


def train_epoch(model: Model, points: list[Point], lr: float) -> float:
    loss = 0.0
    for x, y, label in points:
        guess, hidden = predict(model, x, y)
        error = guess - label
        loss += error * error / len(points)
        for n, unit in enumerate(model):
            step = 5 * lr * error * unit[3] * (1 - hidden[n] ** 2)
            changes = (step * x, step * y, step, lr * error * hidden[n])
            model[n] = [weight - changes[at] for at, weight in enumerate(unit)]
    return loss


def accuracy(model: Model, points: list[Point]) -> float:
    return sum(predict(model, x, y)[0] * label > 0 for x, y, label in points) / len(points)


def save(path: str, content: object) -> None:
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(f"{path}.tmp", "w") as file:
        json.dump(content, file)
    os.replace(f"{path}.tmp", path)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=40)
    parser.add_argument("--lr", type=float, default=0.01)
    parser.add_argument("--lr-growth", type=float, default=1, help="a factor for each epoch")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--save", default="best.json", help="the best model so far")
    parser.add_argument("--resume", help="a file that --save wrote")
    parser.add_argument("--result", default="result.json")
    return parser.parse_args()


def main() -> None:
    args = arguments()
    rng = random.Random(args.seed)
    points, unseen = spirals(300, rng), spirals(200, rng)
    model = [[rng.gauss(0, spread) for spread in (1, 1, 1.5, 0.1)] for _ in range(HIDDEN)]
    done, best = 0, math.inf
    if args.resume:
        with open(args.resume) as file:
            done, best, model = json.load(file)
        print(f"Resuming from {args.resume}")
    for epoch in range(done + 1, args.epochs + 1):
        began, lr = time.monotonic(), args.lr * args.lr_growth**epoch
        rng.shuffle(points)
        loss = train_epoch(model, points, lr)
        if not math.isfinite(loss):
            raise FloatingPointError(f"the loss diverged at a learning rate of {lr:.2g}")
        print(f"Epoch {epoch}/{args.epochs} | loss {loss:.4g} | acc {accuracy(model, unseen):.1%}")
        if loss < best:
            best = loss
            save(args.save, [epoch, best, model])
        time.sleep(max(0, EPOCH_SECONDS - (time.monotonic() - began)))
    save(args.result, {"lr": args.lr, "accuracy": accuracy(model, unseen)})


if __name__ == "__main__":
    main()
