"""Which of a pool's waiting jobs go to a scheduler, come back from one, or change to another."""

from collections.abc import Iterator, Sequence
from math import inf
from typing import Literal, NamedTuple

from jobterm.core.job import HERE, Site
from jobterm.core.policy.order import Order
from jobterm.core.policy.plan import Facts, Outlook, Planner, by_member
from jobterm.core.rows import Ask, Row

Why = Literal[
    "preferred",  # a scheduler that comes first in the pool has room
    "overflow",  # no member has room
    "room",  # it waits in a scheduler, and a member that comes before that one has room
    "late",  # the same for any other member: its scheduler should first be given some time
    "turn",  # it waits in a scheduler, and is no longer to start
]


class Move(NamedTuple):
    id: int
    to: Site  # a scheduler, or `HERE`, from where the plan starts it
    why: Why


class Moves(NamedTuple):
    moves: list[Move]
    elsewhere: dict[int, str]  # for jobs that stay in a scheduler: why the others do not take them


def plan_moves(order: Order, facts: Facts, unwilling: Sequence[Site] = ()) -> Moves:
    """Plan the moves, given what the plan starts. No job is taken from an `unwilling` scheduler."""
    planner = Planner(order, facts)
    sites = planner.plan(explain=False).sites
    result = Moves([Move(key, to, "preferred") for key, to in sites.items() if to.scheduled], {})
    own = [g for g in order.alike if g[0].members and g[0].machine == facts.machine_id]
    away = [g for g in own if g[0].site.scheduled and not _outlook(facts, g[0].site).problem]
    for row in (row for alike in away if alike[0].leaving for row in alike):
        _take_room(planner, row)
    # From the back, as those have the longest to wait there.
    for alike in reversed(away):
        if alike[0].state == "queued" and not alike[0].leaving and alike[0].site not in unwilling:
            _come_back(planner, alike, result)
    for alike in own:
        if alike[0].state == "queued" and not alike[0].site.scheduled:
            result.moves.extend(_overflow(planner, [r for r in alike if r.id not in sites]))
    return result


def first_sites(order: Order, facts: Facts) -> dict[int, Site]:
    """Find where the pools' waiting jobs would start now, or be queued."""
    queued = {move.id: move.to for move in plan_moves(order, facts).moves if move.to.scheduled}
    return Planner(order, facts).plan(explain=False).sites | queued


def _outlook(facts: Facts, site: Site) -> Outlook:
    return facts.outlooks.get(site, Outlook())


def _schedulers(planner: Planner, row: Row) -> list[Ask]:
    """List the schedulers that could be given the job, first the one to start it soonest."""

    def wait(ask: Ask) -> float:
        expected = _outlook(planner.facts, ask.site).waits.get(row.group, inf)
        return -inf if planner.has_room(row, ask) else expected

    asks = (ask for ask in row.asks if ask.ready and ask.site.scheduled)
    return sorted((a for a in asks if not _outlook(planner.facts, a.site).problem), key=wait)


def _overflow(planner: Planner, alike: Sequence[Row]) -> Iterator[Move]:
    if alike and any(map(planner.is_being_checked, alike[0].asks)):
        return
    for row in alike:
        if planner.why_not_yet(row) or not (asks := _schedulers(planner, row)):
            return
        planner.queue_with(asks[0].site, row)
        yield Move(row.id, asks[0].site, "overflow")


def _take_room(planner: Planner, row: Row) -> Site | str:
    """Keep room for a job on a member that is no scheduler, or say why none has any."""
    said = {}
    for ask in (ask for ask in row.asks if not (ask.ready and ask.site.scheduled)):
        if not isinstance(answer := planner.offer(row, ask), str):
            return ask.site
        said[ask.site] = answer
    return by_member(said)


def _come_back(planner: Planner, alike: Sequence[Row], result: Moves) -> None:
    """Find other members for jobs that wait in one scheduler."""
    first = alike[0]
    # With no answer to its submission, a job may be running.
    rows = [row for row in reversed(alike) if row.scheduler_id or not row.submit_attempted]
    rows = [row for row in rows if not row.stopping]
    sites = [ask.site for ask in first.asks]
    if planner.order.obstacle(first) and sites != [first.site]:
        result.moves.extend(Move(row.id, HERE, "turn") for row in rows)
        return
    # Jobs at home that await a member's answer may yet take the room on the others.
    if planner.facts.draining or any(map(planner.is_being_checked, first.asks)):
        return
    for at, row in enumerate(rows):
        others = (ask for ask in _schedulers(planner, row) if ask.site != row.site)
        if not isinstance(found := _take_room(planner, row), str):
            is_better = row.site not in sites[: sites.index(found)]
            result.moves.append(Move(row.id, HERE, "room" if is_better else "late"))
        elif (ask := next(others, None)) and planner.has_room(row, ask):
            planner.queue_with(ask.site, row)
            result.moves.append(Move(row.id, ask.site, "late"))
        else:
            result.elsewhere.update((each.id, found) for each in rows[at:] if found)
            return
