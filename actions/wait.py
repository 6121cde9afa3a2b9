"""Staying with jobs until none can go further."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from jobterm.actions.view.job_view import JobView
from jobterm.backends.base import capabilities
from jobterm.core import clock
from jobterm.core.errors import ActionFailed
from jobterm.core.job import ENDED, HERE, LIVE, WAITING
from jobterm.core.pools import still_on
from jobterm.core.rows import Row
from jobterm.runner.client import revive
from jobterm.runner.sites.end_watch import EndWatch
from jobterm.runner.sites.status import read_status

_SHORTEST_NAP, _LONGEST_NAP = 0.02, 0.25
_LONGEST_REST = 3.0  # a read seems long too if the command was suspended during it
_REVIVE_EVERY = 2.0


class TimedOut(Exception):
    pass


def watch(
    view: JobView, rows: Sequence[Row], timeout: float | None = None, *, first: bool = False
) -> Iterator[list[Row]]:
    """Yield the jobs as they are, several times a second, until all have settled.

    With `first`, it is enough that one has ended.
    """
    began = revived = clock.monotonic()
    ends = EndWatch(view.context)
    view.watched += {row.site for row in rows if not row.id} - set(view.watched)
    while True:
        started = clock.monotonic()
        view.refresh()
        rows = [view.rows.get(row.key) or _missing(view, row) for row in rows]
        yield rows
        if _settled(view, rows) or (first and any(row.state in ENDED for row in rows)):
            return
        now = clock.monotonic()
        if timeout is not None and now - began >= timeout:
            raise TimedOut
        if now - revived > _REVIVE_EVERY:
            revive(view.context)
            revived = now
        # A long queue is costly to read, and the runner needs the time more.
        rest = min(_LONGEST_REST, 3 * (now - started))
        time.sleep(min(_LONGEST_NAP, _SHORTEST_NAP + (now - began) / 20) + rest)
        _poll(view, rows, ends, None if timeout is None else began + timeout - clock.monotonic())


def _poll(view: JobView, rows: Sequence[Row], ends: EndWatch, patience: float | None) -> None:
    """Poll the jobs' sites. The runner does too, but only this process may be able to log in."""
    for site in {row.site for row in rows if row.state in LIVE} - {HERE}:
        from jobterm.runner.sites.poll import is_due, poll_site

        if is_due(view.context, status := read_status(view.context, site)):
            _within(patience, partial(poll_site, view.context, site))
            _look_up_absent(view, [row for row in rows if row.site == site and not row.id])
        elif ends.is_due(status):
            _within(patience, partial(ends.poll_if_ended, site, rows, view.order))


def _within(patience: float | None, work: Callable[[], object]) -> None:
    """Do the work in a thread, and leave it behind once the patience is spent."""
    import threading

    def attempt() -> None:
        with suppress(ActionFailed):  # the site's lock cannot be taken in a read-only state folder
            work()

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(None if patience is None else max(0.0, patience))


def _look_up_absent(view: JobView, rows: Sequence[Row]) -> None:
    """Ask about the foreign jobs that a poll does not list, but `find` can reach."""
    from jobterm.runner.sites.poll_cache import found_rows, read_poll_cache

    live = [row for row in rows if row.state in LIVE]
    listed = read_poll_cache(view.context, rows[0].site, others=True).others if live else ()
    keys = {row.key for row in listed if capabilities(row.site).own_queue}  # a host's stand still
    for row in (row for row in live if row.key not in keys):
        with suppress(ActionFailed):
            gone = row._replace(state="lost", reason="its scheduler no longer knows it")
            view.pin(found_rows(view.context, row.site, row.scheduler_id) or [gone])


def _missing(view: JobView, row: Row) -> Row:
    if row.id and row.state in LIVE:
        why = view.table.damaged.get(row.id, "it was removed from the history")
        return row._replace(state="lost", reason=why)
    return row


def is_stuck(row: Row) -> bool:
    """Tell whether the job will not run until the user mends something."""
    is_moving = row.leaving and row.pool
    needs_mending = row.holder in ("dependency", "scheduler") or bool(row.halted)
    return row.state == "held" and needs_mending and not is_moving


def _settled(view: JobView, rows: Sequence[Row]) -> bool:
    blocked: set[str] = set()
    return all(
        not _results_are_coming(view, row)
        if row.state in ENDED
        else _is_blocked(view, row, blocked)
        for row in rows
    )


def _results_are_coming(view: JobView, row: Row) -> bool:
    """Tell whether this machine is fetching an ended job's results, with no failure so far."""
    if not (row.results_due and row.machine == view.context.machine_id):
        return False
    return not any(each.startswith(f"{still_on(row.remote)}:") for each in view.problems)


def _is_blocked(view: JobView, row: Row, blocked: set[str]) -> bool:
    """Whether it, or any job before it, is stuck. `blocked` remembers those that are."""
    reached, todo = {row.key}, [row]
    while todo:
        last = todo.pop()
        waits = last.state in WAITING and bool(last.id)
        if last.key in blocked or is_stuck(last) or (waits and _needs_a_damaged_job(view, last)):
            blocked.add(row.key)
            return True
        ahead = [e for e in view.order.predecessors(last) if e.key not in reached] if waits else []
        reached.update(each.key for each in ahead)
        todo += [view.rows.get(each.key, each) for each in ahead]
    return False


def _needs_a_damaged_job(view: JobView, row: Row) -> bool:
    """Tell whether it waits for an unreadable job. A scheduler goes on by its own records."""
    return not row.submit_attempted and bool(view.order.unreadable_before(row))
