"""Wait until jobs have ended.

Exits 0 if all are done or skipped, 1 if not or if one is stuck behind a failure, 124 on timeout.
"""

from jobterm.actions.view.job_view import in_listing_order
from jobterm.cli.call import Call, duration_of
from jobterm.cli.job_json import print_jobs
from jobterm.cli.parser import Parser
from jobterm.cli.terminal import print_lines
from jobterm.cli.watching import stay_with
from jobterm.core.job import ENDED

EXAMPLE = """jobterm wait speech --timeout 12h && python report.py
jobterm wait speech --any --where state:queued,running"""


def configure(parser: Parser) -> None:
    parser.takes_jobs()
    parser.add_argument("--timeout", metavar="TIME", help="give up after this long, such as 90m")
    parser.switch("--any", "only until one has ended; print those that have, and exit by them")


def run(call: Call) -> int:
    timeout = None if call.args.timeout is None else duration_of("--timeout", call.args.timeout)
    rows = call.selected()
    code = stay_with(call, rows, timeout=timeout, first=call.args.any)
    if call.args.any:
        rows = [row for row in (call.view.rows.get(r.key, r) for r in rows) if row.state in ENDED]
        if call.args.json:
            print_jobs(rows)
        else:
            print_lines(row.ref for row in rows)
    elif call.args.json:
        print_jobs(in_listing_order(call.latest(rows)))
    return code
