"""Send running jobs a signal, without cancelling them."""

from jobterm.actions.control import signal
from jobterm.cli.call import Call
from jobterm.cli.parser import Parser
from jobterm.cli.report import report
from jobterm.core.errors import BadInput
from jobterm.core.files.values import signal_name

EXAMPLE = "jobterm signal USR1 41"


def configure(parser: Parser) -> None:
    parser.add_argument("signal", metavar="SIG", help="a name such as USR1")
    parser.takes_jobs("*")


def run(call: Call) -> int:
    if not call.names_jobs:
        raise BadInput("give the signal and then the jobs, as in `jobterm signal USR1 41`")
    name = signal_name(call.args.signal)
    return report(call, signal(call.context, call.selected(), name), "Signalled")
