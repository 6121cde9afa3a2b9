"""Wait until jobs have ended.

Exits 0 if all are done or skipped, 1 if not or if one is stuck behind a failure, 124 on timeout.
"""

from jobterm.actions.view.job_view import in_listing_order
from jobterm.cli.call import Call
from jobterm.cli.job_json import print_jobs
from jobterm.cli.parser import Parser
from jobterm.cli.watching import stay_with
from jobterm.core.errors import BadInput
from jobterm.core.units import parse_duration

EXAMPLE = "jobterm wait speech --timeout 12h && python report.py"


def configure(parser: Parser) -> None:
    parser.takes_jobs()
    parser.add_argument("--timeout", metavar="TIME", help="give up after this long, such as 90m")


def run(call: Call) -> int:
    try:
        timeout = None if call.args.timeout is None else parse_duration(call.args.timeout)
    except BadInput as error:
        raise BadInput(f"--timeout: {error}") from None
    rows = call.selected()
    code = stay_with(call, rows, timeout=timeout)
    if call.args.json:
        print_jobs(in_listing_order(call.latest(rows)))
    return code
