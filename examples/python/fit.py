"""Fits a line by gradient descent: a stand-in for your training, as a function."""

import random


def fit(seed=0, lr=0.1, epochs=10):
    """Return the last loss."""
    noise = random.Random(seed)
    points = [(x, 3 * x + noise.gauss(0, 0.1)) for x in (noise.gauss(0, 1) for _ in range(200))]
    w = 0.0
    for epoch in range(1, epochs + 1):
        w -= lr * 2 * sum((w * x - y) * x for x, y in points) / len(points)
        loss = sum((w * x - y) ** 2 for x, y in points) / len(points)
        print(f"Epoch {epoch}/{epochs} | loss {loss:.4f}")
    return loss
