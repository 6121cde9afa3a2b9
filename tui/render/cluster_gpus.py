"""What the GPU pane says of a scheduler's GPUs: a line for each type."""

from collections.abc import Mapping, Sequence

from jobterm.backends.base import Capacity
from jobterm.core.job import Site
from jobterm.tui.render.text import Line, bar, count, fit, joined, width_of

_WIDEST_NAME = 36


def free_gpu_lines(free: Mapping[Site, Sequence[Capacity]], room: int) -> list[Line]:
    by_name: dict[str, list[Capacity]] = {}
    for site, places in free.items():
        has_sibling = sum(other.remote == site.remote for other in free) > 1
        name = f"{site.remote}/{site.backend}" if has_sibling else site.remote or site.backend
        for place in (each for each in places if not each.is_closed):
            kind = place.gpu_type.removeprefix("NVIDIA ") or "GPU"
            by_name.setdefault(f"{name} {kind}", []).append(place)
    width = min(max(map(len, by_name), default=0), _WIDEST_NAME)
    return [_line(name, width, places, room) for name, places in by_name.items()]


def _line(name: str, width: int, places: Sequence[Capacity], room: int) -> Line:
    (free, total, where), *others = _amounts(places)
    site, _, kind = name.partition(" ")
    amount = f"{free:,} of {total:,} free"
    first: Line = [(amount, "good" if free else "warn"), (f" {where}", "muted")]
    rest = ([(f"{free:,} of {total:,} {where}", "muted")] for free, total, where in others)
    head = fit([(f"{site} ", "bold"), (kind, "")], width)
    line = joined([head, bar(1 - free / total, 8, "accent"), first])
    for part in rest:
        if width_of(longer := joined([line, part], " · ")) > room:
            break
        line = longer
    return line


def _amounts(places: Sequence[Capacity]) -> list[tuple[int, int, str]]:
    """Add up machines. Partitions may share nodes, so they are listed, the freest first."""
    if not places[0].is_partition:
        free, total = sum(p.gpus_free for p in places), sum(p.gpus_total for p in places)
        return [(free, total, f"on {count(len(places), 'machine')}")]
    alike: dict[tuple[int, int], list[str]] = {}
    for place in places:
        alike.setdefault((place.gpus_free, place.gpus_total), []).append(place.name)
    return [(*amount, f"in {', '.join(alike[amount])}") for amount in sorted(alike, reverse=True)]
