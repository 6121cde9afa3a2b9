"""Fits a line by gradient descent: a stand-in for your training, with no dependencies."""

import argparse
import json
import random
import time
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--epochs", type=int, default=10)
parser.add_argument("--lr", type=float, default=0.1)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--pause", type=float, default=0.1, help="seconds for each epoch")
parser.add_argument("--checkpoints", type=Path, help="a folder to save each epoch in")
parser.add_argument("--resume", type=Path, help="a checkpoint to go on from")
parser.add_argument("--result", type=Path, help="a file for the final model")
args = parser.parse_args()


def save(path, state):
    """By rename, so that a job that is killed leaves no half-written file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".part")
    draft.write_text(json.dumps(state))
    draft.rename(path)


noise = random.Random(args.seed)
points = [(x, 3 * x - 1 + noise.gauss(0, 0.1)) for x in (noise.gauss(0, 1) for _ in range(200))]
state = json.loads(args.resume.read_text()) if args.resume else {"epoch": 0, "w": 0.0, "b": 0.0}
while state["epoch"] < args.epochs:
    errors = [(state["w"] * x + state["b"] - y, x) for x, y in points]
    state["w"] -= args.lr * 2 * sum(error * x for error, x in errors) / len(points)
    state["b"] -= args.lr * 2 * sum(error for error, _ in errors) / len(points)
    state["loss"] = sum(error**2 for error, _ in errors) / len(points)
    state["epoch"] += 1
    time.sleep(args.pause)
    print(f"Epoch {state['epoch']}/{args.epochs} | loss {state['loss']:.4f}")
    if args.checkpoints:
        save(args.checkpoints / f"epoch-{state['epoch']}.ckpt", state)
if args.result:
    save(args.result, state)
