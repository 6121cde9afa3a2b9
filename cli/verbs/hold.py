"""Keep waiting jobs from starting."""

from jobterm.actions import control
from jobterm.actions.apply import Done
from jobterm.cli.call import Call
from jobterm.cli.parser import Parser
from jobterm.cli.report import report
from jobterm.cli.terminal import say
from jobterm.core.errors import BadInput

EXAMPLE = """jobterm hold 42 43
jobterm hold --all"""


def configure(parser: Parser) -> None:
    parser.takes_jobs("*")
    parser.switch(
        "--all",
        "drain: nothing new starts; with --remote, each of jobterm's jobs there",
    )


def run(call: Call) -> int:
    return hold_or_release(call, hold=True)


def hold_or_release(call: Call, *, hold: bool) -> int:
    """Carry out `hold` or `release`, on the named jobs or on the whole queue."""
    act, verb = (control.hold, "Held") if hold else (control.release, "Released")
    if call.names_jobs == call.args.all:
        raise BadInput("name the jobs, or use --all for the whole queue, but not both")
    if call.names_jobs:
        return report(call, act(call.context, call.selected()), verb)
    sites = call.sites() if call.remotes or call.args.backend else None
    if sites is None and (hold or call.context.draining):
        return _drain(call, hold)
    call.view.refresh()
    rows = [row for row in call.view.order.waiting if sites is None or row.site in sites]
    rows = [row for row in rows if (row.state == "queued" if hold else row.holder == "user")]
    if not rows:
        say("No job is queued there." if hold else "No job is held by you.")
    return report(call, act(call.context, rows), verb)


def _drain(call: Call, on: bool) -> int:
    control.drain(call.context, on)
    if on:
        say("The queue is held: no direct job starts until `jobterm release --all`.")
    else:
        say("The queue goes on. Jobs that were held one by one stay held.")
    return report(call, Done.of([], {}), "")
