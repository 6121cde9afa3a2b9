"""Stop jobs, with every process that they started. One that ignores the signal is killed."""

from contextlib import suppress

from jobterm.actions.control import cancel
from jobterm.actions.wait import TimedOut, watch
from jobterm.cli.call import Call
from jobterm.cli.parser import Parser
from jobterm.cli.report import report
from jobterm.core.files.values import signal_name
from jobterm.core.job import HERE, LIVE

EXAMPLE = """jobterm cancel 41-45
jobterm cancel speech --signal INT"""
_AFTER_THE_KILL = 5.0


def configure(parser: Parser) -> None:
    parser.takes_jobs()
    parser.add_argument("--signal", default="TERM", metavar="SIG", help="send this first")
    parser.switch("--now", "kill at once, with no time to save")


def run(call: Call) -> int:
    signal, context = signal_name(call.args.signal), call.context
    done = cancel(context, call.selected(), "KILL" if call.args.now else signal)
    here = [row for row in done.rows if row.site == HERE and row.machine == context.machine_id]
    with suppress(TimedOut):
        for _ in watch(call.view, here, context.config.local.grace + _AFTER_THE_KILL):
            pass
    latest = call.latest(done.rows)
    if stopping := sum(row.state in LIVE for row in latest):
        done.notes.append(f"{stopping} still being stopped")
    late = [row for row in latest if row.id and row.state in ("done", "failed", "lost")]
    done.notes.extend(f"{row.ref} had just ended, and is {row.state}" for row in late)
    return report(call, done._replace(rows=[row for row in latest if row not in late]), "Cancelled")
