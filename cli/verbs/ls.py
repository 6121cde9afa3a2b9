"""List live jobs and the latest ended ones. With --remote, ask that machine for all of yours."""

import sys
from collections.abc import Sequence

from jobterm.actions.view.job_view import in_listing_order
from jobterm.cli.call import Call
from jobterm.cli.parser import Parser
from jobterm.cli.terminal import complain, note, say
from jobterm.core import clock
from jobterm.core.errors import BadInput, did_you_mean
from jobterm.core.job import ENDED, HERE, STATES, Site
from jobterm.core.rows import Row, without_parts
from jobterm.core.units import short_moment

EXAMPLE = """jobterm ls --state failed
jobterm ls --remote cluster --json"""
_ENDED_SHOWN = 20


def configure(parser: Parser) -> None:
    parser.takes_jobs("*")
    parser.switch("--all -a", "the whole history")
    parser.add_argument("--state", action="append", metavar="S", help=", ".join(STATES))
    parser.switch("--refresh", "ask now, whatever the age of the last poll")
    parser.switch("--all-users", "with --remote: everyone's live jobs in its scheduler")


def run(call: Call) -> int:
    args, view = call.args, call.view
    states = _states(args.state or ())
    asked = bool(call.remotes or args.backend)
    sites = call.sites()
    if args.all_users:
        from jobterm.cli.all_users import print_everyones_jobs

        print_everyones_jobs(call, sites, states)
        return 0
    view.watched += sites
    if args.refresh and not asked:
        view.refresh()
        sites = [*sites, *(status.site for status in view.sites)]
    failed = _poll(call, sites)
    if args.all or states & set(ENDED):
        view.load_history()
    elif not args.jobs:
        view.load_history(10 * _ENDED_SHOWN if asked else 3 * _ENDED_SHOWN)
    view.look_if_needed()
    view.refresh()
    rows = call.selected(allow_none=True) if call.names_jobs else list(view.rows.values())
    if asked and not args.jobs:
        pools = set(args.remote or ())  # their jobs wait here until a member has room
        rows = [row for row in rows if row.pool in pools or _is_at(row, sites, args.backend)]
    if states:
        rows = [row for row in rows if row.state in states]
    elif not (args.all or call.names_jobs):
        rows = _without_old(rows)
    _print(call, in_listing_order(rows))
    return 1 if failed and asked else 0


def _states(words: Sequence[str]) -> set[str]:
    states = {state for word in words for state in word.split(",")}
    for state in states - set(STATES):
        hint = did_you_mean(state, STATES) or f" The states are: {', '.join(STATES)}."
        raise BadInput(f"--state: '{state}' is not a state.{hint}")
    return states


def _poll(call: Call, sites: Sequence[Site]) -> bool:
    """Poll the sites. Returns whether one gave no answer."""
    failed = False
    for site in set(sites) - {HERE}:
        from jobterm.runner.sites.poll import poll_for_listing

        failed |= bool(poll_for_listing(call.context, site, force=call.args.refresh).problem)
    return failed


def _is_at(row: Row, sites: Sequence[Site], backend: str | None) -> bool:
    return any(row.remote == site.remote for site in sites) and backend in (None, row.backend)


def _without_old(rows: Sequence[Row]) -> list[Row]:
    ended = [row for row in without_parts(rows) if row.state in ENDED]
    ended.sort(key=lambda row: (row.ended or 0, row.id))
    kept = ended[-_ENDED_SHOWN:] + [row for row in rows if row.state not in ENDED]
    leaders = {row.group for row in kept if not row.part_of}
    return kept + [row for row in rows if row.part_of in leaders and row.state in ENDED]


def _print(call: Call, rows: Sequence[Row]) -> None:
    view, now = call.view, clock.now()
    if call.args.json:
        from jobterm.cli.job_json import print_jobs

        print_jobs(rows)
    elif rows:
        from jobterm.cli.job_table import print_table

        is_narrowed = call.names_jobs or call.args.state
        fold = sys.stdout.isatty() and not is_narrowed
        print_table(rows, fold=fold, fold_parts=not (is_narrowed or call.args.all))
        if any(row.remaining for row in rows) and (end := view.forecast().done_by):
            say(f"This machine's queue should be done by {short_moment(end, now)}.")
    else:
        say("No jobs." if view.rows else "No jobs. `jobterm run -- COMMAND` queues one.")
    call.tell_ages()
    if view.draining:
        note("the queue is held: `jobterm release --all` lets it go on")
    for problem in view.problems:
        complain(problem)
