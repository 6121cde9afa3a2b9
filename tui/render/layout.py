"""Where each pane goes. Pure arithmetic on the screen's size and what the panes hold."""

from collections.abc import Sequence
from typing import NamedTuple

from textual.geometry import Region

SIDE_BY_SIDE_FROM = 110
"""Narrower screens put the log under the lists, where both get whole lines."""
_SEPARATE_FROM = 28
"""On shorter screens, panes that stand over each other share an edge."""
_ALL_TABS_FROM = (200, 48)


class SizeRequest(NamedTuple):
    rows: int
    """Lines of content. With none, the pane is just its title."""
    active: bool = False
    is_spare: bool = False
    """It is left out altogether."""
    has_columns: bool = False


class Place(NamedTuple):
    region: Region
    joined_above: bool = False
    joined_below: bool = False


class Arrangement(NamedTuple):
    gpus: Place
    lists: list[Place]
    inspector: Place


def arrange(
    area: Region, gpus: SizeRequest, lists: Sequence[SizeRequest], reading: bool
) -> Arrangement:
    """Place every pane in the area. With `reading`, the inspector is the active one."""
    wide, joined = area.width >= SIDE_BY_SIDE_FROM, area.height < _SEPARATE_FROM
    edges = 1 if joined else 2
    most = max(4, area.height // (2 if gpus.active else 4))
    top, rest = area.split_horizontal(min(_wanted(gpus, 2 if wide else edges), most, area.height))
    if wide:
        percent = 62 if any(each.has_columns for each in lists) else 55
        left, inspector = rest.split_vertical(min(area.width * percent // 100, 130))
        heights = share(lists, left.height - joined, edges)
        # History's edge lines up with the log's; an empty one leaves the room to a fuller pane.
        filled = [index for index, request in enumerate(lists) if request.rows]
        heights[filled[-1] if filled and not joined else -1] += max(0, left.height - sum(heights))
    else:
        room = len(lists) + edges if reading else rest.height - max(rest.height // 3, 1)
        heights = share(lists, max(room, rest.height // 4), edges)
        left, inspector = rest.split_horizontal(min(sum(heights), rest.height))
    stacked = joined and not wide
    places, y = [], left.y
    for index, height in enumerate(heights):
        above = stacked or (joined and y > left.y)
        below = stacked or (joined and index < len(heights) - 1)
        places.append(Place(Region(left.x, y, left.width, height), above, below))
        y += height
    return Arrangement(Place(top, False, stacked), places, Place(inspector, stacked))


def shows_all_tabs(area: Region) -> bool:
    return area.width >= _ALL_TABS_FROM[0] and area.height >= _ALL_TABS_FROM[1]


def spread_tabs(inspector: Region) -> list[Region]:
    """Split the inspector's region so that Log, Details and Plots are all in view."""
    top, log = inspector.split_horizontal(inspector.height // 2)
    return [log, *top.split_vertical(top.width // 2)]


def share(requests: Sequence[SizeRequest], height: int, edges: int) -> list[int]:
    """Share out the height: a title each, then lines in turn, the active pane's twice as fast."""
    heights = [int(not request.is_spare) for request in requests]
    spare = height - sum(heights)
    order = sorted(range(len(requests)), key=lambda index: not requests[index].active)
    turns = [index for index in order for _ in range(2 if requests[index].active else 1)]
    while True:
        before = spare
        for index in turns:
            cost = edges if heights[index] == 1 else 1  # The first line brings the lower edge.
            if heights[index] < _wanted(requests[index], edges) and cost <= spare:
                heights[index] += cost
                spare -= cost
        if spare == before:
            return heights


def _wanted(request: SizeRequest, edges: int) -> int:
    return request.rows + edges if request.rows else int(not request.is_spare)
