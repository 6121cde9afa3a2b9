"""What `hold` and `release` share."""

from jobterm.actions import control
from jobterm.actions.done import Done
from jobterm.cli.call import Call
from jobterm.cli.output import say
from jobterm.cli.report import report
from jobterm.core.errors import BadInput


def hold_or_release(call: Call, *, hold: bool) -> int:
    act, verb = (control.hold, "Held") if hold else (control.release, "Released")
    if bool(call.args.jobs) == call.args.all:
        raise BadInput("name the jobs, or use --all for the whole queue, but not both")
    if call.args.jobs:
        return report(call, act(call.context, call.selected()), verb)
    if call.remotes or call.args.backend:
        sites = call.sites()
        call.board.refresh()
        rows = [r for r in call.board.order.waiting if r.site in sites]
        return report(call, act(call.context, [r for r in rows if r.holder != "dependency"]), verb)
    control.drain(call.context, hold)
    if hold:
        say("The queue is held: no direct job starts until `jobterm release --all`.")
    else:
        say("The queue goes on. Jobs that were held one by one stay held.")
    return report(call, Done.of([], {}), verb)
