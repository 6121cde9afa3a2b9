"""Moving waiting jobs in the queue."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from jobterm.actions.apply import Done, fitting, look_again, tell
from jobterm.actions.lookup import jobs_of
from jobterm.backends.base import Control, capabilities
from jobterm.core.errors import BadInput
from jobterm.core.graph import in_queue_order, needs
from jobterm.core.job import WAITING
from jobterm.core.policy.moving import new_orders
from jobterm.core.rows import Row
from jobterm.runner.client import wake
from jobterm.runner.context import Context
from jobterm.runner.live_jobs import live_table
from jobterm.runner.sites.poll_cache import read_poll_cache

Where = Literal["top", "bottom", "before", "after"]


class Moved(NamedTuple):
    done: Done
    old_orders: dict[int, float]  # for `restore_order`


def move(context: Context, rows: Sequence[Row], where: Where, anchor: Row | None = None) -> Moved:
    """Move waiting jobs, keeping their own order. "before" and "after" need an `anchor`."""
    rows, refused = fitting(context, rows, WAITING, "only a waiting job can be moved")
    own, keys = _own_waiting(context), {row.key for row in rows}
    queue = own + _others_waiting(context, [*rows, *filter(None, [anchor])])
    moved = [row for row in queue if row.key in keys]
    rest = [row for row in queue if row.key not in keys]
    at = _position(rest, where, anchor) if moved else 0
    wanted = [*rest[:at], *moved, *rest[at:]]
    gone = keys - {row.key for row in moved}
    refused |= {row.ref: "it has just started" for row in rows if row.key in gone}
    refused |= _tell_schedulers(context, wanted, moved)
    ours = [row for row in moved if row.id and row.ref not in refused]
    orders = {}
    if ours:
        order = [row for row in wanted if row.id and row.ref not in refused]
        orders = new_orders(order, ours, context.store.next_id())
        _set_orders(context, orders)
    notes = [
        "a job still waits for those that it comes `after`, wherever it stands"
        for row in ours
        if needs(row) and where != "bottom"
    ]
    return Moved(
        Done.of(rows, refused, notes[:1]), {r.id: r.queue_order for r in own if r.id in orders}
    )


def restore_order(context: Context, old_orders: Mapping[int, float]) -> Done:
    own = [
        row._replace(queue_order=old_orders.get(row.id, row.queue_order))
        for row in _own_waiting(context)
    ]
    moved = [row for row in in_queue_order(own) if row.id in old_orders]
    queue = in_queue_order(own) + _others_waiting(context, moved)
    refused = _tell_schedulers(context, queue, moved)
    _set_orders(context, {row.id: row.queue_order for row in moved if row.ref not in refused})
    return Done.of(moved, refused, [] if moved else ["What was moved is no longer waiting."])


def _own_waiting(context: Context) -> list[Row]:
    return in_queue_order(row for row in live_table(context).rows.values() if row.state in WAITING)


def _others_waiting(context: Context, rows: Sequence[Row]) -> list[Row]:
    sites = {row.site for row in rows}
    seen = [row for site in sites for row in read_poll_cache(context, site, others=True).others]
    others = {row.key: row for row in (*seen, *rows) if not row.id}
    return [row for row in others.values() if row.state in WAITING]


def _position(rest: Sequence[Row], where: Where, anchor: Row | None) -> int:
    if anchor is None:
        return 0 if where == "top" else len(rest)
    for at, row in enumerate(rest):
        if row.key == anchor.key:
            return at + (where == "after")
    why = "is one of those being moved" if anchor.state in WAITING else f"is {anchor.state}"
    raise BadInput(f"job {anchor.ref} {why}: name another waiting job, or use --top or --bottom")


def _tell_schedulers(context: Context, wanted: list[Row], moved: list[Row]) -> dict[str, str]:
    refused: dict[str, str] = {}
    for site in {row.site for row in moved if capabilities(row.site).own_queue}:
        refs = [row.ref for row in moved if row.site == site]
        jobs = jobs_of(context, [row for row in wanted if row.site == site])
        failures = tell(context, jobs, Control("reorder", changed=refs))
        refused |= {ref: failures[ref] for ref in refs if ref in failures}
        look_again(context, [job for job in jobs if not job.id and job.ref in refs])
    return refused


def _set_orders(context: Context, orders: Mapping[int, float]) -> None:
    if orders:
        context.store.update(orders, lambda job: job._replace(queue_order=orders[job.id]))
        wake(context)
