"""New places for jobs that are moved in the queue. Ids never change."""

from collections.abc import Sequence
from itertools import pairwise

from jobterm.core.rows import Row


def new_orders(order: Sequence[Row], moved: Sequence[Row], next_id: int) -> dict[int, float]:
    """Give places to `moved`, which stand together in `order`, the queue as it is wanted.

    All stay below `next_id`, so that a later launch joins the back of the queue.
    """
    first = order.index(moved[0])
    after = first + len(moved)
    high = order[after].queue_order if after < len(order) else float(next_id)
    low = order[first - 1].queue_order if first else high - len(moved) - 1
    step = (high - low) / (len(moved) + 1)
    orders = [low + step * (n + 1) for n in range(len(moved))]
    if all(a < b for a, b in pairwise([low, *orders, high])):
        return {row.id: queue_order for row, queue_order in zip(moved, orders, strict=True)}
    # A gap can be halved only so often.
    return {row.id: float(next_id - len(order) + n) for n, row in enumerate(order)}
