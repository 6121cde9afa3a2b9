"""Where each pane goes. Pure arithmetic on the screen's size and what the panes hold."""

from collections.abc import Sequence
from typing import NamedTuple

from textual.geometry import Region

SIDE_BY_SIDE_FROM = 110
"""Narrower screens put the log under the lists, where both get whole lines."""


class Wish(NamedTuple):
    rows: int
    """Lines of content. With none, the pane is just its title."""
    active: bool = False


class Arrangement(NamedTuple):
    gpus: Region
    lists: list[Region]
    inspector: Region


def arrange(area: Region, gpus: Wish, lists: Sequence[Wish]) -> Arrangement:
    most = max(4, area.height // (2 if gpus.active else 4))
    top, rest = area.split_horizontal(min(_wanted(gpus), most, area.height))
    if area.width >= SIDE_BY_SIDE_FROM:
        left, inspector = rest.split_vertical(min(area.width * 52 // 100, 120))
        heights = share(lists, left.height)
        # History's edge lines up with the log's; an empty one leaves the room to a fuller pane.
        filled = [index for index, wish in enumerate(lists) if wish.rows]
        heights[filled[-1] if filled else -1] += max(0, left.height - sum(heights))
    else:
        heights = share(lists, rest.height - max(min(5, rest.height // 3), rest.height // 3))
        left, inspector = rest.split_horizontal(min(sum(heights), rest.height))
    regions, y = [], left.y
    for height in heights:
        regions.append(Region(left.x, y, left.width, height))
        y += height
    return Arrangement(top, regions, inspector)


def share(wishes: Sequence[Wish], height: int) -> list[int]:
    """Each pane gets its title, then lines are dealt in turn, the active pane's twice as fast."""
    heights = [1] * len(wishes)
    spare = height - len(wishes)
    order = sorted(range(len(wishes)), key=lambda index: not wishes[index].active)
    turns = [index for index in order for _ in range(2 if wishes[index].active else 1)]
    while True:
        before = spare
        for index in turns:
            cost = 2 if heights[index] == 1 else 1  # The first line brings the lower edge.
            if heights[index] < _wanted(wishes[index]) and cost <= spare:
                heights[index] += cost
                spare -= cost
        if spare == before:
            return heights


def _wanted(wish: Wish) -> int:
    return wish.rows + 2 if wish.rows else 1
