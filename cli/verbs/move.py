"""Move waiting jobs in the queue. Their ids stay."""

from jobterm.actions.lookup import select
from jobterm.actions.move import Where, move
from jobterm.cli.call import Call
from jobterm.cli.parser import Parser
from jobterm.cli.report import report
from jobterm.core.job import WAITING

EXAMPLE = """jobterm move 45 --top
jobterm move 44 45 --before 42"""


def configure(parser: Parser) -> None:
    parser.takes_jobs()
    where = parser.add_mutually_exclusive_group(required=True)
    parser.add_argument("--top", group=where, action="store_true", help="to the front")
    parser.add_argument("--bottom", group=where, action="store_true", help="to the back")
    parser.add_argument(
        "--before", group=where, metavar="JOB", help="just ahead of this waiting job"
    )


def run(call: Call) -> int:
    args = call.args
    rows = call.selected()
    named = select(call.view, [args.before], call.remote) if args.before else []
    anchor = min(named, key=lambda row: (row.state not in WAITING, row.queue_order), default=None)
    where: Where = "top" if args.top else "bottom" if args.bottom else "before"
    return report(call, move(call.context, rows, where, anchor).done, "Moved")
